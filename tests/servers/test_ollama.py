"""Real Ollama, at its default context of 4,096 tokens."""

import json

import pytest

from tests.scripted.tiny_models import picture
from tests.servers.relay import call
from videoevolve.core.errors import BadReply, ContextOverflow, ModelRejected
from videoevolve.core.generation import Constraint, Message, Part, Prompt

ANIMAL = {"type": "object", "properties": {"animal": {"enum": ["cat", "dog"]}}, "required": ["animal"]}
QUESTION = (Message.of("user", "Name an animal."),)


@pytest.mark.parametrize("model", ["text", "always-thinks", "may-think"])
async def test_a_reply_follows_its_schema_whether_or_not_the_model_thinks(ollama, engine_for, model):
    reply = await engine_for(model, url=ollama).sample(Prompt(QUESTION, Constraint(json.dumps(ANIMAL)), 100))
    assert json.loads(reply.text)["animal"] in ("cat", "dog")


async def test_a_model_that_never_stops_thinking_is_named(ollama, engine_for):
    with pytest.raises(BadReply, match=r"only thought.*instruct model"):
        await engine_for("always-thinks", url=ollama, reasoning_tokens=8).sample(Prompt(QUESTION, max_tokens=8))


async def test_all_fifteen_frames_of_a_macro_are_read(ollama, engine_for):
    """Ollama reckons 768 tokens for each, and left to itself drops those that it takes to be too many."""
    engine = engine_for("vision", url=ollama)

    async def tokens_for(count):
        parts = [part for _ in range(count) for part in (Part("A frame:"), Part(jpeg=picture()))]
        return (await engine.sample(Prompt((Message("user", tuple(parts)),), max_tokens=1))).input_tokens

    one, two, fifteen = [await tokens_for(count) for count in (1, 2, 15)]
    assert two - one >= 16
    assert fifteen == one + 14 * (two - one)


async def test_a_conversation_that_is_too_long_is_refused_rather_than_losing_its_question(ollama, engine_for):
    turns = (Message.of("assistant", "I will search."), Message.of("user", "the door " * 50))
    conversation = (Message.of("system", "Answer the question."), *QUESTION, *turns * 4)
    with pytest.raises(ContextOverflow, match="raise the model's `context`"):
        await engine_for("text", url=ollama, context=384).sample(Prompt(conversation, max_tokens=1))


async def test_the_model_is_loaded_with_the_context_that_prompts_are_planned_for(ollama, engine_for):
    engine = engine_for("text", url=ollama)
    await engine.sample(Prompt(QUESTION, max_tokens=1))
    loaded = {model["name"]: model["context_length"] for model in call(ollama, "/api/ps").json()["models"]}
    assert loaded["text:latest"] == (await engine.describe()).context == 8192


async def test_a_text_only_model_is_never_sent_a_picture(ollama, engine_for):
    engine = engine_for("text", url=ollama)
    assert not (await engine.describe()).sees_images
    with pytest.raises(ModelRejected, match="text-only"):
        await engine.sample(Prompt((Message("user", (Part(jpeg=picture()), Part("What is it?"))),)))


async def test_an_unknown_model_lists_those_that_there_are(ollama, engine_for):
    with pytest.raises(ModelRejected, match=r"no such model.*'vision:latest'"):
        await engine_for("absent", url=ollama).sample(Prompt(QUESTION))
