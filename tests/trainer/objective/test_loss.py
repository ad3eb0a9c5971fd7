"""The golden numbers are verl 0.9.1's, on these tensors in float64: `compute_policy_loss` with `cliprange=0.2`,
`clip_ratio_c=1e9` and `seq-mean-token-mean`, plus 0.02 times `kl_penalty_forward(..., "k3")` averaged alike.
"""

import pytest
import torch

from videoevolve.trainer.objective.loss import LossInputs, policy_loss

LENGTHS = torch.tensor([4, 2, 3])
VERL_POLICY, VERL_KL = 0.35592641136592706, 1.28699220921852
VERL_GRADIENT = [
    *(0.000158604, -0.063999985, -0.104166666, -0.105106296),
    *(-0.005727606, 0.124635933),
    *(0.075403118, 0.411975237, 0.075403118),
]


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


def three_trajectories():
    return LossInputs(
        logprobs=tensor(-0.2, -1.5, 0, -0.7, -2.0, -0.1, -0.9, -0.4, -6.0).requires_grad_(),
        sampler_logprobs=tensor(-0.6, -1.0, 0, -0.72, -0.5, -0.5, -0.8, -2.0, -5.9),
        reference_logprobs=tensor(-0.3, -1.1, 0, -1.9, -1.0, -0.2, -0.9, -0.1, -0.5),
        advantages=tensor(1.25, -0.5, -0.75).repeat_interleave(LENGTHS),
        weights=(1 / (3 * LENGTHS.double())).repeat_interleave(LENGTHS),
    )


def test_loss_and_gradient_are_verls():
    inputs = three_trajectories()
    loss, metrics = policy_loss(inputs)
    loss.backward()
    assert loss.item() == pytest.approx(VERL_POLICY + 0.02 * VERL_KL, abs=1e-7)
    assert metrics["kl"] == pytest.approx(VERL_KL, abs=1e-7)
    assert inputs.logprobs.grad.tolist() == pytest.approx(VERL_GRADIENT, abs=1e-7)


def test_only_moves_past_the_range_in_the_advantages_direction_are_clipped():
    # The first token of the first trajectory (ratio 1.49, gain) and of the second (ratio 0.22, loss).
    assert policy_loss(three_trajectories())[1]["clipped"] == pytest.approx(1 / 12 + 1 / 6)


def test_samples_of_slightly_older_weights_give_the_current_policys_gradient():
    """Each of three actions is weighted by how often the old policy draws it, which makes the loss an expectation."""
    logits, gains = tensor(0.1, 0.5, -0.3).requires_grad_(), tensor(1.0, -0.5, 0.25)
    logprobs, old = logits.log_softmax(0), tensor(0.2, 0.45, -0.35).log_softmax(0)
    loss, metrics = policy_loss(LossInputs(logprobs, old, old, gains, old.exp()), kl_coefficient=0)
    [on_policy] = torch.autograd.grad(-(logprobs.exp() * gains).sum(), logits, retain_graph=True)
    loss.backward()
    assert metrics["sampler_gap"] > 0.04
    assert logits.grad.tolist() == pytest.approx(on_policy.tolist())
