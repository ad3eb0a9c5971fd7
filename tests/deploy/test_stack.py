"""The services, started from the compose file's own commands and variables."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import redis

from deploy.stack import ROOT, Stack, StackError
from tests.scripted.remote import connected
from tests.scripted.stack import QUESTION, Caller, running_stack, timeless, until
from videoevolve.core.errors import Forbidden, Unauthorized
from videoevolve.core.generation import Weights


def command(environment, home, *words):
    """The JSON of a command that runs embedded."""
    line = [sys.executable, "-m", "videoevolve", *map(str, words), "--json"]
    done = subprocess.run(line, env=environment | {"VIDEOEVOLVE_HOME": str(home)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_health_check_passes_and_fails_once_its_service_is_down(stack):
    assert [name for name in stack.ports if not stack.is_healthy(name)] == []
    for name in ("policy", "gateway", "redis"):
        stack.kill(name)
        assert not stack.is_healthy(name)


async def test_nothing_answers_without_its_secret(stack):
    with Caller(stack.url) as stranger:
        assert stranger.get("/v1/videos").status_code == 401
    with redis.Redis("127.0.0.1", stack.ports["redis"], retry=None) as client, pytest.raises(redis.AuthenticationError):
        client.ping()
    async with connected("store", f"127.0.0.1:{stack.ports['store']}") as store:
        with pytest.raises(Unauthorized):
            await store.video_ids()


async def test_a_checkpoint_path_is_refused_unless_the_role_is_trainable(stack, tmp_path):
    async with connected("policy", f"127.0.0.1:{stack.ports['policy']}", api_key=stack.token) as policy:
        with pytest.raises(Forbidden, match="trainable"):
            await policy.update_weights("retrieval", Weights(str(tmp_path), "1"))


def test_one_request_id_runs_through_every_log_and_no_secret_does(stack, caller, short_video, tmp_path):
    (tmp_path / "traced.mp4").write_bytes(short_video.read_bytes() + bytes(8))
    with Caller(stack.url, stack.token) as traced:
        traced.headers["X-Request-Id"] = "trace-me"
        video_id = traced.upload(tmp_path / "traced.mp4").json()["id"]
        traced.ask(caller.ready(video_id)).raise_for_status()
    logs = {name: stack.log(name).read_text() for name in stack.ports}
    assert [name for name, log in logs.items() if "[trace-me]" not in log] == ["redis"]
    assert "[trace-me] writer.write_macro ok" in logs["writer"]
    secrets = (stack.token, (stack.folder / "passwords" / "redis").read_text())
    assert not any(secret in log for secret in secrets for log in logs.values())


def test_sigterm_ends_each_service_cleanly(stack):
    for name in reversed(stack.ports):
        stack.processes[name].terminate()
        assert stack.processes[name].wait() == 0, name


def test_a_folder_has_one_stack_and_is_not_backed_up_under_it(stack, environment):
    with pytest.raises(StackError, match="a stack is running"), Stack(stack.folder, environment):
        pass
    with pytest.raises(StackError, match="a stack is running"):
        Stack(stack.folder, environment).run("backup")


def test_make_stack_serves_on_its_port_restarts_what_dies_and_stops_everything(environment, tmp_path):
    port = Stack(tmp_path).ports["gateway"]
    line = [sys.executable, "-m", "deploy.stack", f"--folder={tmp_path}", f"--port={port}"]
    with subprocess.Popen(line, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as supervisor:
        try:
            assert f"VIDEOEVOLVE_URL=http://127.0.0.1:{port} " in supervisor.stdout.readline()
            children = psutil.Process(supervisor.pid).children()
            next(child for child in children if child.cmdline()[-1] == "store").kill()
            with Caller(f"http://127.0.0.1:{port}", (tmp_path / "secrets" / "token").read_text()) as caller:
                until(lambda: caller.get("/v1/videos").status_code == 200)
            children += psutil.Process(supervisor.pid).children()
        finally:
            supervisor.terminate()
    assert supervisor.returncode == 0 and not any(child.is_running() for child in children)


def test_another_gateway_takes_over_a_dead_ones_job(stack, caller, models, long_video, tmp_path):
    (tmp_path / "shared.mp4").write_bytes(long_video.read_bytes() + bytes(16))
    home = str(tmp_path / "home")
    settings = stack.environment("gateway") | {"VIDEOEVOLVE_HOME": home, "VIDEOEVOLVE_SERVER__PORT": "0"}
    with models.holding() as stalled:
        video_id = caller.upload(tmp_path / "shared.mp4").json()["id"]
        stalled()
        stack.kill("gateway")
    with subprocess.Popen(["videoevolve", "serve", "gateway", "--json"], env=settings, stdout=subprocess.PIPE) as other:
        try:
            with Caller(json.loads(other.stdout.readline())["url"], stack.token) as second:
                assert len(second.memory(second.ready(video_id)).json()["macros"]) == 28
        finally:
            other.terminate()


def test_a_backup_restores_videos_and_unfinished_jobs(stack, caller, models, environment, kept, long_video, tmp_path):
    before, archive = caller.state(kept), tmp_path / "backup.tar"
    (tmp_path / "unfinished.mp4").write_bytes(long_video.read_bytes() + bytes(24))
    with models.holding() as stalled:
        unfinished = caller.upload(tmp_path / "unfinished.mp4").json()["id"]
        stalled()
        stack.stop()
    with archive.open("wb") as file:
        stack.run("backup", stdout=file, check=True)

    def restore():
        with archive.open("rb") as file:
            return Stack(tmp_path / "restored", environment).run("restore", stdin=file, capture_output=True)

    assert restore().returncode == 0
    assert b"the volumes hold data" in restore().stderr
    with running_stack(tmp_path / "restored", environment) as (restored, there):
        there.ready(unfinished)
        assert there.state(kept) == before and there.faults() == []
        assert restored.token != stack.token


def test_embedded_gives_the_same_memory_and_answer_and_so_does_its_backup(
    caller, environment, kept, short_video, tmp_path
):
    memory, answer, _ = caller.state(kept)
    home, restored, archive = tmp_path / "home", tmp_path / "restored", tmp_path / "backup.tar"
    assert timeless(command(environment, home, "ask", short_video, QUESTION["question"])) == answer
    assert len(answer["steps"]) == 4 and answer["citations"]

    restored.mkdir()
    subprocess.run(["tar", "--create", "--sparse", "--file", archive, "--directory", home, "."], check=True)
    subprocess.run(["tar", "--extract", "--file", archive, "--directory", restored], check=True)
    home.rename(tmp_path / "lost")
    assert command(environment, restored, "show", kept) == memory
    assert command(environment, restored, "doctor")["ok"]


def test_the_python_example_of_the_grpc_page_runs(stack, kept):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "grpc.md").read_text(), re.DOTALL)
    done = subprocess.run([sys.executable, "-c", example], env=stack.environment("gateway"), capture_output=True)
    assert f"{kept} short.mp4 ready" in done.stdout.decode(), done.stderr


@pytest.mark.skipif("TEST_STACK_VIDEO" not in os.environ, reason="set TEST_STACK_VIDEO to a clip to load real models")
def test_with_real_models_the_stack_gives_the_embedded_memory_and_answer(tmp_path):
    video, question = Path(os.environ["TEST_STACK_VIDEO"]), "What is said at the start?"
    with running_stack(tmp_path / "stack", os.environ) as (_, caller):
        video_id = caller.add(video)
        memory, answer = caller.memory(video_id).json(), caller.ask(video_id, {"question": question}).json()
    print(json.dumps(answer))
    embedded = command(dict(os.environ), tmp_path / "home", "ask", video, question)
    assert command(dict(os.environ), tmp_path / "home", "show", video_id) == memory
    assert timeless(embedded) == timeless(answer)
