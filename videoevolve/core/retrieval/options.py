"""The retrieval policy's settings. The budgets are the paper's (A.2)."""

from dataclasses import dataclass
from typing import Literal

from videoevolve.core.retrieval.evidence import Tool


@dataclass(frozen=True, slots=True)
class RetrievalOptions:
    """Which policy answers, and within what budgets. The fields from `tools` on shape the agent only."""

    policy: Literal["guided", "agent"] = "guided"
    slots: int = 12
    """The most steps that one question may take before the final decision."""
    frames_per_question: int = 64
    frames_per_call: int = 16
    tools: tuple[Tool, ...] = ()
    """The tools that the agent may call. Empty means all of them."""
    terse: bool = False
    """A short format for small models that are trained on it.

    It has no instructions, outline, reasoning or optional arguments, and shows `terse_hits` hits for each call.
    """
    terse_hits: int = 4
    abstain_early: bool = False
    """Whether the agent may abstain at any step. In the paper it may only at the final decision."""
    extended_tools: bool = False
    """Whether the agent has the tools beyond the paper's seven, and is told a search's scores and absent words."""

    def __post_init__(self) -> None:
        if min(self.slots, self.frames_per_question) < 0 or min(self.frames_per_call, self.terse_hits) < 1:
            raise ValueError("slots and frames_per_question start at 0, frames_per_call and terse_hits at 1")
