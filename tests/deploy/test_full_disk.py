"""The whole stack on one small disk that fills up."""

import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest

from tests.scripted.stack import running_stack, until


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, leaving=0):
    with (disk / "filler").open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - leaving)
    try:
        yield
    finally:
        (disk / "filler").unlink()


def test_a_full_disk_is_named_and_harms_nothing(disk, environment, models, short_video, long_video, tmp_path):
    with running_stack(disk / "stack", environment) as (stack, caller):
        kept = caller.add(short_video)
        before = caller.state(kept)

        # The gateway's spool overflows first; then the spool fits, and the frames service's copy does not.
        (tmp_path / "large.mp4").write_bytes(short_video.read_bytes() + bytes(8 * 2**20))
        for room in (4 * 2**20, 12 * 2**20):
            with filled(disk, room):
                refused = caller.upload(tmp_path / "large.mp4")
                assert (refused.status_code, refused.json()["error"]["code"]) == (507, "disk_full")
                assert caller.state(kept) == before
        assert caller.faults() == []

        def stuck():
            shown = caller.get(f"/v1/videos/{building}")
            assert shown.json().get("status") != "ready"
            return "disk" in shown.text.replace("disk_bytes", "")

        with ExitStack() as full:
            with models.holding() as stalled:
                building = caller.upload(long_video).json()["id"]
                stalled()
                full.enter_context(filled(disk))
            until(stuck)
        stack.start(*stack.exited())

        until(lambda: caller.upload(long_video).status_code == 202)
        caller.ready(building)
        assert caller.state(kept) == before and caller.faults() == []
