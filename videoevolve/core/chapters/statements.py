"""What chapters are made from: the sentences that are spoken and, where nobody speaks, what is seen."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from videoevolve.core.media import Cue
from videoevolve.core.memory.passages import sentences
from videoevolve.core.memory.records import Macro, OCRText

SILENCE_SECONDS = 8.0
"""What is seen counts where nothing is said for this long on either side of it."""
FULL_SENTENCE_CHARS = 80
SCENE_SECONDS = 8.0
"""A sentence of this many characters, or a scene of this many seconds, has a weight of one."""


@dataclass(frozen=True, slots=True)
class Statement:
    """One unit by which chapters are found: a spoken sentence or, where nothing is said, something seen."""

    start: float
    end: float
    text: str
    spoken: bool = True
    speaker: str = ""

    @property
    def weight(self) -> float:
        """How much it says about the topic. "Okay." says little, and so does a scene that flashes by."""
        if self.spoken:
            return min(1.0, len(self.text) / FULL_SENTENCE_CHARS)
        return min(3.0, max(0.5, (self.end - self.start) / SCENE_SECONDS))


def statements(cues: Sequence[Cue], macros: Sequence[Macro]) -> list[Statement]:
    """A recording's statements in order of time. What runs beside the speech, such as a chat, is left out."""
    spoken = sentences(sorted((cue for cue in cues if cue.source != "aside"), key=lambda cue: cue.start))
    said = [Statement(each.start, each.end, each.text, speaker=each.speaker) for each in spoken]
    starts = [sentence.start for sentence in said]
    ends = list(accumulate((sentence.end for sentence in said), max))

    def is_in_silence(seen: Statement) -> bool:
        middle = (seen.start + seen.end) / 2
        begun = bisect_left(starts, middle + SILENCE_SECONDS)
        return begun == 0 or ends[begun - 1] < middle - SILENCE_SECONDS

    return sorted([*said, *filter(is_in_silence, _seen(macros))], key=lambda statement: statement.start)


def headings(macros: Sequence[Macro]) -> list[Statement]:
    """The titles of slides and title cards. One that stays on screen from Macro to Macro comes once."""
    found: list[Statement] = []
    for text in (text for macro in macros for text in macro.notes.texts if _is_heading(text)):
        heading = Statement(text.start, text.end, text.text.strip().splitlines()[0], spoken=False)
        if found and found[-1].text == heading.text and heading.start - found[-1].end < SILENCE_SECONDS:
            found[-1] = replace(found[-1], end=heading.end)
        else:
            found.append(heading)
    return found


def _is_heading(text: OCRText) -> bool:
    return text.type == "title" and bool(text.text.strip())


def _seen(macros: Sequence[Macro]) -> Iterator[Statement]:
    for macro in macros:
        for event in macro.notes.events:
            if event.type not in ("change", "speech"):
                yield Statement(event.start, event.end, event.description, spoken=False)
        for text in macro.notes.texts:
            if _is_heading(text) or (not macro.notes.events and text.end - text.start >= SCENE_SECONDS / 2):
                yield Statement(text.start, text.end, text.text.strip(), spoken=False)
