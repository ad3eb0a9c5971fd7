"""Notes on a video, as they are stored and as callers get them."""

from dataclasses import dataclass

from videoevolve.core.memory.kinds import Source


@dataclass(frozen=True, slots=True)
class KeyPoint:
    """One plain sentence, with the time and the documents that it rests on.

    A `quoted` point is the memory's own wording. Any other was written by the notes model and passed the check.
    """

    text: str
    start: float
    end: float
    document_ids: tuple[str, ...]
    source: Source
    quoted: bool = False


@dataclass(frozen=True, slots=True)
class ChapterNotes:
    """`left_out` counts the scenes and screen texts that a chapter without narration holds beyond its points."""

    start: float
    end: float
    title: str
    points: tuple[KeyPoint, ...]
    left_out: int = 0


@dataclass(frozen=True, slots=True)
class VideoNotes:
    """`notices` say why the notes are poorer than they could be, such as a model that could not be reached."""

    video_id: str
    version_id: str
    chapters: tuple[ChapterNotes, ...]
    notices: tuple[str, ...] = ()
