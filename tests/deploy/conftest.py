import pytest

from tests.scripted.stack import running_stack, scripted_environment, scripted_models
from tests.scripted.videos import make_video


@pytest.fixture(scope="package")
def served_models():
    with scripted_models() as served:
        yield served


@pytest.fixture(scope="package")
def models(served_models):
    return served_models[0]


@pytest.fixture(scope="package")
def environment(served_models):
    return scripted_environment(served_models[1], SERVER__LEASE_SECONDS="2", WATCH__ALLOWED_HOSTS="127.0.0.1")


@pytest.fixture(scope="package")
def running(tmp_path_factory, environment):
    with running_stack(tmp_path_factory.mktemp("stack"), environment) as running:
        yield running


@pytest.fixture
def stack(running):
    """Whole again after each test, so that one failure does not fail the rest."""
    stack = running[0]
    yield stack
    stack.start(*stack.exited())


@pytest.fixture
def caller(running):
    return running[1]


@pytest.fixture(scope="package")
def short_video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("videos") / "short.mp4", 58, fps=1)


@pytest.fixture(scope="package")
def long_video(tmp_path_factory):
    """With more Macros than a build has in flight, so that every service has work left when the Writer stalls."""
    return make_video(tmp_path_factory.mktemp("videos") / "long.mp4", 30 * 28, fps=1)


@pytest.fixture(scope="package")
def kept(running, short_video):
    """The id of a video that is ready, and that no test may harm."""
    return running[1].add(short_video)
