"""What Ollama is sent, by version and model. tests/servers runs the real one, which is a single version."""

import json

import pytest

from tests.scripted.server import ScriptedServer
from videoevolve.core.generation import Constraint, Message, Part, Prompt

MODEL = "someone/model:8b"
SCHEMA = Constraint(json.dumps({"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}))
PROMPT = Prompt((Message("user", (Part("Frame 1 [img-0]:"), Part(jpeg=b"one"), Part("What is it?"))),), SCHEMA)
THOUGHT_JSON = {"done": True, "done_reason": "stop", "message": {"content": "", "thinking": '{"a": 1}'}}


@pytest.fixture
def ollama(engine_for):
    """`ollama(...)` opens an engine, and gives the requests that the server's own chat route gets."""
    with ScriptedServer(models=(MODEL,)) as server:

        def open_ollama(architecture="qwen3vl", parameters="", reply=THOUGHT_JSON, **settings):
            info = {"general.architecture": architecture, f"{architecture}.context_length": 100_000}
            shown = {"capabilities": ["vision", "thinking"], "model_info": info, "parameters": parameters}
            bodies = []
            server.routes = {
                "/v1/models": lambda _: {"data": [{"id": MODEL, "owned_by": "someone"}]},
                "/api/show": lambda _: shown,
                "/api/version": lambda _: {"version": "0.33.0"},
                "/api/chat": lambda body: bodies.append(body) or reply,
            }
            return engine_for(url=server.url, **settings), bodies

        yield open_ollama


async def test_a_newer_ollama_is_told_to_refuse_and_its_reply_is_found_among_the_thinking(ollama):
    engine, bodies = ollama(extra_fields={"options": {"num_gpu": 0}, "keep_alive": "1h"})
    assert (await engine.sample(PROMPT)).text == '{"a":1}'
    (body,) = bodies
    assert body.items() >= {"truncate": False, "shift": False, "think": False, "keep_alive": "1h"}.items()
    assert body["options"].items() >= {"num_ctx": 32_768, "num_gpu": 0}.items()
    assert body["format"]["required"] == ["a"]
    assert [message.get("images") for message in body["messages"]] == [None, ["b25l"], None]
    assert "[img" not in body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("given", "context"),
    [
        ({"parameters": 'stop  "x"\nnum_ctx    9000'}, 9000),
        ({"parameters": "num_ctx 9000", "context": 65_536}, 65_536),
        ({"context": 200_000}, 100_000),
    ],
)
async def test_the_context_that_is_planned_for_is_the_one_asked_for(ollama, given, context):
    engine, bodies = ollama(**given)
    await engine.sample(PROMPT)
    assert (await engine.describe()).context == bodies[0]["options"]["num_ctx"] == context


@pytest.mark.parametrize(
    ("architecture", "effort", "think"), [("qwen35", "high", True), ("gptoss", "", "low"), ("gptoss", "high", "high")]
)
async def test_the_effort_is_put_as_the_model_takes_it(ollama, architecture, effort, think):
    engine, bodies = ollama(architecture, reasoning_effort=effort)
    await engine.sample(PROMPT)
    assert bodies[0]["think"] == think


async def test_a_reply_that_ollama_ends_for_repeating_itself_counts_as_cut_off(ollama):
    engine, _ = ollama(reply={"done": False, "message": {"content": '{"a": 1111111111'}})
    assert (await engine.sample(PROMPT)).cut_off
