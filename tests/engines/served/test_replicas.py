import asyncio

import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.server import ScriptedServer
from videoevolve.core.errors import BadReply, InputError, ModelRejected, Unavailable
from videoevolve.core.generation import Message, Prompt, Weights
from videoevolve.engines.served.replicas import ReplicatedEngine


def prompt(number, *later):
    return Prompt((Message.of("user", f"Question {number}"), *later))


def failing(error):
    def reply(_):
        raise error

    return ScriptedEngine(reply)


async def test_servers_share_the_requests_and_a_conversation_stays_on_its_own(engine_for):
    with ScriptedServer(lambda _: "one", key="k", latency=0.2) as one, ScriptedServer(lambda _: "two", key="k") as two:
        engine = engine_for(url=one.url, replicas=f" {two.url}, {one.url},", api_key="k", concurrency=3)
        said = [reply.text for reply in await asyncio.gather(*(engine.sample(prompt(n)) for n in range(6)))]
        assert sorted(said) == ["one"] * 3 + ["two"] * 3
        turn = Message.of("assistant", "So"), Message.of("user", "And?")
        assert [(await engine.sample(prompt(n, *turn))).text for n in range(6)] == said
        assert (await engine.describe()).concurrency == 6


async def test_a_server_that_is_down_is_tried_once_and_passed_over():
    down, up = failing(Unavailable("down")), ScriptedEngine()
    engine = ReplicatedEngine([down, up])
    for number in range(3):
        await engine.sample(prompt(number))
    assert (len(down.prompts), len(up.prompts)) == (1, 3)
    with pytest.raises(Unavailable):
        await ReplicatedEngine([down, down]).sample(prompt(0))


async def test_a_refused_prompt_is_not_sent_on():
    other = ScriptedEngine()
    with pytest.raises(BadReply):
        await ReplicatedEngine([failing(BadReply("refused")), other]).sample(prompt(0))
    assert not other.prompts


async def test_a_server_of_another_model_never_answers():
    other = ScriptedEngine(model="other")
    with pytest.raises(ModelRejected, match="scripted and other"):
        await ReplicatedEngine([failing(Unavailable("down")), other]).sample(prompt(0))
    assert not other.prompts


async def test_new_weights_reach_every_server():
    servers = [ScriptedEngine(), ScriptedEngine()]
    await ReplicatedEngine(servers).update_weights(Weights("folder", "v1"))
    assert [server.card.weight_version for server in servers] == ["v1", "v1"]


async def test_replicas_need_a_url(engine_for):
    with pytest.raises(InputError, match="no `url`"):
        engine_for(replicas="http://127.0.0.1:1/v1")
