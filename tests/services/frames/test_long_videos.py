import av
import pytest

from tests.scripted.videos import make_video, read_stamp
from videoevolve.core.media import Span

PERIOD, COPIES = 64, 101


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """Both tracks have over 100,000 samples. The time drawn starts again with each period."""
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


async def test_a_long_video_keeps_its_length_pictures_and_sound(service, long_video):
    media, last = await service.link(long_video), PERIOD * (COPIES - 1)
    assert (media.duration, media.has_sound, media.gaps) == (pytest.approx(last + PERIOD, abs=0.1), True, ())
    (frame,) = await service.frames_at(media.id, (last + 7.5,), Span(0, media.duration), 64)
    assert read_stamp(frame.jpeg) == 7.5
    assert [sound.end async for sound in service.sound(media.id, last, "")][-1] == pytest.approx(last + PERIOD, abs=0.1)
