from functools import cache

import pytest

from tests.scripted.tiny_models import tiny_model
from videoevolve.engines import open_engine
from videoevolve.settings import ModelSettings


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny(kind, seed)` is a model's folder, made once."""
    return cache(lambda kind="qwen3", seed=0, **config: tiny_model(tmp_path_factory.mktemp(kind), kind, seed, **config))


@pytest.fixture
async def engine_for():
    """Opens engines from `ModelSettings` keywords, and closes them after the test."""
    opened = []

    def engine_for(name="", **settings):
        opened.append(open_engine(ModelSettings(name=name, **{"dtype": "float32", "device": "cpu"} | settings)))
        return opened[-1]

    yield engine_for
    for engine in opened:
        await engine.close()
