"""Bottleneck-aware feedback: how a cycle's groups are split between the two policies (Eq. 11, 12, 20)."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from videoevolve.core.generation import Role


@dataclass(frozen=True, slots=True)
class Pair:
    """One probe question under one seed, answered twice: from the memory only, and with revisiting the video.

    The two flags say whether each answer was right, and `frames` counts the raw frames that revisiting took.
    """

    question: str
    video: str
    capability: str
    memory_only: bool
    revisit: bool
    frames: int


def signal(pair: Pair, role: Role) -> bool:
    """Whether this question shows that the role's policy is the bottleneck (Eq. 11)."""
    rescued = not pair.memory_only and pair.revisit
    if role == "controller":
        return rescued and pair.frames > 0
    return not pair.revisit or (rescued and pair.frames == 0)


def demand(pairs: Sequence[Pair], role: Role) -> float:
    """Eq. 21: how much a role's policy needs training. It is the signal's mean over seeds, then over questions."""
    signals: dict[str, list[bool]] = {}
    for pair in pairs:
        signals.setdefault(pair.question, []).append(signal(pair, role))
    return fmean(map(fmean, signals.values()))


def next_share(
    share: float, memory: float, retrieval: float, low: float = 0.25, high: float = 0.75, step: float = 0.15
) -> float:
    """Eq. 12: the Controller's share of the next cycle. It moves at most `step` towards its share of the demand."""
    if memory + retrieval == 0:
        return share
    target = min(max(memory / (memory + retrieval), low), high)
    return min(max(target, share - step), share + step)


def group_count(share: float, role: Role, full_pass: int) -> int:
    """How many groups the role's policy trains on in a cycle (Eq. 20)."""
    return round(2 * (share if role == "controller" else 1 - share) * full_pass)
