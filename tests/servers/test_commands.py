"""`add` and `ask` of the demo video against each real server. The small model's answers are not judged."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scripted.server import ScriptedServer
from tests.scripted.stack import scripted_environment
from tests.servers.relay import Relay, call

VIDEO = Path(__file__).parents[2] / "examples" / "island.mp4"
QUESTION = "How long does the ferry crossing take?"
SECONDS = 1800
"""Many times what a test takes, so that a busy machine does not fail it."""
TOKENS_PER_TILE = 16
PICTURE_MARKER = re.compile(r"\[img-\d+\]|<__media\w*__>")


@pytest.fixture(params=["ollama", "llama_cpp"])
def relay(request):
    with Relay(request.getfixturevalue(request.param)) as relay:
        yield relay


@pytest.fixture
def videoevolve(relay, tmp_path):
    """Runs a command whose Writer and agent are the real server's model."""

    def run(*arguments):
        command = [sys.executable, "-m", "videoevolve", *arguments, "--json"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    with ScriptedServer() as embedder:
        settings = {"HOME": str(tmp_path / "home"), "MODEL": "vision", "MODEL_URL": relay.url, "RETRIEVAL__SLOTS": "1"}
        settings |= {f"MODELS__{role}__TIMEOUT": str(SECONDS) for role in ("WRITER", "RETRIEVAL")}
        environment = scripted_environment(embedder.url, **settings)
        yield run


def prompts_read(relay):
    """For each reply since the last call: the prompt as the server lays it out, and the tokens that it counted."""
    chats = [exchange for exchange in relay.exchanges if "chat" in exchange.path and exchange.status == 200]
    relay.exchanges.clear()
    prompts = []
    for chat in chats:
        if chat.path == "/api/chat":
            rendered = call(relay.target, chat.path, chat.request | {"_debug_render_only": True}).json()
            prompts.append((rendered["_debug_info"]["rendered_template"], chat.reply["prompt_eval_count"]))
        else:
            rendered = call(relay.target, "/apply-template", chat.request).json()
            prompts.append((rendered["prompt"], chat.reply["usage"]["prompt_tokens"]))
    for text, tokens in prompts:
        assert tokens > len(text.split()) + TOKENS_PER_TILE * len(PICTURE_MARKER.findall(text))
    return prompts


@pytest.mark.timeout(SECONDS)
def test_every_frame_and_the_question_reach_the_model(videoevolve, relay):
    (video,) = videoevolve("add", VIDEO)["videos"]
    prompts = prompts_read(relay)
    assert (video["status"], video["gaps"]) == ("ready", [])
    assert video["usage"]["input_tokens"] == sum(tokens for _, tokens in prompts)

    macros = videoevolve("show", VIDEO)["macros"]
    distinct = [f"{frame['time']:.2f}" for macro in macros for frame in macro["keyframes"] if not frame["repeat"]]
    labelled_picture = rf"Frame f\d+ at ([\d.]+) s:\s*(?:{PICTURE_MARKER.pattern})"
    shown = [time for text, _ in prompts for time in re.findall(labelled_picture, text)]
    assert len(distinct) >= 4
    assert sorted(shown) == sorted(distinct)

    answer = videoevolve("ask", VIDEO, QUESTION)
    prompts = prompts_read(relay)
    assert answer["policy"] == "agent" and answer["usage"]["input_tokens"] > 0
    assert prompts and all(QUESTION in text for text, _ in prompts)
