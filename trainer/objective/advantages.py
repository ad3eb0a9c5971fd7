"""Quality-first, group-relative advantages (Eq. 8, 9, 18) and the alternatives of Table 6b."""

from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Literal

from videoevolve.core.ports.rollouts import Trajectory

EPSILON = 1e-8

Variant = Literal["quality_first", "quality_minus_cost", "accuracy_only"]


def normalised(rewards: Sequence[float]) -> list[float]:
    """Rewards normalised within their group, by the population's standard deviation (Eq. 18)."""
    mean, deviation = fmean(rewards), pstdev(rewards)
    return [(reward - mean) / (deviation + EPSILON) if deviation > EPSILON else 0.0 for reward in rewards]


def tie_breaks(group: Sequence[Trajectory], beta: float) -> list[float]:
    """Eq. 9: among eligible trajectories of equal reward, the cheaper ones gain."""

    def saving(own: Trajectory) -> float:
        # Differences are averaged, not costs, so that equal costs give exactly zero.
        return fmean(
            peer.cost - own.cost for peer in group if peer.eligible and abs(peer.reward - own.reward) <= EPSILON
        )

    return [beta * saving(trajectory) if trajectory.eligible else 0.0 for trajectory in group]


def advantages(group: Sequence[Trajectory], beta: float = 0.05, variant: Variant = "quality_first") -> list[float]:
    """Each trajectory's advantage. A group in which all are zero teaches nothing and is skipped."""
    if variant == "accuracy_only":
        return normalised([trajectory.accuracy for trajectory in group])
    if variant == "quality_minus_cost":
        return normalised([trajectory.reward - beta * trajectory.cost for trajectory in group])
    quality = normalised([trajectory.reward for trajectory in group])
    return [task + efficiency for task, efficiency in zip(quality, tie_breaks(group, beta), strict=True)]
