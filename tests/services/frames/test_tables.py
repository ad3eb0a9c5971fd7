import av
import pytest

from tests.scripted.videos import make_video, read_stamp
from videoevolve.core.errors import TooLarge
from videoevolve.core.media import Span
from videoevolve.services.frames.container import open_media
from videoevolve.services.frames.tables import LONG, PICTURE, SOUND, long_tracks

PERIOD, COPIES = 64, 101


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Both tracks have over `LONG` samples. The time drawn starts again with each period."""
    folder = tmp_path_factory.mktemp("long")
    clip = make_video(folder / "clip.mp4", PERIOD, fps=16, size=(64, 32), sound=lambda times: 0 * times)
    with av.open(clip) as source, av.open(folder / "a.mp4", "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        packets = [
            (bytes(each), each.stream_index, each.pts, each.dts, each.is_keyframe, each.time_base)
            for each in source.demux()
            if each.size and each.pts >= 0
        ]
        for copy in range(COPIES):
            for data, which, pts, dts, key, tick in packets:
                packet, shift = av.Packet(data), copy * PERIOD * tick.denominator
                packet.stream, packet.time_base, packet.is_keyframe = streams[which], tick, key
                packet.pts, packet.dts = pts + shift, dts + shift
                output.mux(packet)
    return folder / "a.mp4"


def test_only_unread_tracks_lose_their_tables(long_video):
    for unread, whole in (((PICTURE,), [False, True]), ((SOUND,), [True, False]), ((), [True, True])):
        with open_media(long_video, unread=unread) as container:
            assert [len(stream.index_entries) > LONG for stream in container.streams] == whole
            assert [stream.start_time for stream in container.streams] == [0, 0]


async def test_a_long_video_keeps_its_length_pictures_and_sound(service, long_video):
    media, last = await service.link(long_video), PERIOD * (COPIES - 1)
    assert (media.duration, media.has_sound, media.gaps) == (pytest.approx(last + PERIOD, abs=0.1), True, ())
    (frame,) = await service.frames_at(media.id, (last + 7.5,), Span(0, media.duration), 64)
    assert read_stamp(frame.jpeg) == 7.5
    assert [sound.end async for sound in service.sound(media.id, last, "")][-1] == pytest.approx(last + PERIOD, abs=0.1)


async def test_the_table_shows_a_length_past_the_limit(service, long_video, tmp_path):
    head, mark, rest = long_video.read_bytes().rpartition(b"mdhd")
    (path := tmp_path / "a.mp4").write_bytes(head + mark + rest[:12] + (100).to_bytes(4) + rest[16:])
    with pytest.raises(TooLarge, match="48 hours"):
        await service.link(path)


def test_a_header_cut_anywhere_is_left_to_ffmpeg(long_video, tmp_path):
    data = long_video.read_bytes()
    for kept in (0, 30, 250, 700):
        (path := tmp_path / "a.mp4").write_bytes(data[: data.rindex(b"moov") + kept])
        assert long_tracks(path) == []
