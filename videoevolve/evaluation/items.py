"""A question with its gold answer, whichever file it came from."""

from dataclasses import dataclass
from pathlib import Path

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import Question


@dataclass(frozen=True, slots=True)
class QuestionGroup:
    """Video-MME-v2 scores a video's four questions together. `structure` is empty for a relevance group."""

    name: str
    position: int
    structure: str


@dataclass(frozen=True, slots=True)
class Item:
    """One question of a question file, with its answer key. Only `question` ever reaches a model.

    `video` and `subtitles` are where the files are, or should be.

    `answers` are the right letters: more than one where the right option is listed twice, and none for an open
    question. An open question has `short_answers`, or is not `answerable`, or has only its `evidence`.
    """

    id: str
    video: Path
    question: Question
    answers: tuple[str, ...]
    capabilities: tuple[str, ...] = ()
    subtitles: Path | None = None
    subtitle_offset: float = 0.0
    evidence: Span | None = None
    length: str = ""
    """The publisher's duration class; `long` for the long subsets."""
    group: QuestionGroup | None = None
    short_answers: tuple[str, ...] = ()
    answerable: bool = True


@dataclass(frozen=True, slots=True)
class Fault:
    """A row that cannot be asked or scored. Its labels keep it in the denominators that it belongs to."""

    message: str
    capabilities: tuple[str, ...] = ()
    length: str = ""


@dataclass(frozen=True, slots=True)
class QuestionSet:
    """`open_ended` counts a benchmark's rows without options, which its protocol leaves out."""

    benchmark: str
    items: tuple[Item, ...]
    faults: tuple[Fault, ...] = ()
    open_ended: int = 0
