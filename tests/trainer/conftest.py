import pytest

from tests.scripted.tiny_models import tiny_model


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    made = {}
    return lambda kind: made.get(kind) or made.setdefault(kind, tiny_model(tmp_path_factory.mktemp(kind), kind))
