from dataclasses import replace

import pytest
import torch

from tests.scripted.tiny_models import KINDS
from tests.trainer.sampling import converse, engine_of, rows_of
from videoevolve.trainer.learner import shared_prefix
from videoevolve.trainer.learner.learner import Learner
from videoevolve.trainer.learner.rows import micro_batches
from videoevolve.trainer.learner.shared_prefix import BLOCK, as_square, in_blocks
from videoevolve.trainer.learner.spec import LearnerSpec


def backward(student, batches):
    """The gradient, the metrics, and how many tokens went through the policy's network."""
    seen = []
    student.optimizer.zero_grad()
    embedding = student.network.model.get_input_embeddings()
    with embedding.register_forward_pre_hook(lambda _, ids: seen.append(ids[0].numel())):
        metrics = student.backward(batches)
    return (
        torch.cat([one.grad.flatten() for one in student.trained.values() if one.grad is not None]),
        metrics,
        sum(seen),
    )


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        *((kind, spec) for kind in KINDS for spec in ({}, {"lora_rank": 4})),
        ("qwen3", {"checkpointing": False, "kl_coefficient": 0.0}),
        ("qwen3", {"loss": "imitation"}),
        ("qwen3_vl", {"dtype": "bfloat16"}),
        ("qwen3_vl", {"dtype": "bfloat16", "lora_rank": 4}),
    ],
)
async def test_a_group_that_shares_its_prefix_gives_the_gradients_of_its_rows_alone(models, kind, spec):
    await compare(models, kind, spec)


async def test_it_does_so_with_the_attention_that_a_gpu_takes(models, monkeypatch):
    monkeypatch.setattr(shared_prefix, "in_blocks", as_square)
    await compare(models, "qwen3_vl", {"lora_rank": 4})


async def compare(models, kind, spec):
    engine = engine_of(models(kind))
    shown = [(), (), (1,), (1, 2)] if kind != "qwen3" else [()] * 4
    rows = rows_of([await converse(engine, seed, True, shown_at=turns) for seed, turns in enumerate(shown)])
    await engine.close()
    student = Learner(LearnerSpec(str(models(kind)), device="cpu", **spec))
    student.step([[row] for row in rows], 1e-3)  # so that the ratio and the KL term are in play
    [batches] = micro_batches(rows, tokens=8 * rows[0].prefix_length)
    assert all(row.shared for batch in batches for row in batch)
    batches = [[row for batch in batches for row in batch if not row.images], *(b for b in batches if b[0].images)]

    expected, metrics, tokens = backward(student, [[replace(row, shared=False) for row in batch] for batch in batches])
    gradient, shared_metrics, shared_tokens = backward(student, batches)
    error = 0.05 if "dtype" in spec else 1e-4
    assert (gradient - expected).norm() < error * expected.norm()
    assert shared_metrics == pytest.approx(metrics, abs=error)
    assert shared_tokens == tokens if kind == "qwen3_5" else shared_tokens < tokens


@pytest.mark.parametrize("attention", [as_square, in_blocks])
@pytest.mark.parametrize(("last", "total"), [(1, 5), (7, 7), (2 * BLOCK + 3, 3 * BLOCK)])
def test_the_last_tokens_attend_as_they_do_in_the_whole_sequence(attention, last, total):
    query, keys, values = torch.randn(2, 4, total, 8), torch.randn(2, 2, total, 8), torch.randn(2, 2, total, 8)
    whole = torch.nn.functional.scaled_dot_product_attention(
        query, keys, values, is_causal=True, scale=0.3, enable_gqa=True
    )
    assert torch.allclose(attention(query[:, :, -last:], keys, values, 0.3), whole[:, :, -last:], atol=1e-5)
