import os

import pytest

import videoevolve.rpc  # noqa: F401  (sets what libraries read from the environment, before any test imports them)


@pytest.fixture(autouse=True, scope="session")
def own_settings(tmp_path_factory):
    """Tests never see the settings or the library of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VIDEOEVOLVE_")]:
            patch.delenv(name)
        # Scripted agents answer in fixed words, which no evidence supports. Tests of the check turn it on again.
        patch.setenv("VIDEOEVOLVE_ANSWERING__VERIFY_AGENT", "false")
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture
def gateway(tmp_path):
    from tests.scripted.gateway import running_gateway

    with running_gateway(tmp_path / "home") as running:
        yield running


@pytest.fixture
def film(tmp_path):
    """90 seconds: red, green, then blue."""
    from tests.scripted.gateway import colour_film

    return colour_film(tmp_path / "colours.mp4")
