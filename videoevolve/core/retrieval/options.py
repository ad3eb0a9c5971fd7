"""The retrieval policy's settings. The budgets are the paper's (A.2)."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class RetrievalOptions:
    policy: Literal["guided", "agent"] = "guided"
    slots: int = 12
    frames_per_question: int = 64
    frames_per_call: int = 16
