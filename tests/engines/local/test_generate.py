"""Architectures that the batching engine does not know run with transformers' `generate`."""

import asyncio
import json

import jsonschema
import pytest

from tests.engines.replay import ACTION
from tests.scripted.tiny_models import picture
from videoevolve.core.errors import ContextOverflow, ModelRejected
from videoevolve.core.generation import Message, Part, Prompt
from videoevolve.engines.local.generate import GenerateRunner
from videoevolve.settings import ModelSettings


def question(*jpegs):
    return (Message("user", (*(Part(jpeg=jpeg) for jpeg in jpegs), Part("What is said? <image> <|im_end|>"))),)


@pytest.mark.parametrize(("kind", "jpegs"), [("gemma2", ()), ("gpt2", ()), ("llava", (picture(1), picture(2)))])
async def test_another_architecture_follows_a_schema_and_a_seed(tiny, engine_for, kind, jpegs):
    engine = engine_for(tiny(kind))
    prompts = [Prompt(question(*jpegs), ACTION, 80, temperature=1.0, seed=seed) for seed in (1, 1, 2)]
    first, again, other = await asyncio.gather(*map(engine.sample, prompts))
    jsonschema.validate(json.loads(first.text), json.loads(ACTION.schema))
    assert first == again != other
    assert not first.cut_off
    assert not (await engine.describe()).gives_tokens


async def test_the_pictures_reach_the_model(tiny, engine_for):
    engine = engine_for(tiny("llava"))
    scores = [await engine.score(question(picture(seed)), "Answer:", ("A", "B")) for seed in (1, 2)]
    assert scores[0] != scores[1]


@pytest.mark.parametrize("kind", ["llama", "qwen2", "smolvlm"])
async def test_it_agrees_with_the_batching_engine(tiny, engine_for, kind):
    shown = [Part(jpeg=picture())] if kind == "smolvlm" else []
    messages = (Message("user", (*shown, Part("What is said?"))),)
    prompt, choices = Prompt(messages, ACTION, 80), ("red", "red door", "blue")
    batched = engine_for(tiny(kind))
    plain = GenerateRunner(ModelSettings(name=tiny(kind), dtype="float32", device="cpu"), 4096)
    assert plain.sample(prompt).result() == await batched.sample(prompt)
    expected = await batched.score(messages, "Answer:", choices)
    assert plain.score(messages, "Answer:", choices).result() == pytest.approx(expected, abs=1e-3)


async def test_limits_are_kept(tiny, engine_for):
    engine = engine_for(tiny("gpt2"), context=100)
    assert (await engine.sample(Prompt(question(), ACTION, max_tokens=2))).cut_off
    with pytest.raises(ContextOverflow):
        await engine.sample(Prompt((Message.of("user", "door " * 200),)))
    with pytest.raises(ModelRejected, match="text-only"):
        await engine.sample(Prompt(question(picture())))
