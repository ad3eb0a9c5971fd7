import json

import pytest

from tests.scripted.server import Fault, ScriptedServer, parts
from videoevolve.cli.main import run
from videoevolve.trainer.preflight.check import check_command
from videoevolve.trainer.preflight.disk import check_disk, peak_disk
from videoevolve.trainer.preflight.findings import problems
from videoevolve.trainer.preflight.sizes import ModelSize


class LimitedServer(ScriptedServer):
    """Takes vLLM's own fields, and refuses pictures beyond `limit` in vLLM's words."""

    def __init__(self, limit, **options):
        super().__init__(lambda _: '{"colour": "red"}', **options)
        self.limit = limit

    def chat(self, body):
        if len(parts(body, "image_url")) > self.limit:
            raise Fault(400, f"At most {self.limit} image(s) may be provided in one prompt.")
        return super().chat({key: body[key] for key in ("model", "messages")})


async def found(config, command):
    return {result.subject: result.detail for result in problems(await check_command(config, command))}


@pytest.fixture
def teaching(config_for, tmp_path):
    """Makes a config in which the Writer's server also teaches."""
    (tmp_path / "z").touch()
    (tmp_path / "lessons.jsonl").write_text(json.dumps({"id": 1, "video": "z", "question": "Who?", "answers": ["me"]}))
    coldstart = {"teacher": {"name": "scripted"}, "stages": [{"name": "one", "questions": tmp_path / "lessons.jsonl"}]}

    def make(server, **writer):
        model = {"name": "scripted", "url": server.url, "vllm": True} | writer
        return config_for(coldstart=coldstart, settings={"models": {"writer": model}})

    return make


async def test_a_teachers_picture_limit_is_named_unless_the_user_has_accepted_it(teaching):
    with LimitedServer(32) as server:
        [(subject, detail)] = (await found(teaching(server), "coldstart")).items()
        assert subject == "teacher" and "takes 32 pictures" in detail and '{"image":192}' in detail
        assert await found(teaching(server, max_images=32), "coldstart") == {}


async def test_a_context_that_holds_fewer_pictures_than_the_limit_is_no_problem(teaching):
    with LimitedServer(192, context=8192) as server:
        assert await found(teaching(server), "coldstart") == {}


async def test_each_replica_is_tried(teaching):
    with LimitedServer(192) as first, LimitedServer(192, models=("another",)) as second:
        wrong = await found(teaching(first, replicas=second.url), "coldstart")
    assert second.url.split("/")[2] in wrong["writer"]


async def test_a_policy_on_a_server_without_token_ids_is_refused(config_for, models):
    with ScriptedServer() as server:
        served = {"models": {"controller": {"name": "scripted", "url": server.url}}}
        config = config_for(controller={"model": models("qwen3")}, settings=served)
        assert "no token ids" in (await found(config, "prepare"))["controller"]


def test_the_command_names_all_that_is_missing_before_any_work(tmp_path, models, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    learner = f"{{ model = {json.dumps(models('qwen3'))} }}"
    (tmp_path / "run.toml").write_text(
        f'out = "run"\ncontroller = {learner}\nretrieval = {learner}\nray.enabled = false\n'
        'data.questions = "none.jsonl"\ncoldstart.stages = [{ name = "one", questions = "none.jsonl" }]\n'
        'settings = { profile = "paper", home = "home" }\n'
    )
    assert run(["train", "run.toml", "--json"]) == 2
    message = json.loads(capsys.readouterr().out)["error"]["message"]
    assert "none.jsonl" in message and message.endswith("cold start, writer, controller, retrieval)")
    assert not (tmp_path / "run").exists()

    assert run(["prepare", "run.toml", "--check", "--json"]) == 2
    checks = {check["subject"]: check for check in json.loads(capsys.readouterr().out)["checks"]}
    assert "VIDEOEVOLVE_MODELS__CONTROLLER__URL" in checks["controller"]["detail"]
    assert (checks["disk"]["status"], checks["embedder"]["status"]) == ("ok", "warning")


async def test_budgets_that_cannot_be_matched_are_named(config_for, tmp_path):
    config = config_for(feedback={"bef": False, "shares": tmp_path / "paper"})
    assert "train that one first" in (await found(config, "train"))["budgets"]
    assert await found(config_for(feedback={"bef": False, "shares": [0.35, 0.45, 0.6]}), "train") == {}


def test_the_disk_must_hold_what_is_not_written_yet(config_for):
    config, sizes = config_for(), dict.fromkeys(("controller", "retrieval"), ModelSize(10**15, 1, 1, 2, True))
    assert check_disk(config, "train", sizes).status == "problem"
    (config.out / "checkpoints").mkdir(parents=True)
    sizes = dict.fromkeys(sizes, ModelSize(10**7, 1, 1, 2, True))
    with (config.out / "checkpoints" / "model.safetensors").open("wb") as sparse:
        sparse.truncate(peak_disk(config, "train", sizes) - 10**8)
    assert "up to 0.1 GB more" in check_disk(config, "train", sizes).detail
