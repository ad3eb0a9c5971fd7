"""What is wrong with a question set, found before any model is loaded."""

import os
from collections import Counter
from dataclasses import dataclass, replace

from videoevolve.core.errors import InputError
from videoevolve.evaluation.formats import OWN
from videoevolve.evaluation.items import Item, QuestionSet


@dataclass(frozen=True, slots=True)
class Preflight:
    """`questions` includes the faulty rows, and `ready` are those that can be asked."""

    benchmark: str
    questions: int
    ready: int
    videos: int
    open_ended: int
    without_subtitles: int
    faults: tuple[str, ...]
    missing: tuple[str, ...]

    def refuse_if_hopeless(self) -> None:
        """Stops the run for faults in a user's own file, which they can mend. A publisher's only count as unscored."""
        if self.faults and (self.benchmark == OWN or len(self.faults) == self.questions):
            more = f" (and {len(self.faults) - 1} more)" if len(self.faults) > 1 else ""
            raise InputError(self.faults[0] + more)
        if not self.questions:
            raise InputError("there is no question to score")
        if not self.ready:
            raise InputError(f"no question has its files; name the videos' folder with --videos ({self.missing[0]})")


def long_subset(questions: QuestionSet) -> QuestionSet:
    if not any(item.length == "long" for item in questions.items):
        raise InputError("no question is in a long subset; Video-MME and LongVideoBench have one")
    return replace(
        questions,
        items=tuple(item for item in questions.items if item.length == "long"),
        faults=tuple(fault for fault in questions.faults if fault.length == "long"),
    )


def missing_file(item: Item, subtitles: bool) -> str | None:
    if not os.path.isfile(item.video):
        return f"missing video {item.video}"
    if subtitles and item.subtitles and not os.path.isfile(item.subtitles):
        return f"missing subtitles {item.subtitles}"
    return None


def preflight(questions: QuestionSet, subtitles: bool) -> Preflight:
    missing = Counter(problem for item in questions.items if (problem := missing_file(item, subtitles)))
    return Preflight(
        questions.benchmark,
        questions=len(questions.items) + len(questions.faults),
        ready=len(questions.items) - missing.total(),
        videos=len({item.video for item in questions.items}),
        open_ended=questions.open_ended,
        without_subtitles=len({item.video for item in questions.items if not item.subtitles}),
        faults=tuple(fault.message for fault in questions.faults),
        missing=tuple(f"{problem} ({count} question{'s' * (count > 1)})" for problem, count in missing.items()),
    )
