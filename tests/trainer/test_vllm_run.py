"""A whole small run as the manual types it: three commands and two cycles, on Ray, against real vLLM servers.

Set VLLM_TEST_PYTHON to the interpreter of an environment that has vLLM. The test starts a server for each policy:
a tiny Qwen3-VL and a tiny Qwen3.5 with random weights, both trained in full. The Writer, the teacher and the
embedder are scripted. It shows that the parts work together, and nothing about what is learned.
"""

import base64
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

import httpx2
import numpy as np
import pytest
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.scripted.server import ScriptedServer, parts, schema_of, valid_reply
from tests.scripted.tiny_models import tiny_model
from tests.scripted.videos import make_video
from tests.scripted.writer import COLOURS, colour_of

VLLM_PYTHON = os.environ.get("VLLM_TEST_PYTHON", "")
pytestmark = pytest.mark.skipif(not VLLM_PYTHON, reason="VLLM_TEST_PYTHON names no interpreter with vLLM")

PROGRAM = Path(sys.executable).with_name("videoevolve")
OPTIONS = ("red", "green", "blue")
CHANCE = Random(0)
VLLM_VARIABLES = {
    "VLLM_SERVER_DEV_MODE": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "PYTHONPATH": "",
}
VLLM_FLAGS = (
    *("--host", "127.0.0.1", "--max-model-len", "2048", "--max-num-seqs", "16", "--enforce-eager"),
    *("--gpu-memory-utilization", "0.05", "--generation-config", "vllm", "--logprobs-mode", "processed_logprobs"),
    *("--structured-outputs-config", '{"backend":"xgrammar","disable_any_whitespace":true}', "--enable-scale-out"),
)
CONFIG = """
out = "run"
cycles = 2
overlap = true
save_every = 2
compare = ["none", "initial", "learned"]
data = { questions = "pool.jsonl", train_videos = 6, probe_videos = 2, questions_per_video = 2, subtitles = false }
controller = { learning_rate = 1e-4, group_size = 4, groups_per_step = 2, inflight_updates = true }
retrieval = { learning_rate = 1e-4, groups_per_step = 4 }
learner = { device = "cpu" }
feedback = { seeds = [17], support = 1 }
ray = { rollout_actors = 1 }

[coldstart]
teacher = { name = "scripted" }

[[coldstart.stages]]
name = "one"
questions = "lessons.jsonl"
context = 8192
batch_size = 4
epochs = 12
learning_rate = 3e-3

[settings]
home = "home"
profile = "paper"
models.writer = { name = "scripted", vllm = false, image_tokens = 64 }
models.retrieval = { context = 2048, max_output = 96, image_tokens = 24 }
models.controller = { context = 2048 }
embedding = { model = "scripted" }
augment = { frame_budget = 8, token_budget = 64, terse = true }
retrieval = { terse = true, tools = ["search_nodes", "view_video"], slots = 2, frames_per_question = 4 }
"""


@contextmanager
def vllm(model, dtype, pictures):
    """Starts a server, and yields a function that waits for it and returns its URL."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    command = [VLLM_PYTHON, "-m", "vllm.entrypoints.openai.api_server", "--model", model, "--port", str(port)]
    command += [*VLLM_FLAGS, "--dtype", dtype, "--limit-mm-per-prompt", json.dumps({"image": pictures, "video": 0})]
    log = Path(f"{model}.log")

    def url():
        while "Application startup complete" not in log.read_text():
            assert server.poll() is None, log.read_text()[-4000:]
            time.sleep(1)
        return f"http://127.0.0.1:{port}/v1"

    with log.open("w") as output:
        server = subprocess.Popen(command, env=os.environ | VLLM_VARIABLES, stdout=output, stderr=output)
    try:
        yield url
    finally:
        server.terminate()
        server.wait()


def write_questions(folder, name, videos, shade):
    """Each video shows one colour for 20 s and then another. `shade` makes the files of two sets differ."""
    rows = []
    for number in range(videos):
        shown = (OPTIONS[number % 3], OPTIONS[(number + 1 + number // 3 % 2) % 3])

        def draw(time, shown=shown, tint=shade + number):
            return np.full((96, 160, 3), np.clip(COLOURS[shown[time >= 20]], tint, 255), np.uint8)

        video = make_video(folder / f"{name}{number}.mp4", 40, fps=1, draw=draw).name
        for place, colour in zip(("first", "last"), shown, strict=True):
            row = {"id": f"{video} {place}", "video": video, "question": f"Which is {place}?", "capability": place}
            rows.append(row | {"options": OPTIONS, "answer": "ABC"[OPTIONS.index(colour)]})
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def writer_and_teacher(body):
    """As the teacher, it watches the part that the question names and answers from the picture.

    It asks for one frame or two at random, so that its student's episodes differ in cost and RL has steps to take.
    """
    if "citations" not in json.dumps(schema_of(body)):
        return valid_reply(body)
    if pictures := parts(body, "image_url"):
        colour = colour_of(base64.b64decode(pictures[-1]["url"].partition(",")[2]))
        action = {"name": "answer", "option": "ABC"[OPTIONS.index(colour)], "citations": ["ev_1"]}
    else:
        start = 2 if "first" in " ".join(parts(body, "text")) else 32
        action = {"name": "view_video", "start_sec": start, "end_sec": start + 4, "frames": CHANCE.choice((1, 2))}
    return json.dumps({next(iter(schema_of(body)["properties"])): action})


def run_command(folder, variables, *words):
    done = subprocess.run([PROGRAM, *words, "run.toml", "--json"], cwd=folder, env=variables, stdout=subprocess.PIPE)
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def run_all(folder, variables):
    """Runs the three commands, and checks what they leave behind."""
    write_questions(folder, "pool", 8, shade=0)
    write_questions(folder, "lessons", 6, shade=16)
    (folder / "run.toml").write_text(CONFIG)
    assert run_command(folder, variables, "prepare")["pools"]["train"] == {"videos": 6, "questions": 12}
    assert run_command(folder, variables, "coldstart")["stages"][0]["trajectories"] == 12
    assert [row["cycle"] for row in run_command(folder, variables, "train")["cycles"]] == [0, 1, 2]

    state = json.loads((folder / "run/state.json").read_text())
    board = EventAccumulator(str(folder / "run/tensorboard")).Reload()
    for role, own in state["roles"].items():
        gaps = [event.value for event in board.Scalars(f"{role}/sampler_gap")]
        print(f"{role}: {own['groups']} groups, {own['steps']} steps, gaps", *(f"{gap:.1e}" for gap in gaps))
        assert own["steps"] >= 2 and not own["voided_groups"] and gaps[0] < 0.05
        first, last = (load_file(folder / f"run/checkpoints/{role}-{cycle}/model.safetensors") for cycle in (0, 2))
        assert not any(first[name].equal(last[name]) for name in first if "language_model" in name and "mlp" in name)
        server = variables[f"VIDEOEVOLVE_MODELS__{role.upper()}__URL"].removesuffix("/v1")
        assert own["snapshot"] in httpx2.get(f"{server}/weight_info", trust_env=False).text
    assert max(event.value for event in board.Scalars("retrieval/frames")) > 0


def tiny_policy(folder, kind):
    """vLLM's kernels take heads of 32 numbers or more."""
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [8, 4, 4], "mrope_interleaved": True}
    shape = {"head_dim": 32, "rope_parameters": rope}
    if kind == "qwen3_5":
        shape |= {"linear_key_head_dim": 128, "linear_value_head_dim": 128}
    return tiny_model(folder / kind, kind, **shape)


@pytest.mark.timeout(3600)
def test_prepare_coldstart_and_train_on_ray_against_vllm(tmp_path):
    models = {"RETRIEVAL": tiny_policy(tmp_path, "qwen3_vl"), "CONTROLLER": tiny_policy(tmp_path, "qwen3_5")}
    with ExitStack() as stack:
        scripted = stack.enter_context(ScriptedServer(writer_and_teacher))
        servers = {
            "RETRIEVAL": stack.enter_context(vllm(models["RETRIEVAL"], "float32", pictures=4)),
            "CONTROLLER": stack.enter_context(vllm(models["CONTROLLER"], "bfloat16", pictures=0)),
        }
        variables = {"MODELS__WRITER__URL": scripted.url, "EMBEDDING__URL": scripted.url}
        variables["WRITER__TOKENIZER"] = models["CONTROLLER"]
        for role, url in servers.items():
            variables |= {f"MODELS__{role}__NAME": models[role], f"MODELS__{role}__URL": url()}
        run_all(tmp_path, os.environ | {f"VIDEOEVOLVE_{name}": value for name, value in variables.items()})
