import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def own_settings(tmp_path_factory):
    """Tests never see the settings or the library of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VIDEOEVOLVE_")]:
            patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield
