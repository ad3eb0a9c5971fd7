import pytest

from videoevolve.services.frames.service import FrameService


@pytest.fixture
def service(tmp_path):
    return FrameService(tmp_path / "media")
