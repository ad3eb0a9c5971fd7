"""Each picture is the one that a player shows at its time."""

import bisect
import itertools
import tempfile
from pathlib import Path

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scripted.videos import make_video, read_stamp, remux, sample_all
from videoevolve.core.media import Sampling, Span
from videoevolve.services.frames.decoding import Decoders
from videoevolve.services.frames.plan import sample_shots
from videoevolve.services.frames.probe import probe
from videoevolve.services.frames.sampling import frames_at, windows
from videoevolve.services.frames.source import Source

QUICK_VPX = {"deadline": "realtime", "cpu-used": "8"}
KINDS = {
    "h264.mp4": {},
    "h264.mov": {"start": 10},
    "h264.flv": {},
    "h264.avi": {},
    "h264.ts": {"start": 500},
    "h264.h264": {},
    "open-groups.mkv": {"options": {"x264-params": "open-gop=1:b-adapt=0"}},
    "refresh.mp4": {"options": {"x264-params": "intra-refresh=1"}},
    "hevc.mp4": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none"}},
    "vp8.webm": {"codec": "libvpx", "options": QUICK_VPX},
    "vp9.webm": {"codec": "libvpx-vp9", "options": QUICK_VPX},
    "av1.mp4": {"codec": "libsvtav1", "options": {"preset": "11"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg4.3gp": {"codec": "mpeg4"},
}


@pytest.mark.parametrize("name", KINDS)
async def test_pictures_match_their_times(service, tmp_path, name):
    media = await service.link(make_video(tmp_path / name, 12, fps=25, gop=70, **KINDS[name]))
    assert media.duration == pytest.approx(12, abs=0.1)
    exact, _ = await sample_all(service, media, mode="exact")
    cheapest, gaps = await sample_all(service, media)
    looks = [(await service.frames_at(media.id, (time,), Span(0, 12), 160))[0] for time in (11.9, 5.53, 2.77, 0.05)]
    assert [frame.time for frame in exact][:6] == pytest.approx([0, 2, 4, 6, 8, 10], abs=0.05)
    assert ([frame.time // 2 for frame in cheapest][:6], gaps) == ([0, 1, 2, 3, 4, 5], ())
    assert [frame.time for frame in looks] == pytest.approx([11.88, 5.52, 2.76, 0.04])
    for frame in (*exact, *cheapest, *looks):
        assert read_stamp(frame.jpeg) == pytest.approx(frame.time, abs=0.09 if "avi" in name else 0.001)


async def test_exact_sampling_gives_the_pixels_of_a_full_decode(tmp_path):
    path = make_video(tmp_path / "a.mp4", 12, fps=25, gop=110)
    with av.open(path) as container:
        expected = [frame.to_ndarray(format="bgr24").tobytes() for frame in container.decode(video=0)][::50]
    source = Source(path, *probe(path, "a"))
    shots = sample_shots(source.index, (), Span(0, 12), Sampling(mode="exact"))
    assert list(Decoders().pictures(source, shots, 896, lambda picture: picture.tobytes())) == expected


async def test_a_held_picture_fills_every_cell_and_is_marked(service, tmp_path):
    media = await service.link(make_video(tmp_path / "a.mkv", 0, times=[0, 0.2, 0.4, 200, 200.2]))
    frames, gaps = await sample_all(service, media)
    assert ([frame.time for frame in frames], gaps) == (list(range(0, 202, 2)), ())
    assert {read_stamp(frame.jpeg) for frame in frames[1:-1]} == {0.4}
    assert [frame.time for frame in frames if not frame.repeat] == [0, 2, 30, 60, 90, 120, 150, 180, 200]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.mp4", {}),
        ("silence.ts", {"sound": lambda times: 0 * times}),
        ("padded.ts", {"container_options": {"muxrate": "400k"}}),
        ("h264.avi", {}),
        ("mpeg4.avi", {"codec": "mpeg4"}),
    ],
)
async def test_a_long_hold_is_no_damage_and_moves_no_time(service, tmp_path, name, kind):
    times = [step / 25 + 50 * (step >= 25) for step in range(50)]
    media = await service.link(make_video(tmp_path / name, 52, fps=25, times=times, **kind))
    frames, gaps = await sample_all(service, media)
    assert (media.duration, gaps) == (pytest.approx(52, abs=0.2), ())
    assert {read_stamp(frame.jpeg) for frame in frames if 1.5 < frame.time < 49.5} == {0.96}


async def test_joined_recordings_run_on_and_may_change_size(service, tmp_path):
    first = make_video(tmp_path / "1.ts", 6, start=100).read_bytes()
    (tmp_path / "a.ts").write_bytes(first + make_video(tmp_path / "2.ts", 6, size=(96, 128)).read_bytes())
    frames, gaps = await sample_all(service, await service.link(tmp_path / "a.ts"), mode="exact")
    seen = [(frame.time, read_stamp(frame.jpeg), frame.width) for frame in frames]
    assert seen == [(0, 0, 160), (2, 2, 160), (4, 4, 160), (6, 0, 96), (8, 2, 96), (10, 4, 96)]
    assert not gaps


async def test_an_edit_list_hides_the_start(service, tmp_path):
    media = await service.link(make_video(tmp_path / "a.mp4", 8, start=-3))
    frames, _ = await sample_all(service, media, mode="exact")
    assert [(frame.time, read_stamp(frame.jpeg)) for frame in frames] == [(0, 3), (2, 5), (4, 7)]


async def test_one_frame_and_sound_only(service, tmp_path):
    assert len((await sample_all(service, await service.link(make_video(tmp_path / "a.mp4", 0.01))))[0]) == 1
    media = await service.link(make_video(tmp_path / "a.m4a", 3, size=None, sound=True))
    assert (media.width, media.mime, await sample_all(service, media)) == (0, "audio/mp4", ([], ()))


async def test_the_largest_of_several_streams_is_shown(service, tmp_path):
    small, large = make_video(tmp_path / "s.mp4", 2), make_video(tmp_path / "l.mp4", 2, size=(320, 192))
    path = remux(small, tmp_path / "a.ts", [(None, large)])
    assert (await service.link(path)).width == 320


async def test_an_unmarked_cover_is_not_the_video(service, tmp_path):
    def full_range(video):
        video.pix_fmt = "yuvj420p"

    cover = make_video(tmp_path / "c.mkv", 0, size=(320, 320), codec="mjpeg", prepare=full_range)
    path = remux(cover, tmp_path / "a.mkv", [(None, make_video(tmp_path / "v.mp4", 2))])
    assert (await service.link(path)).width == 160


DECODERS = Decoders()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    steps=st.lists(st.sampled_from([1, 4, 4, 10, 70, 900]), min_size=3, max_size=40),
    start=st.sampled_from([0, 1.37, 90]),
    gop=st.integers(1, 15),
    extension=st.sampled_from(["mp4", "mkv", "ts"]),
    sampling=st.builds(Sampling, st.sampled_from([0.5, 2.0, 7.0]), mode=st.sampled_from(["exact", "cheapest"])),
    place=st.floats(0, 1),
)
def test_any_timing_gives_the_picture_on_screen(steps, start, gop, extension, sampling, place):
    times = [total / 100 for total in itertools.accumulate(steps, initial=0)]
    with tempfile.TemporaryDirectory() as folder:
        path = make_video(Path(folder) / f"a.{extension}", 0, times=times, start=start, gop=gop)
        source = Source(path, *probe(path, "a"))
        whole = Span(0, source.probe.media.duration)
        (window,) = windows(DECODERS, source, sampling, [whole])
        asked = round(place * times[-1], 2)
        (look,) = frames_at(DECODERS, source, [asked], whole, 160)

    def on_screen(time):
        return times[bisect.bisect(times, time + 1e-6) - 1]

    assert whole.end > times[-1]
    assert not window.gaps
    assert [frame.time // sampling.interval for frame in window.frames] == list(range(len(window.frames)))
    assert len(window.frames) * sampling.interval >= whole.end
    assert all(read_stamp(frame.jpeg) == on_screen(frame.time) for frame in window.frames)
    assert read_stamp(look.jpeg) == on_screen(asked) == on_screen(look.time)
