"""Cutting passages down: the context that a reader is shown, and the few sentences that an answer quotes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from videoevolve.core.answering.context import Context
from videoevolve.core.answering.ranking import Passage
from videoevolve.core.media import Cue
from videoevolve.core.memory.passages import dialogue, join_text
from videoevolve.core.retrieval.evidence import Hit

QUOTED_CHARS = 280
"""A quotation takes in neighbouring sentences up to this length."""
NEIGHBOUR_GAP = 10.0
"""Sentences that are further apart than this many seconds are not quoted together."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A key sentence with its neighbours, from one passage."""

    passage: Passage
    key: Cue
    sentences: tuple[Cue, ...]

    @property
    def text(self) -> str:
        return dialogue(self.sentences)

    @property
    def quotation(self) -> str:
        turns = groupby(self.sentences, lambda sentence: sentence.speaker)
        quoted = [(speaker, join_text([sentence.text for sentence in turn])) for speaker, turn in turns]
        return " ".join(f"{speaker}: “{words}”" if speaker else f"“{words}”" for speaker, words in quoted)

    @property
    def hits(self) -> list[Hit]:
        """The passage's hit narrowed to each speaker's turn in these sentences, the key sentence's turn first."""
        if not self.passage.hit.sentences:
            return [self.passage.hit]
        turns = [tuple(turn) for _, turn in groupby(self.sentences, lambda sentence: sentence.speaker)]
        return [
            replace(
                self.passage.hit, start=turn[0].start, end=turn[-1].end, text=dialogue(turn), speaker=turn[0].speaker
            )
            for turn in sorted(turns, key=lambda turn: self.key not in turn)
        ]


def reading_context(passages: Sequence[Passage], chars: int) -> tuple[str, list[Passage]]:
    """The best passages that fit, in order of time and with each sentence once; and those passages, best first."""
    kept: dict[Cue, None] = {}
    used: list[Passage] = []
    for passage in passages:
        more = kept | dict.fromkeys(passage.sentences)
        if used and sum(len(sentence.text) + 1 for sentence in more) > chars:
            break
        kept = more
        used.append(passage)
    return dialogue(sorted(kept, key=lambda sentence: sentence.start)), used


def excerpt_around(passage: Passage, key: Cue, nearby: Sequence[Passage] = (), chars: int = QUOTED_CHARS) -> Excerpt:
    """The key sentence, then what follows it, then what precedes it, as far as there is room.

    It runs on into those of the `nearby` passages that overlap this one.
    """
    hit = passage.hit
    overlapping = [each for each in nearby if each.hit.sentences and set(each.sentences) & set(hit.sentences)]
    said = sorted({one for each in (passage, *overlapping) for one in each.sentences}, key=lambda one: one.start)
    first = last = said.index(key)

    def fits(start: int, end: int) -> bool:
        if start < 0 or end >= len(said):
            return False
        run = said[start : end + 1]
        is_close = all(later.start - earlier.end <= NEIGHBOUR_GAP for earlier, later in pairwise(run))
        return is_close and len(dialogue(run)) <= chars

    while fits(first, last + 1) or fits(first - 1, last):
        # At most two sentences after the key for each one before it.
        wants_earlier = last - said.index(key) > 2 * (said.index(key) - first)
        if fits(first - 1, last) and (wants_earlier or not fits(first, last + 1)):
            first -= 1
        else:
            last += 1
    return Excerpt(passage, key, tuple(said[first : last + 1]))


async def key_sentence(
    context: Context, question: str, passage: Passage, speakers: frozenset[str] = frozenset()
) -> tuple[Cue, float]:
    """The sentence of a passage that answers best, and its relevance. One of the `speakers`' comes first."""
    said = [sentence for sentence in passage.sentences if sentence.speaker in speakers] or passage.sentences
    if len(passage.sentences) == 1:
        return said[0], passage.relevance
    scores = await context.models.rerank(question, tuple(dialogue([sentence]) for sentence in said))
    return max(zip(said, scores, strict=True), key=lambda scored: scored[1])
