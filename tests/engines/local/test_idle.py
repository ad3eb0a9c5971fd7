import asyncio
import gc

import pytest

from videoevolve.core.generation import Message, Prompt
from videoevolve.engines.local.engine import TransformersEngine
from videoevolve.engines.local.runner import Runner
from videoevolve.settings import ModelSettings

PROMPT = Prompt((Message.of("user", "What is said?"),), max_tokens=4, temperature=0.0)


def loaded_models():
    return {id(each) for each in gc.get_objects() if type(each) is Runner}


@pytest.mark.parametrize("trainable", [False, True])
async def test_an_idle_model_is_released_unless_it_is_trainable(tiny, trainable):
    gc.collect()
    others = loaded_models()
    engine = TransformersEngine(ModelSettings(name=tiny(), trainable=trainable), idle_seconds=0.01)
    first = await engine.sample(PROMPT)
    await asyncio.sleep(0.1)
    while not trainable and loaded_models() - others:
        await asyncio.sleep(0.05)
    assert len(loaded_models() - others) == trainable
    assert (await engine.sample(PROMPT)).text == first.text
    await engine.close()
