"""Evidence as words, for a reader model and for people."""

import re
from collections.abc import Iterable, Sequence, Set

from videoevolve.core.clock import timestamp
from videoevolve.core.generation import Part
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.matching import is_said, is_written
from videoevolve.core.retrieval.guided.places import HEADING_CHARS
from videoevolve.core.retrieval.vocabulary import stems, words

READER_CHARS = 1200
"""A small model reads a few short records well, and many badly."""
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
AFTERTHOUGHT = re.compile(r", (?:possibly|suggesting|creating|highlighting|surrounded by|with|which|(\w+), \1)\b")


def flat(hit: Hit) -> str:
    return " ".join(hit.text.split())


def distinct(hits: Iterable[Hit]) -> list[Hit]:
    """The first hit with each wording."""
    kept: dict[str, Hit] = {}
    for hit in hits:
        kept.setdefault("".join(words(hit.text)), hit)
    return [hit for wording, hit in kept.items() if wording]


def excerpt(hits: Sequence[Hit]) -> tuple[Part, list[Hit]]:
    """As many of the first hits as the reader takes, in time order. They have no times, which it would copy."""
    kept, room = [], READER_CHARS
    for hit in distinct(hits):
        if (room := room - len(hit.text)) < 0:
            break
        kept.append(hit)
    kept.sort(key=lambda hit: hit.start)
    return Part("\n".join(f"On screen: {flat(hit)}" if is_written(hit) else flat(hit) for hit in kept)), kept


def quote(hit: Hit, wanted: Set[str] = frozenset()) -> str:
    """Words from the video go in quotation marks, cut to the sentence or line with the most wanted stems.

    A description goes without them, and without its later clauses, where a small model's inventions mostly are.
    """
    if not (is_said(hit) or is_written(hit)):
        return AFTERTHOUGHT.split(flat(hit))[0].rstrip(".")
    pieces = SENTENCE_END.split(flat(hit)) if is_said(hit) else hit.text.strip().splitlines()
    counts = [len(wanted & stems(piece)) for piece in pieces]
    if max(counts) and (is_said(hit) or len(hit.text) > HEADING_CHARS):
        best = counts.index(max(counts))
        # A line that only repeats the question is the heading of the answer.
        heading = len(stems(pieces[best]) - wanted) < 1 + is_said(hit)
        pieces = pieces[best : best + 1 + heading * (1 + is_written(hit))]
    return f"“{' '.join(' '.join(pieces).split())}”"


def listing(hits: Iterable[Hit], wanted: Set[str] = frozenset()) -> str:
    return "; ".join(f"{quote(hit, wanted)} ({timestamp(hit.start)})" for hit in hits)
