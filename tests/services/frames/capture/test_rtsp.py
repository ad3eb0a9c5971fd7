import random

import pytest

from tests.scripted.cameras import Camera, footage, running
from videoevolve.core.errors import InputError
from videoevolve.library.addresses import ANY_HOST, AllowedHosts

H264 = {"options": {"bf": "0"}}
H265 = {"codec": "libx265", "options": {"x265-params": "log-level=none:bframes=0"}}
LOOPBACK = AllowedHosts.of("127.0.0.1")


def has_dropped_out(times):
    return lambda recorded: sum("trying again" in notice for notice in recorded.notices) == times


@pytest.mark.parametrize(("coding", "hosts"), [(H264, ANY_HOST), (H265, LOOPBACK)], ids=["h264", "h265 by the relay"])
def test_a_camera_with_a_password_and_g711_sound_is_recorded(record, tmp_path, coding, hosts):
    sound = footage(tmp_path / "a.wav", 8, size=None, sound=True, sound_codec="pcm_alaw")
    with running(Camera([footage(tmp_path / "a.ts", 8, **coding)], sound=sound, password="s3cret")) as camera:
        recorded = record(camera.address, hosts=hosts, until=has_dropped_out(1))
    assert recorded.shows((0, 8))
    assert sum(segment.duration for segment in recorded.segments) == pytest.approx(8, abs=0.05)
    assert recorded.sound_seconds == pytest.approx(8, abs=0.5)
    assert recorded.notices == [f"rtsp://127.0.0.1:{camera.server_address[1]} stopped sending; trying again"]


def test_a_stall_and_rubbish_give_one_message_and_lose_nothing_else(record, tmp_path):
    before, after = footage(tmp_path / "a.ts", 5, **H264), footage(tmp_path / "b.ts", 4, 50, **H264)
    with running(Camera([before, random.Random(1).randbytes(5000), after], stalls=True)) as camera:
        recorded = record(camera.address, until=has_dropped_out(2), stall_seconds=1.5)
    assert recorded.shows((0, 5), (50, 54))
    assert [notice.split(" ", 1)[1] for notice in recorded.notices[:2]] == [
        "has sent nothing for 1.5 seconds; trying again",
        "is being recorded again",
    ]


def test_a_wrong_password_is_an_error_that_does_not_show_it(record, tmp_path):
    camera = Camera([footage(tmp_path / "a.ts", 1)], password="right")
    with running(camera), pytest.raises(InputError, match="does not accept this user name and password") as caught:
        record(camera.address.replace("right", "s3cret"))
    assert "s3cret" not in str(caught.value)


def test_a_server_does_not_follow_a_camera_s_redirect(record):
    with running(Camera([])) as other:
        redirect = f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: {other.address}\r\n\r\n".encode()
        with running(Camera([redirect])) as camera, pytest.raises(InputError, match="redirects"):
            record(camera.address, hosts=AllowedHosts.of(f"127.0.0.1:{camera.server_address[1]}"))
    assert other.connections == 0
