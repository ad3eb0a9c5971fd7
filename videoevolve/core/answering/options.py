"""The settings of answering, and the fitted numbers that turn a check's scores into a confidence."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Fit:
    """A logistic model of whether one method's answers are right. It holds only for the `models` that it names."""

    method: str
    models: tuple[str, ...]
    weights: dict[str, float]
    """The weight of each score, by its name. `bias` is the intercept."""
    examples: int


@dataclass(frozen=True, slots=True)
class AnsweringOptions:
    min_confidence: float = 0.4
    """An answer that is less likely than this to be right is withheld."""
    verify_agent: bool = True
    """Whether the agent's answers are checked. An unchecked one is always given."""
    reader: Literal["local", "model"] = "local"
    """Who reads passages for the guided policy: the small reader, or the retrieval model."""
    fits: tuple[Fit, ...] = field(default=(), repr=False)
    """The user's own fits. They come before those that ship with the package."""


UNCHECKED = AnsweringOptions(min_confidence=0.0, verify_agent=False)
"""Options that withhold no answer. Training uses them, since the reward judges an answer and a guess costs nothing."""
