import io

import av
import numpy as np
import pytest

from tests.scripted.remote import WIRINGS, reached
from tests.scripted.videos import make_video, read_stamp, tone
from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.media import Span
from videoevolve.services.frames.clips import clip_span
from videoevolve.services.frames.picture import to_jpeg
from videoevolve.services.frames.service import FrameService


@pytest.fixture(params=WIRINGS)
async def cut(request, tmp_path):
    service = FrameService(tmp_path / "media")
    async with reached("frames", service, request.param) as frames:

        async def run(path, start, end):
            media = await service.link(path)
            return b"".join([chunk async for chunk in frames.clip(media.id, Span(start, end), "")])

        yield run


def beep(times):
    return tone(times) * ((times >= 6) & (times < 7))


def loud_range(data):
    with av.open(io.BytesIO(data)) as clip:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
    return np.flatnonzero(abs(samples) > 0.15)[[0, -1]] / 48_000


@pytest.mark.parametrize(
    ("name", "codecs"),
    [
        ("a.mp4", {}),
        ("a.ts", {"codec": "mpeg2video", "sound_codec": "mp2", "start": 100.0}),
        ("a.mkv", {"codec": "ffv1"}),
    ],
)
async def test_a_clip_holds_exactly_its_range_with_the_sound_in_step(cut, tmp_path, name, codecs):
    data = await cut(make_video(tmp_path / name, 10, fps=25, sound=beep, **codecs), 5.4, 7.4)
    with av.open(io.BytesIO(data)) as clip:
        assert [stream.codec_context.name for stream in clip.streams] == ["h264", "aac"]
        frames = list(clip.decode(video=0))
    assert (len(frames), frames[0].time, frames[0].format.name) == (50, 0, "yuv420p")
    shown = [read_stamp(to_jpeg(frame.to_ndarray(format="bgr24"))) for frame in (frames[0], frames[-1])]
    assert shown == pytest.approx([5.4, 7.36], abs=0.05)
    assert loud_range(data) == pytest.approx([0.6, 1.6], abs=0.05)
    assert data.index(b"moov") < data.index(b"mdat")


async def test_a_held_picture_of_an_odd_size_fills_the_clip_in_its_own_colour(cut, tmp_path):
    def draw(_):
        return np.full((97, 161, 3), (200, 40, 40), np.uint8)

    path = make_video(tmp_path / "slides.mkv", 20, size=(161, 97), draw=draw, times=[0, 19], codec="ffv1")
    with av.open(io.BytesIO(await cut(path, 5, 6))) as clip:
        frames = list(clip.decode(video=0))
    assert (len(frames), frames[0].width, frames[0].height) == (30, 160, 96)
    assert frames[-1].to_ndarray(format="rgb24")[40, 40].tolist() == pytest.approx([200, 40, 40], abs=6)


async def test_sound_alone_is_cut_too_and_an_end_past_the_file_is_its_end(cut, tmp_path):
    data = await cut(make_video(tmp_path / "talk.m4a", 8, size=None, sound=beep), 5, 60)
    with av.open(io.BytesIO(data)) as clip:
        assert not clip.streams.video and clip.duration / 1e6 == pytest.approx(3, abs=0.1)
    assert loud_range(data) == pytest.approx([1, 2], abs=0.05)


@pytest.mark.parametrize(
    ("start", "end"), [(-1, 5), (5, 5), (9, 3), (4000, 4001), (float("nan"), 5), (1, float("nan"))]
)
def test_a_range_outside_the_video_is_refused(start, end):
    with pytest.raises(InputError, match="a clip must"):
        clip_span(start, end, 3600)


def test_a_clip_has_a_longest_length():
    with pytest.raises(TooLarge, match="10 minutes"):
        clip_span(0, 601, 3600)
