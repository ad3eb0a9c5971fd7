"""A video's pictures, sound and words. All times are seconds on the player's clock."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""One unit-length row for each input."""

SAMPLE_RATE = 16_000


@dataclass(frozen=True, slots=True)
class Span:
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Gap:
    """A range that could not be read or written."""

    start: float
    end: float
    reason: str


def join_gaps(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """The gaps in order of time. Those that touch and have the same reason are joined."""
    joined: list[Gap] = []
    for gap in sorted(gaps, key=lambda gap: (gap.reason, gap.start)):
        if joined and joined[-1].reason == gap.reason and gap.start <= joined[-1].end:
            joined[-1] = replace(joined[-1], end=max(gap.end, joined[-1].end))
        else:
            joined.append(gap)
    return tuple(sorted(joined, key=lambda gap: gap.start))


@dataclass(frozen=True, slots=True)
class Media:
    """What a file holds. The id comes from its bytes; the size is the displayed one, 0 for sound only."""

    id: str
    duration: float
    width: int
    height: int
    has_sound: bool
    mime: str
    size: int
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True, slots=True)
class Segment:
    """A sealed piece of a source. Its bytes never change and give it its id; its times are on the source's clock."""

    id: str
    start: float
    end: float
    position: str = ""
    """The recorder's own note of where in a live source the segment ends, from which it goes on after a restart."""


def file_segments(media: Media) -> tuple[Segment, ...]:
    """A finished file is a source with one segment, which has the file's id."""
    return (Segment(media.id, 0.0, media.duration),)


@dataclass(frozen=True, slots=True)
class Sampling:
    """One frame for each `interval`-second cell: the first shown in it (`exact`), or the cheapest to decode."""

    interval: float = 2.0
    long_edge: int = 896
    mode: Literal["cheapest", "exact"] = "cheapest"
    skip_repeats: bool = True


@dataclass(frozen=True, slots=True)
class Frame:
    """A picture as a player shows it. The id is the same whenever the time and size are."""

    id: str
    time: float
    width: int
    height: int
    jpeg: bytes
    repeat: bool = False
    """Shows nothing that the window's last frame without this mark did not, so models need not see it."""
    ticks: bool = False
    """A repeat in which a small, ever-changing patch, such as a clock or a gauge, has changed. OCR still reads it."""


@dataclass(frozen=True, slots=True)
class Window:
    """The samples of one Macro's interval. Its first frame is never a repeat."""

    start: float
    end: float
    frames: tuple[Frame, ...]
    gaps: tuple[Gap, ...] = ()
    interval: float = 0.0
    """The length of the cell from which each frame was taken, or 0 where that is not known."""


@dataclass(frozen=True, slots=True)
class FileChapter:
    """A chapter that the file itself lists. It lasts until the next, and its title may be empty."""

    start: float
    title: str


@dataclass(frozen=True, slots=True)
class Sound:
    """A stretch of mono 16-bit little-endian samples at `SAMPLE_RATE`."""

    start: float
    end: float
    pcm: bytes


@dataclass(frozen=True, slots=True)
class SoundTrack:
    """One of a file's sound tracks, which are numbered from 1."""

    number: int
    title: str = ""
    left_out: str = ""
    """Why it is not to be heard, such as that it is a dub in another language. Empty for a track that is."""


@dataclass(frozen=True, slots=True)
class Word:
    """One spoken word and when it is said."""

    start: float
    end: float
    text: str


CueSource = Literal["subtitle", "speech", "aside"]
"""Where a cue came from. An `aside` runs beside what is said: a forced subtitle, a chat message or telemetry."""

TranscriptSource = Literal["none", "subtitle", "speech", "mixed", "edited", "ignored"]
"""`mixed` has cues of several sources. `edited` is the user's own, and is taken as it is.

`ignored` has no cues. It takes the place of a video's subtitles where the user asked for speech recognition alone.
"""


@dataclass(frozen=True, slots=True)
class Cue:
    """One subtitle, or one phrase of speech. `speaker` and `words` are empty where they are not known."""

    start: float
    end: float
    text: str
    speaker: str = ""
    words: tuple[Word, ...] = ()
    source: CueSource | None = None
    """None where it is the source of the whole transcript."""


@dataclass(frozen=True, slots=True)
class Transcript:
    cues: tuple[Cue, ...] = ()
    source: TranscriptSource = "none"
    language: str = ""
    notices: tuple[str, ...] = ()
    """Plain sentences on what was used and what was left out. Trying again would not change them."""
    gaps: tuple[Gap, ...] = ()
    """Ranges with speech that nothing transcribed."""
