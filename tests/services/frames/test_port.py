"""Every method of the port, on both wirings."""

import numpy as np
import pytest

from tests.scripted.remote import WIRINGS, reached
from tests.scripted.videos import make_video, read_stamp, sample_all
from videoevolve.core.errors import InputError, NotFound, UnreadableMedia
from videoevolve.core.media import SAMPLE_RATE, Cue, Frame, Sampling, Span, Transcript


@pytest.fixture(params=WIRINGS)
async def frames(request, service):
    async with reached("frames", service, request.param) as port:
        yield port


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_video(tmp_path_factory.mktemp("video") / "a.mp4", 36, sound=True).read_bytes()


async def chunks(data):
    for start in range(0, len(data), 5000):
        yield data[start : start + 5000]


async def test_an_upload_is_kept_once_and_read_back(frames, video):
    media = await frames.upload(chunks(video))
    assert (media.duration, media.width, media.height, media.has_sound) == (pytest.approx(36, abs=0.1), 160, 96, True)
    assert (media.mime, media.size, media.gaps) == ("video/mp4", len(video), ())
    assert await frames.upload(chunks(video)) == media
    assert await frames.held() == (media.id,)
    assert b"".join([chunk async for chunk in frames.read(media.id, 10, 100)]) == video[10:110]
    assert b"".join([chunk async for chunk in frames.read(media.id, 10, 10**9)]) == video[10:]


async def test_samples_are_stored_and_looks_are_not(frames, video):
    media = await frames.upload(chunks(video))
    sampled, _ = await sample_all(frames, media, mode="exact", long_edge=80)
    assert [frame.time for frame in sampled][:18] == list(range(0, 36, 2))
    assert {(frame.width, frame.height) for frame in sampled} == {(80, 48)}
    assert await frames.keyframes(media.id, (sampled[3].id, sampled[1].id)) == (sampled[3], sampled[1])

    looks = await frames.frames_at(media.id, (7.1, 6.0, 7.05, 99.0), Span(6, 9), 80)
    assert [(frame.time, read_stamp(frame.jpeg)) for frame in looks] == [(6, 6), (7, 7), (9, 9)]
    assert looks[0].id == sampled[3].id
    with pytest.raises(NotFound):
        await frames.keyframes(media.id, (looks[1].id,))
    holding = await frames.holding(media.id)
    assert (holding.keyframes, holding.problem) == (len(sampled), None)
    assert holding.own_bytes > len(video)


async def test_slack_lets_a_keyframe_stand_in(frames, video):
    media = await frames.upload(chunks(video))
    assert [frame.time for frame in await frames.frames_at(media.id, (7.4,), Span(0, 36), 80, 1.0)] == [8.0]


async def test_sound_comes_in_stretches_that_join_up(frames, video):
    media = await frames.upload(chunks(video))
    first, second = [sound async for sound in frames.sound(media.id, 2.0, "")]
    assert (first.start, first.end, second.end) == (2.0, second.start, pytest.approx(36, abs=0.1))
    assert len(first.pcm) == round(2 * SAMPLE_RATE * (first.end - first.start)) <= 60 * SAMPLE_RATE
    assert np.frombuffer(first.pcm, "<i2").std() == pytest.approx(0.3 * 32768 / 2**0.5, rel=0.1)


async def test_subtitles(frames, video):
    media = await frames.upload(chunks(video))
    assert await frames.subtitles(media.id, "") == Transcript()
    parsed = await frames.parse_subtitles("a.srt", b"1\n00:00:01,000 --> 00:00:02,000\nHello\n", 10)
    assert parsed == Transcript((Cue(1, 2, "Hello"),), "subtitle")
    with pytest.raises(InputError, match=r"a\.srt has no cues"):
        await frames.parse_subtitles("a.srt", b"", 10)


async def test_imported_keyframes_need_no_video_and_their_ids_are_not_paths(frames):
    frame = Frame("../../x", 1.0, 2, 2, b"jpeg")
    await frames.put_keyframes("a" * 32, (frame,))
    assert await frames.keyframes("a" * 32, (frame.id,)) == (frame,)
    assert "not here" in (await frames.holding("a" * 32)).problem
    with pytest.raises(NotFound):
        await frames.put_keyframes("../elsewhere", (frame,))


async def test_deleting_stops_a_running_sample_from_storing(service, video, tmp_path):
    media = await service.upload(chunks(video))
    windows = service.sample(media.id, Sampling(), (Span(0, 30), Span(30, 36)))
    await anext(windows)
    await service.delete(media.id)
    with pytest.raises(NotFound):
        await anext(windows)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


async def test_a_refused_or_deleted_upload_leaves_nothing(frames, video, tmp_path):
    with pytest.raises(UnreadableMedia, match="not a video"):
        await frames.upload(chunks(b"plain words " * 999))
    media = await frames.upload(chunks(video))
    await frames.delete(media.id)
    await frames.delete(media.id)
    assert await frames.held() == ()
    assert (await frames.holding(media.id)).problem
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
