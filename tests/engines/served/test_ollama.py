"""What Ollama is sent, by version and model. tests/servers runs the real one, which is a single version."""

import json

import pytest

from tests.scripted.server import Fault, ScriptedServer
from videoevolve.core.errors import ModelRejected
from videoevolve.core.generation import Constraint, Message, Part, Prompt

MODEL = "someone/model:8b"
SCHEMA = Constraint(json.dumps({"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}))
PROMPT = Prompt((Message("user", (Part("Frame 1 [img-0]:"), Part(jpeg=b"one"), Part("What is it?"))),), SCHEMA)
THOUGHT_JSON = {"done": True, "done_reason": "stop", "message": {"content": "", "thinking": '{"a": 1}'}}


@pytest.fixture
def server():
    with ScriptedServer(models=(MODEL,)) as server:
        yield server


@pytest.fixture
def ollama(server, engine_for):
    """`ollama(...)` opens an engine, and gives the requests that the server's own chat route gets."""

    def open_ollama(architecture="qwen3vl", parameters="", reply=THOUGHT_JSON, version="0.33.0", **settings):
        info = {"general.architecture": architecture, f"{architecture}.context_length": 100_000}
        shown = {"capabilities": ["vision", "thinking"], "model_info": info, "parameters": parameters}
        bodies = []
        server.routes = {
            "/v1/models": lambda _: {"data": [{"id": MODEL, "owned_by": "someone"}]},
            "/api/show": lambda _: shown,
            "/api/version": lambda _: {"version": version},
            "/api/chat": lambda body: bodies.append(body) or reply,
        }
        return engine_for(url=server.url, **settings), bodies

    return open_ollama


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


@pytest.mark.parametrize(("tag", "route"), [("[img-0]", "/api/generate"), ("<__media__>", "/api/chat")])
async def test_the_raw_route_is_taken_only_if_the_prompt_has_a_place_for_each_picture(server, ollama, tag, route):
    rendered = {"_debug_info": {"rendered_template": f"Frame 1: {tag} What is it?"}}
    engine, _ = ollama(version="0.30.0", reply=THOUGHT_JSON | rendered)
    server.routes["/api/generate"] = lambda _: {"done": True, "response": '{"a": 1}'}
    assert (await engine.sample(PROMPT)).text == '{"a":1}'
    last = server.requests[-1]
    assert last.path == route and "_debug_render_only" not in last.body
    assert "b25l" in json.dumps(last.body)


async def test_a_context_that_does_not_fit_in_memory_is_named_at_once(server, ollama):
    engine, _ = ollama()
    await engine.describe()
    server.faults.append(Fault(body={"error": "model requires more system memory (12 GiB) than is available (9 GiB)"}))
    with pytest.raises(ModelRejected, match=r"lower the model's `context`.*12 GiB"):
        await engine.sample(PROMPT)


async def test_without_its_own_api_ollama_is_used_only_once_its_context_is_given(server, engine_for):
    server.routes["/v1/models"] = lambda _: {"data": [{"id": MODEL, "owned_by": "library"}]}
    with pytest.raises(ModelRejected, match="set the model's `context`"):
        await engine_for(url=server.url).sample(PROMPT)
    assert not server.chats
    assert (await engine_for(url=server.url, context=8192).sample(PROMPT)).text
