"""The episode-balanced clipped loss with KL (Eq. 10, 19)."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class LossInputs:
    """One entry for each output token.

    A token's weight is 1 / (its trajectory's output tokens × the step's trajectories). That makes Eq. 19 a plain
    sum, which may be split over rows, micro-batches and workers in any way.
    """

    logprobs: Tensor
    sampler_logprobs: Tensor
    reference_logprobs: Tensor
    advantages: Tensor
    weights: Tensor


def policy_loss(inputs: LossInputs, clip: float = 0.2, kl_coefficient: float = 0.02) -> tuple[Tensor, dict[str, float]]:
    """The loss, and metrics for logging. Both are weighted sums, so those of several micro-batches add up."""
    drift = inputs.logprobs - inputs.sampler_logprobs
    ratio = drift.exp()
    plain, clipped = ratio * inputs.advantages, ratio.clamp(1 - clip, 1 + clip) * inputs.advantages
    # The k3 estimator grows exponentially on a token that the policy has all but dropped, so it is bounded.
    gap = (inputs.reference_logprobs - inputs.logprobs).clamp(-20, 20)
    kl = (gap.exp() - gap - 1).clamp(max=10)
    loss = (inputs.weights * (kl_coefficient * kl - torch.minimum(plain, clipped))).sum()
    tracked = {"kl": kl, "clipped": clipped < plain, "sampler_gap": drift.abs(), "surprise": -inputs.logprobs}
    return loss, {name: float((inputs.weights * value.detach()).sum()) for name, value in tracked.items()}
