"""Refusals, lengths and damage."""

import os
import random
import socket
import struct
from pathlib import Path

import numpy as np
import pytest

from tests.scripted.videos import make_video, read_stamp, remux, sample_all, stamp
from videoevolve.core.errors import InputError, TooLarge, UnreadableMedia

SHARED = Path(__file__).parents[4] / "shared" / "media"
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (b"some notes\n" * 500, "not a video"), (b"\x89PNG\r\n\x1a\n" + bytes(99), "still picture")],
    ids=["empty", "text", "picture"],
)
async def test_what_is_not_a_video_is_refused(service, tmp_path, data, cause):
    (tmp_path / "a.mp4").write_bytes(data)
    with pytest.raises(UnreadableMedia, match=rf"a\.mp4 .*{cause}"):
        await service.link(tmp_path / "a.mp4")
    assert not (tmp_path / "media").exists()


async def test_what_is_not_a_file_is_refused(service, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("pipe", "a pipe"), (".", "a folder"), ("absent", "does not exist")):
        with pytest.raises(InputError, match=cause):
            await service.link(tmp_path / name)


async def test_an_unfinished_mp4_has_no_index(service, tmp_path):
    path = make_video(tmp_path / "a.mp4", 10)
    path.write_bytes(path.read_bytes().partition(b"moov")[0])
    with pytest.raises(UnreadableMedia, match="no readable index"):
        await service.link(path)


@pytest.mark.parametrize("extension", ["mp4", "m3u8", "ts", "mpd"])
async def test_a_playlist_opens_no_file_and_no_connection(service, tmp_path, extension):
    make_video(tmp_path / "private.ts", 2)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for target in ("private.ts", f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"):
            for script in (
                f"ffconcat version 1.0\nfile '{target}'\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n",
                f'<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>{target}</BaseURL></MPD>',
            ):
                (path := tmp_path / f"list.{extension}").write_text(script)
                with pytest.raises(UnreadableMedia, match="playlist"):
                    await service.link(path)
        with pytest.raises(BlockingIOError):
            listener.accept()


async def test_limits(service, tmp_path):
    assert (await service.link(make_video(tmp_path / "a.mkv", 0, times=[0, 47 * 3600]))).duration > 47 * 3600
    with pytest.raises(TooLarge, match="48 hours"):
        await service.link(make_video(tmp_path / "b.mkv", 0, times=[0, 49 * 3600]))
    path = make_video(tmp_path / "c.avi", 1, codec="mjpeg", prepare=lambda video: setattr(video, "pix_fmt", "yuvj420p"))
    path.write_bytes(path.read_bytes().replace(struct.pack("<ii", 160, 96), struct.pack("<ii", 16000, 9600)))
    with pytest.raises(TooLarge, match="16000x9600"):
        await service.link(path)


@pytest.mark.parametrize("stated", [0.0, 1500.0, 3e6, 1e12])
async def test_the_length_comes_from_the_packets(service, tmp_path, stated):
    path = make_video(tmp_path / "a.mkv", 6)
    head, mark, rest = path.read_bytes().partition(b"\x44\x89\x88")
    path.write_bytes(head + mark + struct.pack(">d", stated) + rest[8:])
    media = await service.link(path)
    assert (media.duration, media.gaps) == (6, ())


@pytest.fixture(scope="module")
def grainy(tmp_path_factory):
    """Its bytes are spread evenly over its 40 seconds."""
    noise = np.random.default_rng(0)

    def draw(time):
        picture = stamp(time)
        picture[64:] = noise.integers(0, 255, (32, 160, 1))
        return picture

    return make_video(tmp_path_factory.mktemp("grainy") / "a.mp4", 40, draw=draw, gop=10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
@pytest.mark.parametrize("padded", [False, True])
async def test_a_file_cut_short_gives_its_start_and_names_the_rest(service, tmp_path, grainy, name, padded):
    path = remux(grainy, tmp_path / name, container_options={"movflags": "faststart"} if "mp4" in name else None)
    size = path.stat().st_size
    os.truncate(path, size // 2)
    if padded:
        os.truncate(path, size)
    frames, (gap,) = await sample_all(service, await service.link(path))
    assert (gap.start, gap.end) == (pytest.approx(20, abs=2.5), pytest.approx(40, abs=0.5))
    assert "cut short" in gap.reason or padded
    assert len(frames) >= 9
    assert all(read_stamp(frame.jpeg) == pytest.approx(frame.time) for frame in frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
@pytest.mark.parametrize("junk", [bytes, random.Random(0).randbytes], ids=["zeros", "noise"])
async def test_damage_in_the_middle_is_named_and_the_rest_keeps_its_times(service, tmp_path, grainy, name, junk):
    path = remux(grainy, tmp_path / name)
    data = path.read_bytes()
    fifth = len(data) // 5
    path.write_bytes(data[: 2 * fifth] + junk(fifth) + data[3 * fifth :])
    frames, gaps = await sample_all(service, await service.link(path))
    assert (gaps[0].start, gaps[-1].end) == (pytest.approx(16, abs=2.5), pytest.approx(25, abs=3))
    assert len(frames) >= 13
    assert all(read_stamp(frame.jpeg) == pytest.approx(frame.time) for frame in frames)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.mp3", {"size": None, "sound_codec": "libmp3lame"}),
        ("a.wav", {"size": None, "sound_codec": "pcm_s16le"}),
        ("a.aiff", {"size": None, "sound_codec": "pcm_s16be"}),
        ("a.wmv", {"codec": "wmv2", "sound": None}),
    ],
)
async def test_a_header_that_states_a_length_shows_a_cut(service, tmp_path, name, kind):
    path = make_video(tmp_path / name, 20, **{"sound": True} | kind)
    assert not (await service.link(path)).gaps
    os.truncate(path, path.stat().st_size // 2)
    (gap,) = (await service.link(path)).gaps
    assert (gap.start, gap.end) == (pytest.approx(10, abs=1), pytest.approx(20, abs=0.3))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.avi", {"codec": "mpeg4", "options": {"bf": "2"}, "gop": 5}),
        ("a.ogg", {"codec": "libvpx", "options": {"deadline": "realtime"}, "gop": 5}),
        ("a.m4a", {"size": None, "sound": True}),
        ("a.opus", {"size": None, "sound": True, "sound_codec": "libopus"}),
    ],
)
async def test_a_hole_is_named_in_avi_ogg_and_sound(service, tmp_path, name, kind):
    path = make_video(tmp_path / name, 20, **kind)
    data = path.read_bytes()
    fifth = len(data) // 5
    path.write_bytes(data[: 2 * fifth] + bytes(fifth) + data[3 * fifth :])
    frames, (gap,) = await sample_all(service, await service.link(path))
    assert (gap.start, gap.end) == (pytest.approx(7.5, abs=2.5), pytest.approx(13, abs=2))
    assert all(read_stamp(frame.jpeg) == pytest.approx(frame.time, abs=0.21) for frame in frames)


async def test_fragments_past_damage_are_named_as_missing(service, tmp_path, grainy):
    path = remux(grainy, tmp_path / "a.mp4", container_options=FRAGMENTS)
    assert not (await service.link(path)).gaps
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + bytes(20_000) + data[len(data) // 2 + 20_000 :])
    frames, gaps = await sample_all(service, await service.link(path))
    assert len(frames) >= 9
    assert gaps[0].start == pytest.approx(20, abs=3)


async def test_a_stream_that_starts_between_keyframes(service, tmp_path, grainy):
    path = remux(grainy, tmp_path / "a.ts")
    data = path.read_bytes()
    path.write_bytes(data[len(data) // 188 // 70 * 188 :])
    frames, (gap,) = await sample_all(service, await service.link(path))
    assert (gap.start, gap.end) == (0, frames[0].time)
    assert len({round(read_stamp(frame.jpeg) - frame.time, 2) for frame in frames}) == 1


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real files in ../shared/media are absent")
async def test_real_files_give_a_picture_for_each_cell(service):
    for path in sorted((SHARED / "formats").iterdir()):
        media = await service.link(path)
        if media.duration < 20 and "no-initial-keyframe" not in path.name:
            frames, gaps = await sample_all(service, media)
            assert len(frames) >= (media.duration // 2 or 1) if media.width else not frames, path.name
            assert not gaps, path.name
