"""A question with its gold answer, whichever file it came from."""

from dataclasses import dataclass
from pathlib import Path

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import Question


@dataclass(frozen=True, slots=True)
class Group:
    """Video-MME-v2 scores a video's four questions together. `structure` is empty for a relevance group."""

    name: str
    position: int
    structure: str


@dataclass(frozen=True, slots=True)
class Item:
    """Only `question` ever reaches a model. `video` and `subtitles` are where the files are, or should be.

    `answers` has more than one letter where the right option is listed twice.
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
    group: Group | None = None

    def is_correct(self, option: str | None) -> bool:
        return option in self.answers


@dataclass(frozen=True, slots=True)
class Fault:
    """A row that cannot be asked or scored. Its labels keep it in the denominators that it belongs to."""

    message: str
    capabilities: tuple[str, ...] = ()
    length: str = ""


@dataclass(frozen=True, slots=True)
class QuestionSet:
    """`open_ended` counts the rows without options, which the protocol leaves out."""

    benchmark: str
    items: tuple[Item, ...]
    faults: tuple[Fault, ...] = ()
    open_ended: int = 0
