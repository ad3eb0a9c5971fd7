"""What the recorder of a live source produces."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class RecordedSegment:
    """A few seconds of a source, as a whole Matroska file that starts on a keyframe."""

    data: bytes
    started_at: float
    """Unix time. It equals the end of the segment before unless footage was lost, and is never earlier."""
    duration: float
    position: str
    """Where the recorder stands after this segment. Given it back, a recorder repeats nothing."""
    gap_reason: str = ""
    """Why footage is missing before this segment, if any is."""


@dataclass(frozen=True, slots=True)
class RecorderNotice:
    """One sentence on a change in the source. It never holds more of an address than its host."""

    message: str
    connected: bool = True


class Recording(Protocol):
    def events(self) -> AsyncIterator[RecordedSegment | RecorderNotice]:
        """Ends when the source does. Raises InputError for a source that can never be read."""

    def stop(self) -> None:
        """Makes `events` end soon, after the open segment."""
