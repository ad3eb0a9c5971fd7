"""Augmentation's settings. The budgets are the paper's (A.1.2)."""

from dataclasses import dataclass

from videoevolve.core.memory.delta import Strategy


@dataclass(frozen=True, slots=True)
class AugmentOptions:
    strategy: Strategy = "none"
    frame_budget: int | None = None
    """The most frames that augmentation may use. Without it, Eq. 15 sets that by the video's length."""
    token_budget: int = 4096
    """The most tokens that a Delta's records may have in all: b_T."""
    step_tokens: int = 256
    """The most tokens that one look may add."""
    terse: bool = False
    """Use prompts without instructions and replies of a few words, for a small model trained on those."""

    def __post_init__(self) -> None:
        if min(self.frame_budget or 0, self.token_budget) < 0 or self.step_tokens < 1:
            raise ValueError("frame_budget and token_budget must be at least 0, and step_tokens at least 1")

    def frames_for(self, duration: float) -> int:
        """The frame budget for a video of this many seconds: b_F(T) of Eq. 15."""
        if self.frame_budget is not None:
            return self.frame_budget
        for longest, frames in ((300, 32), (900, 64), (1800, 96)):
            if duration <= longest:
                return frames
        return 128
