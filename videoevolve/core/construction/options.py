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
    terse: bool = False
    """Prompts without instructions and actions of a few words, for a small Controller that was trained on them."""

    def __post_init__(self) -> None:
        if min(self.frame_budget or 0, self.token_budget) < 0 or self.step_tokens < 1:
            raise ValueError("frame_budget and token_budget must be at least 0, and step_tokens at least 1")

    def frames_for(self, duration: float) -> int:
        """Eq. 15: b_F(T)."""
        if self.frame_budget is not None:
            return self.frame_budget
        return 32 if duration <= 300 else 64 if duration <= 900 else 96 if duration <= 1800 else 128
