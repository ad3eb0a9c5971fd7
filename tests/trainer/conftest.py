import secrets

import pytest

from tests.scripted.tiny_models import tiny_model


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    made = {}
    return lambda kind: made.get(kind) or made.setdefault(kind, tiny_model(tmp_path_factory.mktemp(kind), kind))


@pytest.fixture(scope="session")
def world_cache(tmp_path_factory):
    """One cache for every run in the smallest synthetic world, so that its policies are pretrained once."""
    return tmp_path_factory.mktemp("world-cache")


@pytest.fixture(scope="session", autouse=True)
def ray_token():
    """Ray reads its token once in a process, so every test has the same."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        yield
