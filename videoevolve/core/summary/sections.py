"""A chapter's speech in sections that a small model reads at once, and the passages within them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.chapters.statements import Statement
from videoevolve.core.media import Cue
from videoevolve.core.memory.passages import dialogue

SECTION_BYTES = 4000
"""The most speech in one prompt: about four minutes of English, or a thousand tokens."""
PASSAGE_SENTENCES = (1, 2, 4, 7)
"""The lengths of the passages against which a key point is checked."""
PASSAGE_BYTES = 1000


@dataclass(frozen=True, slots=True)
class Speech:
    """Consecutive sentences."""

    sentences: tuple[Statement, ...]

    @property
    def start(self) -> float:
        return self.sentences[0].start

    @property
    def end(self) -> float:
        return max(sentence.end for sentence in self.sentences)

    @property
    def text(self) -> str:
        """The words, with the speaker's name at the start of each turn."""
        return dialogue(Cue(each.start, each.end, each.text, each.speaker) for each in self.sentences)


def sections(sentences: Sequence[Statement]) -> list[Speech]:
    """The sentences in as few sections as will hold them, of about equal size."""
    sizes = [len(sentence.text.encode()) + 1 for sentence in sentences]
    total = sum(sizes)
    count = math.ceil(total / SECTION_BYTES)
    parts: list[list[Statement]] = [[] for _ in range(count)]
    reached = 0
    for sentence, size in zip(sentences, sizes, strict=True):
        parts[reached * count // total].append(sentence)
        reached += size
    return [Speech(tuple(part)) for part in parts if part]


def passages_around(section: Speech, place: int) -> list[Speech]:
    """Passages that hold the sentence at `place`, from that sentence alone to the longest."""
    found = []
    for length in PASSAGE_SENTENCES:
        for before in sorted({(length - 1) // 2, length // 2}):
            first = max(0, place - before)
            found.append(Speech(section.sentences[first : first + length]))
    return [each for each in dict.fromkeys(found) if len(each.text.encode()) <= PASSAGE_BYTES]
