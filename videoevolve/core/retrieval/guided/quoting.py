"""Evidence as words, for a reader model and for people."""

from collections.abc import Iterable, Sequence

from videoevolve.core.clock import timestamp
from videoevolve.core.generation import Part
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.matching import is_said, is_written
from videoevolve.core.retrieval.vocabulary import words

READER_CHARS = 1200
"""A small model reads a few short records well, and many badly."""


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


def quote(hit: Hit) -> str:
    """Words from the video go in quotation marks; a model's description does not."""
    return f"“{flat(hit)}”" if is_said(hit) or is_written(hit) else flat(hit).rstrip(".")


def listing(hits: Iterable[Hit]) -> str:
    return "; ".join(f"{quote(hit)} ({timestamp(hit.start)})" for hit in hits)
