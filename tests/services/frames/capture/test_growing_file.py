import random
import threading

import pytest

from tests.scripted.cameras import footage
from tests.scripted.videos import read_stamp
from videoevolve.core.errors import InputError
from videoevolve.core.media import Span
from videoevolve.library.addresses import ANY_HOST
from videoevolve.services.frames.capture.recorder import Recorder
from videoevolve.services.frames.service import FrameService
from videoevolve.settings import WatchSettings

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", {}),
        ("a.mkv", {"sound_codec": "libopus"}),
        ("a.flv", {}),
        ("a.mp4", {"container_options": FRAGMENTED}),
        ("hevc.ts", {"codec": "libx265", "options": {"x265-params": "log-level=none:open-gop=0"}}),
    ],
)
def test_a_file_is_recorded_whole_as_it_grows(record, tmp_path, name, options):
    data = footage(tmp_path / f"whole-{name}", 20, sound=True, **options).read_bytes()
    (path := tmp_path / name).write_bytes(data[: 2 * len(data) // 3])

    def finish_writing(recorded):
        with path.open("ab") as file:
            file.write(data[file.tell() :])

    recorded = record(path, until=finish_writing)
    assert recorded.shows((0, 20))
    assert (recorded.gaps, recorded.notices) == ([], [])
    assert [segment.duration for segment in recorded.segments] == pytest.approx([2] * 10, abs=0.15)
    assert recorded.sound_seconds == pytest.approx(20, abs=0.5)


def test_a_file_of_sound_alone_is_recorded(record, tmp_path):
    recorded = record(footage(tmp_path / "a.mka", 7, size=None, sound=True))
    assert (len(recorded.segments), recorded.sound_seconds) == (4, pytest.approx(7, abs=0.3))


def test_segments_of_a_long_group_of_pictures_are_as_long_as_the_group(record, tmp_path):
    recorded = record(footage(tmp_path / "a.ts", 30, gop=75))
    assert [segment.duration for segment in recorded.segments] == pytest.approx([15, 15])
    assert recorded.shows((0, 30))


def test_a_recording_goes_on_from_any_segment_and_repeats_nothing(record, tmp_path):
    path = footage(tmp_path / "a.mkv", 10)
    whole = record(path)
    rest = record(path, position=whole.segments[1].position)
    assert rest.shows((4, 10))
    assert (rest.segments[0].started_at, rest.segments[0].gap_reason) == (whole.segments[2].started_at, "")
    assert record(path, position=whole.segments[-1].position).segments == []


def test_a_stopped_recording_loses_nothing_of_a_file(record, tmp_path):
    path = footage(tmp_path / "a.ts", 10, sound=True)
    recorded = record(path, until=lambda recorded: recorded.segments)
    assert len(recorded.segments) < 5
    recorded.segments += record(path, position=recorded.segments[-1].position).segments
    assert recorded.shows((0, 10))


def test_another_file_at_the_same_path_is_new_footage(record, tmp_path):
    position = record(footage(tmp_path / "a.mkv", 6)).segments[-1].position
    assert record(footage(tmp_path / "a.mkv", 8, first=50), position=position).shows((50, 58))


def test_a_file_that_is_replaced_while_it_is_watched_is_followed(record, tmp_path):
    path, second = footage(tmp_path / "a.ts", 12), footage(tmp_path / "b.ts", 4, first=50)
    recorded = record(path, until=lambda recorded: second.exists() and not second.replace(path))
    assert recorded.shows((0, 12), (50, 54))
    assert recorded.notices == ["a.ts was replaced by another file; trying again", "a.ts is being recorded again"]


def test_a_file_that_its_writer_has_closed_ends_without_the_long_wait(record, tmp_path):
    path = footage(tmp_path / "a.mp4", 4, container_options=FRAGMENTED)
    assert record(path, file_idle_seconds=10_000).shows((0, 4))


def joined(path, *parts):
    path.write_bytes(b"".join(part if isinstance(part, bytes) else part.read_bytes() for part in parts))
    return path


async def test_a_change_of_resolution_starts_a_segment_that_the_frames_service_reads(record, tmp_path):
    small, large = footage(tmp_path / "a.ts", 9, 10), footage(tmp_path / "b.ts", 4, 19, size=(320, 192))
    recorded = record(joined(tmp_path / "c.ts", small, large))
    assert recorded.shows((10, 23))
    assert (recorded.gaps, recorded.notices) == ([], ["the source changed its resolution to 320x192"])
    frames = FrameService(tmp_path / "media")
    (path := tmp_path / "segment.mkv").write_bytes(recorded.segments[-1].data)
    media = await frames.link(path)
    assert (media.width, media.duration, media.gaps) == (320, pytest.approx(2), ())
    assert read_stamp((await frames.frames_at(media.id, (1.0,), Span(0, 2), 896))[0].jpeg) == 22


@pytest.mark.parametrize("start", [70, 9000])
def test_a_jump_of_the_clock_loses_nothing(record, tmp_path, start):
    before = footage(tmp_path / "a.ts", 8, 100, sound=True)
    after = footage(tmp_path / "b.ts", 8, 108, start=start, sound=True)
    recorded = record(joined(tmp_path / "c.ts", before, after))
    assert recorded.shows((100, 116))
    assert recorded.gaps == []
    assert recorded.sound_seconds == pytest.approx(16, abs=0.7)
    assert recorded.notices == ["the source's clock jumped; the recording keeps its own time"]


def test_rubbish_in_place_of_footage_is_a_gap(record, tmp_path):
    before, after = footage(tmp_path / "a.ts", 8, 10), footage(tmp_path / "b.ts", 4, 28)
    recorded = record(joined(tmp_path / "c.ts", before, random.Random(1).randbytes(188 * 2000), after))
    assert recorded.shows((10, 18), (28, 32))
    assert recorded.gaps == [(10, "the source left out footage")]
    assert recorded.notices == ["the source left out footage"]


def test_files_that_cannot_be_followed_are_refused(record, tmp_path):
    unfinished = footage(tmp_path / "a.mp4", 4).read_bytes()[:2000]
    with pytest.raises(InputError, match="cannot be read until it is finished; record to MKV"):
        record(joined(tmp_path / "b.mp4", unfinished))
    with pytest.raises(InputError, match="is not a video"):
        record(joined(tmp_path / "list.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\na.mp4\n"))


async def test_stopping_ends_the_events_and_the_thread(tmp_path):
    recorder = Recorder(footage(tmp_path / "a.ts", 12), ANY_HOST, WatchSettings(file_idle_seconds=10_000), "")
    events = []
    async for event in recorder.events():
        events.append(event)
        recorder.stop()
    assert events[0].duration == pytest.approx(4)
    for thread in threading.enumerate():
        if thread.name == "recorder":
            thread.join()
