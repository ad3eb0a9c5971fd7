"""Subtitles that count time in their own way, or are not subtitles at all."""

import pytest

from tests.scripted.videos import make_video, remux
from videoevolve.core.errors import InputError
from videoevolve.services.frames.subtitles.clock import VideoClock
from videoevolve.services.frames.subtitles.files import read_subtitles


def srt(*starts, text="Line"):
    return "".join(f"{start},000 --> {start},900\n{text}\n\n" for start in starts).encode()


def starts(transcript):
    return [cue.start for cue in transcript.cues]


async def test_an_editors_clock_begins_at_the_videos_timecode(service, tmp_path):
    path = make_video(tmp_path / "edit.mov", 12, prepare=lambda stream: stream.metadata.update(timecode="00:59:55:00"))
    media = await service.link(path)
    read = await service.parse_subtitles("edit.srt", srt("00:59:56", "01:00:02"), media.duration, media.id)
    assert starts(read) == [1, 7] and "59:55" in read.notices[0]


@pytest.mark.parametrize("duration", [20, 5400])
def test_without_a_timecode_a_whole_hour_is_taken_off_only_where_the_cues_need_it(duration):
    last = "01:00:07" if duration == 20 else "02:20:00"
    assert starts(read_subtitles("a.srt", srt("01:00:01", last), duration))[0] == 1
    assert starts(read_subtitles("a.srt", srt("01:00:01", last), 9000))[0] == 3601


def test_the_timecode_counts_also_where_some_cues_lie_past_the_end():
    clock = VideoClock(timecode=3600)
    read = read_subtitles("a.srt", srt("01:00:01", "01:00:07", "01:00:40"), 20, clock)
    assert starts(read) == [1, 7] and "1 of 3" in read.notices[1]
    assert starts(read_subtitles("a.srt", srt("00:00:01", "01:00:02", "01:00:07"), 20, clock)) == [1]


def test_cues_past_the_end_are_reported():
    read = read_subtitles("a.srt", srt("00:00:01", "00:01:30", "00:01:40"), 60)
    assert read.notices == ("Subtitles past the video's end were left out: 2 of 3, the last at 01:40",)


async def test_frame_numbers_count_at_the_videos_rate_unless_the_file_states_one(service, tmp_path):
    media = await service.link(make_video(tmp_path / "film.mp4", 12, fps=5))
    for first_line, start in ((b"", 10), (b"{1}{1}25.000\n", 2)):
        read = await service.parse_subtitles("a.sub", first_line + b"{50}{55}Hello|there\n", 12, media.id)
        assert (starts(read), read.cues[0].text) == ([start], "Hello there")
    with pytest.raises(InputError, match=r"a\.sub"):
        await service.parse_subtitles("a.sub", b"{50}{55}Hello\n", 12)


@pytest.mark.parametrize(
    "text",
    [
        "00:00:01 Ann Lee: One thing.\n00:00:07 Bo: Another.",
        "Weekly meeting\n\n[00:01 - 00:03] Ann Lee: One thing.\n[00:07 - 00:09] Bo: Another.",
        "00:01-00:03  Ann Lee: One thing.\n00:07  Bo: Another.",
        "0:01\nAnn Lee: One\nthing.\n0:07\nBo: Another.",
        "Ann Lee  0:01\nOne thing.\n\nBo  0:07\nAnother.",
        "Ann Lee (00:01):\nOne thing.\n\nBo (00:07):\nAnother.",
        "[Ann Lee] 10:00:01\nOne thing.\n\n[Bo] 10:00:07\nAnother.",
    ],
)
def test_text_transcripts(text):
    cues = read_subtitles("a.txt", text.encode(), 20).cues
    assert [(cue.start, cue.speaker, cue.text) for cue in cues] == [(1, "Ann Lee", "One thing."), (7, "Bo", "Another.")]


@pytest.mark.parametrize("heading", ["{}", "Ann  {}"])
def test_words_under_a_heading_may_begin_with_a_time(heading):
    text = f"{heading.format('0:01')}\n10:30 suits me.\n{heading.format('0:07')}\nGood."
    cues = read_subtitles("a.txt", text.encode(), 3000).cues
    assert [(cue.start, cue.text) for cue in cues] == [(1, "10:30 suits me."), (7, "Good.")]


def test_minutes_may_count_past_ninety_nine():
    assert starts(read_subtitles("a.txt", b"[99:58] One.\n[100:03] Two.", 7000)) == [5998, 6003]


def test_the_time_of_day_counts_from_the_recordings_start_or_else_from_the_first_line():
    captions = b"[Ann] 15:33:30\nOne.\n\n[Bo] 15:33:36\nTwo.\n"
    assert starts(read_subtitles("a.txt", captions, 20, VideoClock(past_the_hour=207))) == [3, 9]
    assert starts(read_subtitles("a.txt", captions, 20)) == [0, 6]


def test_telemetry_is_an_aside_with_one_reading_a_second_and_no_speaker():
    frames = (
        f"00:00:{n / 10:06.3f} --> 00:00:{n / 10 + 0.1:06.3f}\nFrame: {n}, iso 100, 4.{n}m\n\n" for n in range(30)
    )
    cues = read_subtitles("DJI_0001.SRT", "".join(frames).encode(), 20).cues
    assert [(cue.start, cue.source, cue.speaker) for cue in cues] == [(second, "aside", "") for second in range(3)]


async def test_a_track_with_the_speech_wins_over_telemetry(service, tmp_path):
    (readings := tmp_path / "a.srt").write_bytes(b"1\n" + srt("00:00:01", "00:00:02", text="ISO 100, 4.1 m, 3 m/s"))
    (words := tmp_path / "b.srt").write_bytes(b"1\n" + srt("00:00:01", text="Hello"))
    path = remux(make_video(tmp_path / "v.mp4", 4), tmp_path / "a.mkv", [("eng", readings), ("eng", words)])
    assert [cue.text for cue in (await service.subtitles((await service.link(path)).id, "")).cues] == ["Hello"]
