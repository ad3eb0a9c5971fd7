"""What is stored of a live source, and what its listeners are told.

A source has one clock, which counts the seconds since its first picture. A drop-out takes up time on that clock, so a
time on it becomes a wall-clock time by adding the source's `origin`.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from videoevolve.core.codec import content_id
from videoevolve.core.media import Cue, Frame, Gap, Span, Vectors
from videoevolve.core.memory.records import Keyframe, Notes, OCRText, Recipe
from videoevolve.core.memory.versions import Embedders

ABANDONED_SECONDS = 180.0
"""A watched source's record is written more often than this. After a longer silence its process counts as dead."""


def source_id(name: str) -> str:
    """The video id of the live source with this name."""
    return content_id("live source", name)


def local_utc_offset() -> int:
    """The minutes by which this machine's clock is ahead of UTC."""
    return (datetime.now().astimezone().utcoffset() or timedelta()) // timedelta(minutes=1)


def time_zone(utc_offset: int | None) -> tzinfo | None:
    """None stands for this machine's zone. It is used wherever it fits, since it also knows when the clocks change."""
    return None if utc_offset is None or utc_offset == local_utc_offset() else timezone(timedelta(minutes=utc_offset))


def wall_time(origin: float, seconds: float, utc_offset: int | None = None) -> str:
    """A time on a source's clock in ISO 8601, by default in this machine's time zone."""
    return datetime.fromtimestamp(origin + seconds, UTC).astimezone(time_zone(utc_offset)).isoformat(timespec="seconds")


@dataclass(frozen=True, slots=True)
class Live:
    """The state of a live source. Its memory runs from `start` to the video's duration."""

    recipe: Recipe
    embedders: Embedders
    block_seconds: float
    """The length of the blocks in which its records and vectors are filed and deleted."""
    keep: float | None = None
    """How many seconds of footage are kept. None keeps everything."""
    origin: float | None = None
    """The Unix time at which its clock reads zero. None until the first segment arrives."""
    start: float = 0.0
    deleted: float = 0.0
    """The time before which everything is deleted. It follows `start` a little later, for the queries under way."""
    heard_until: float = 0.0
    """The time up to which speech has been recognised."""
    revision: int = 0
    """How many times this state has been written."""
    written: float = 0.0
    """The Unix time of the last write."""
    watching: bool = True
    """False once the source has ended. A process that was killed leaves it true."""
    behind: bool = False
    """Whether it is being sampled less, because the machine has fallen behind."""
    outages: tuple[Gap, ...] = ()
    """Drop-outs that have been reported, and that the build has not passed yet."""
    gaps: tuple[Gap, ...] = ()
    left_out: tuple[Gap, ...] = ()
    """The latest of the chunks' gaps and omissions, so that a listing need not read the chunks."""

    def is_watched(self, now: float) -> bool:
        return self.watching and now - self.written < ABANDONED_SECONDS


@dataclass(frozen=True, slots=True)
class Chunk:
    """What one step of the build adds to one Macro. Once stored it never changes."""

    macro: int
    """The Macro's place on the 30-second grid of the source's clock."""
    keyframes: tuple[Keyframe, ...] = ()
    texts: tuple[OCRText, ...] = ()
    cues: tuple[Cue, ...] = ()
    """Recognition lags behind sampling, so these may lie before the Macro."""
    language: str = ""
    notes: Notes | None = None
    gaps: tuple[Gap, ...] = ()
    left_out: tuple[Gap, ...] = ()


@dataclass(frozen=True, slots=True)
class NewFootage:
    """A span of a live source that has just been published."""

    video_id: str
    origin: float
    span: Span
    version_id: str
    """A version that holds only the last minute or so, so that working on it costs the same at any age."""
    frames: tuple[Frame, ...]
    vectors: dict[str, Vectors]
    """The vector of each frame that is not a repeat, by the frame's id. Empty where there is no image model."""
    texts: tuple[OCRText, ...]
    cues: tuple[Cue, ...]
    """The newly recognised speech, which may lie before the span."""
    gaps: tuple[Gap, ...]
