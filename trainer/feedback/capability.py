"""Capability-aware feedback: how often each capability is drawn (Eq. 13, 14, 21 to 23)."""

from collections.abc import Mapping, Sequence

from videoevolve.core.generation import Role
from videoevolve.trainer.feedback.bottleneck import Pair, demand

ByCapability = dict[str, float]


def smoothed(
    estimates: Mapping[str, float], pairs: Sequence[Pair], role: Role, alpha: float = 0.5, support: int = 10
) -> ByCapability:
    """Eq. 13: each capability's demand, as a moving average over cycles.

    A capability's estimate is set or moved only by a probe that has at least `support` videos for it.
    """
    updated = dict(estimates)
    for capability in sorted({pair.capability for pair in pairs}):
        own = [pair for pair in pairs if pair.capability == capability]
        if len({pair.video for pair in own}) >= support:
            latest = demand(own, role)
            updated[capability] = alpha * estimates.get(capability, latest) + (1 - alpha) * latest
    return updated


def target_weights(estimates: Mapping[str, float], capabilities: Sequence[str], rho: float = 0.3) -> ByCapability:
    """Eq. 14: weights in proportion to demand, with a share `rho` spread evenly. Uniform if there is no demand."""
    count, total = len(capabilities), sum(estimates.get(capability, 0.0) for capability in capabilities)
    if total == 0:
        return dict.fromkeys(capabilities, 1 / count)
    return {capability: rho / count + (1 - rho) * estimates.get(capability, 0.0) / total for capability in capabilities}


def projected(
    target: Mapping[str, float], weights: Mapping[str, float], rho: float = 0.3, fall: float = 0.5, rise: float = 2.0
) -> ByCapability:
    """Eq. 22, 23: the distribution nearest to `target` within the coverage and rate bounds around `weights`."""
    low = {capability: max(rho / len(weights), fall * weight) for capability, weight in weights.items()}
    high = {capability: max(low[capability], rise * weight) for capability, weight in weights.items()}

    def shifted(offset: float) -> ByCapability:
        return {name: min(max(target[name] + offset, low[name]), high[name]) for name in weights}

    # Bisect for the offset at which the clipped weights add up to 1.
    below, above = -1.0, 1.0
    for _ in range(64):
        middle = (below + above) / 2
        below, above = (middle, above) if sum(shifted(middle).values()) < 1 else (below, middle)
    return shifted(above)
