import pytest

from tests.engines.conftest import engine_for  # noqa: F401
from tests.servers import running


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    with running.ollama(tmp_path_factory.mktemp("ollama")) as url:
        yield url


@pytest.fixture(scope="session")
def llama_cpp(tmp_path_factory):
    """With the vision model, and the default context and slots."""
    with running.llama_cpp(tmp_path_factory.mktemp("llama.cpp"), "vision") as url:
        yield url


@pytest.fixture(scope="session")
def small_llama_cpp(tmp_path_factory):
    """With the text model, and four slots that share 512 tokens."""
    with running.llama_cpp(tmp_path_factory.mktemp("llama.cpp"), "text", "--ctx-size", "512") as url:
        yield url
