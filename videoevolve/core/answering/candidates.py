"""A possible answer with its evidence, and the arithmetic on chances that the methods share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from videoevolve.core.retrieval.evidence import Hit

LIKELY = 0.5
"""The chance from which one interpretation of the question is trusted in full."""
LONGEST_ODDS = 8.0
"""Log-odds are kept within this, so that one model's certainty cannot outweigh all the other scores."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A proposed answer. `method` names how it was found, and so which weights turn its `scores` into a confidence."""

    method: str
    text: str
    evidence: Sequence[Hit]
    """What it would cite, best first."""
    scores: dict[str, float] = field(default_factory=dict)
    short: str = ""
    """The answer in a word or two, by which it is matched to an option."""
    option: int | None = None
    examined: float | None = None
    trust: float = 1.0
    """How far the question asks for this kind of answer, from 0 to 1. It multiplies the confidence."""


def trust(chance: float) -> float:
    """How far to trust a reading of the question that has this chance of being the right one."""
    return min(1.0, max(0.0, chance) / LIKELY)


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-9), 1 - 1e-9)
    return min(max(math.log(chance / (1 - chance)), -LONGEST_ODDS), LONGEST_ODDS)


def sigmoid(odds: float) -> float:
    return 0.5 * (1 + math.tanh(odds / 2))


def softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores)
    weights = [math.exp(score - top) for score in scores]
    return [weight / sum(weights) for weight in weights]


def best_place(scores: Sequence[float]) -> int:
    """The index of the highest score."""
    return max(range(len(scores)), key=scores.__getitem__)
