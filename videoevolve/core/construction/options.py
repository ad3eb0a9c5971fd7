"""Augmentation's settings. The budgets are the paper's (A.1.2)."""

from dataclasses import dataclass

from videoevolve.core.memory.delta import Strategy


@dataclass(frozen=True, slots=True)
class AugmentOptions:
    strategy: Strategy = "none"
    frame_budget: int | None = None
    """In place of Eq. 15."""
    token_budget: int = 4096
    step_tokens: int = 256
