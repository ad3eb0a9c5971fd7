"""Puts the cues of a file on the player's clock, where the file counts from another time than the video's start."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from videoevolve.core.media import Cue
from videoevolve.services.frames.container import open_media, picture_stream

HOUR = 3600
TIME_ZONE_STEP = 900
"""Time zones differ by multiples of this many seconds."""
TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)[:;.](\d+)")
START_IN_NAME = re.compile(r"GMT\d{8}-\d\d(\d\d)(\d\d)|\d{4}-\d\d-\d\d \d\d[.-](\d\d)[.-](\d\d)")
"""The time of day at which a recording began, as Zoom and OBS write it in the name of a file or folder."""
FITTING_SHARE = 0.9
"""An origin fits if it puts this share of the cues inside the video."""
LEADER_SECONDS = 120
"""How long before a video's first frame its timeline may have a cue, such as a slate's."""


@dataclass(frozen=True, slots=True)
class VideoClock:
    """What a video says about the times in its subtitles. Each is None where it does not say."""

    frame_rate: float | None = None
    timecode: float | None = None
    """The time of its first frame on an editor's timeline."""
    past_the_hour: int | None = None
    """The seconds past the hour at which it was begun."""


def video_clock(path: Path) -> VideoClock:
    with open_media(path, headers_only=True) as container:
        picture = picture_stream(container)
        rate = float(picture.average_rate or picture.guessed_rate or 0) if picture else 0.0
        tags = [container.metadata, *(stream.metadata for stream in container.streams)]
        written = [value for each in tags for name, value in each.items() if name.lower() == "timecode"]
    timecode = past_the_hour = None
    if match := TIMECODE.fullmatch(written[0] if written else ""):
        hours, minutes, seconds, frames = map(int, match.groups())
        timecode = HOUR * hours + 60 * minutes + seconds + (frames / rate if rate else 0.0)
    if match := START_IN_NAME.search(path.name) or START_IN_NAME.search(path.parent.name):
        minutes, seconds = (int(part) for part in match.groups() if part)
        past_the_hour = 60 * minutes + seconds
    return VideoClock(rate or None, timecode, past_the_hour)


def find_origin(cues: Sequence[Cue], duration: float, clock: VideoClock, *, time_of_day: bool) -> float:
    """The time in the file at which the video starts: 0, unless the cues fit the video better from a later one.

    `time_of_day` says that the file's format may give the time of day.
    """

    def count_inside(origin: float) -> int:
        return sum(origin <= cue.start < origin + duration for cue in cues)

    # The video's own timecode counts whenever it places more cues, as for a cut that is shorter than its subtitles.
    stated = max(0.0, clock.timecode or 0.0, key=count_inside)
    if cues[0].start < stated - LEADER_SECONDS:  # they begin long before the timecode, and so do not count by it
        stated = 0.0
    origins = (stated, *_guessed_origins(cues[0].start, clock, time_of_day))
    return next((origin for origin in origins if count_inside(origin) >= FITTING_SHARE * len(cues)), stated)


def _guessed_origins(first: float, clock: VideoClock, time_of_day: bool) -> Iterator[float]:
    """Times from which a file whose first cue is at `first` may be counting, the likeliest first."""
    if time_of_day and clock.past_the_hour is not None:  # the name and the file may be in different time zones
        yield first - (first - clock.past_the_hour) % TIME_ZONE_STEP
    yield first // HOUR * HOUR  # editors' timelines start at 01:00:00, and broadcasters' at 10:00:00
    if time_of_day and first >= HOUR:
        yield first
