import hashlib

import pytest

from tests.scripted.engine import ScriptedEngine
from tests.scripted.remote import reached
from videoevolve.core.generation import Message, Part, Prompt
from videoevolve.rpc.pictures import PictureKeeper, PictureSender
from videoevolve.services.policy.service import PolicyService

PICTURES = [bytes([number]) * 1000 for number in range(1, 4)]


def prompt(turns):
    said = Message.of("assistant", "More")
    messages = [one for jpeg in PICTURES[:turns] for one in (said, Message("user", (Part("See"), Part(jpeg=jpeg))))]
    return Prompt(tuple(messages[1:]))


@pytest.mark.parametrize(("kept_bytes", "whole"), [(3000, [1, 1, 1]), (1000, [1, 1, 1, 3]), (10, [1, 1, 2, 1, 3])])
async def test_a_picture_is_sent_once_unless_the_service_has_dropped_it(kept_bytes, whole):
    engine, sent = ScriptedEngine(), []
    keeper = PictureKeeper(PolicyService({"retrieval": engine}).sample, kept_bytes)

    async def wire(role, prompt):
        sent.append(sum(part.jpeg in PICTURES for message in prompt.messages for part in message.parts))
        return await keeper(role, prompt)

    for turns in (1, 2, 3):
        await PictureSender(wire)("retrieval", prompt(turns))
    assert (sent, engine.prompts) == (whole, [prompt(1), prompt(2), prompt(3)])


async def test_over_grpc_a_service_that_never_saw_the_episode_gets_it_whole_and_keeps_it():
    engine = ScriptedEngine()
    reference = b"sha256:" + hashlib.sha256(PICTURES[0]).hexdigest().encode()
    async with reached("policy", PolicyService({"retrieval": engine})) as policy:
        await policy.sample("retrieval", prompt(3))
        await policy.sample("retrieval", Prompt((Message("user", (Part("See"), Part(jpeg=reference))),)))
    assert engine.prompts == [prompt(3), prompt(1)]
