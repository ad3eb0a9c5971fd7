import os
import subprocess
import sys

import pytest
import torch

from tests.scripted.tiny_models import KINDS, picture, tiny_model
from tests.trainer.sampling import converse, engine_of, rows_of, sampled, sampler_logprobs
from videoevolve.core.errors import Conflict
from videoevolve.core.generation import Message, Part, Weights
from videoevolve.engines.checkpoints import load_model
from videoevolve.trainer.coldstart.imitation import chat_row
from videoevolve.trainer.learner.learner import Learner
from videoevolve.trainer.learner.rows import Target, TrainingRow
from videoevolve.trainer.learner.spec import LearnerSpec

SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def learner(model, **spec):
    return Learner(LearnerSpec(str(model), device="cpu", **spec))


def alone(rows):
    return [[row] for row in rows]


def logprobs(student, rows):
    return [logprob for row in rows for logprob in student.logprobs([row])]


def gradient(student, batches):
    student.optimizer.zero_grad()
    student.backward(batches)
    return torch.cat([one.grad.flatten() for one in student.trained.values() if one.grad is not None])


@pytest.mark.parametrize("kind", KINDS)
async def test_one_pass_gives_the_samplers_logprobs_and_the_per_decision_gradients(models, kind):
    trajectories = await sampled(models(kind), (kind != "qwen3", False, False))
    merged, apart = rows_of(trajectories), rows_of(trajectories, merge=False)
    student = learner(models(kind))
    assert (len(merged), len(apart)) == (3, 9)
    assert logprobs(student, merged) == pytest.approx(sampler_logprobs(merged), abs=1e-3)
    assert 0.0 in student.logprobs(merged[1:]) and min(sampler_logprobs(merged)) < -1

    student.step(alone(merged), 1e-4)  # so that the ratio and the KL term are in play
    expected = gradient(student, alone(apart))
    assert (gradient(student, [merged[:1], merged[1:]]) - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize(("kind", "rank"), [("qwen3", 0), ("qwen3_vl", 4)])
async def test_logits_in_chunks_give_the_same_logprobs_and_gradients(models, kind, rank):
    rows = rows_of(await sampled(models(kind), (kind == "qwen3_vl", False)))
    whole = learner(models(kind), lora_rank=rank)
    chunked = learner(models(kind), lora_rank=rank, logits_per_chunk=5 * whole.template.vocab_size)
    assert logprobs(chunked, rows) == pytest.approx(sampler_logprobs(rows), abs=1e-3)
    expected = gradient(whole, alone(rows))
    assert (gradient(chunked, alone(rows)) - expected).norm() < 1e-4 * expected.norm()


def test_a_model_that_caps_its_logits_keeps_the_cap_on_a_long_reply(tmp_path):
    model = tiny_model(tmp_path, "gemma2", final_logit_softcapping=0.5)
    row = TrainingRow(tuple(range(20, 40)), (), (Target(1, tuple(range(21, 40))),))
    assert learner(model, logits_per_chunk=1).logprobs([row]) == pytest.approx(learner(model).logprobs([row]))


@pytest.mark.parametrize("model", ["qwen3_vl", "qwen3_5", SMOLVLM])
async def test_an_sft_step_and_an_rl_step_with_pictures(models, model):
    path, rank, rate = (model, 4, 1e-5) if model == SMOLVLM else (models(model), 0, 1e-4)
    student = learner(path, loss="imitation", lora_rank=rank)
    chat = (Message("user", (Part("What opens?"), Part(jpeg=picture()))), Message.of("assistant", "The red door"))
    row = chat_row(student.template, chat, 4096)
    before = {name: one.detach().clone() for name, one in student.trained.items()}
    assert student.step([[row]], rate)["loss"] > -sum(student.logprobs([row]))
    moved = " ".join(name for name, one in student.trained.items() if not one.equal(before[name]))
    assert "merger" in moved or "connector" in moved
    assert not [name for name in student.trained if "visual.blocks" in name or "vision_model" in name]

    engine = engine_of(path)
    rows = rows_of([await converse(engine, 0, pictures=True, turns=1)])
    await engine.close()
    student = learner(path, lora_rank=rank)
    assert student.step(alone(rows), rate)["sampler_gap"] < 1e-3
    assert sum(logprobs(student, rows)) > sum(sampler_logprobs(rows))


@pytest.mark.parametrize(("kind", "rank"), [("qwen3", 0), ("qwen3", 4), ("qwen3_vl", 0), ("qwen3_vl", 4)])
async def test_exported_weights_sample_as_the_learner_scores(models, tmp_path, kind, rank):
    shown = kind != "qwen3"
    student = learner(models(kind), lora_rank=rank)
    rows = rows_of(await sampled(models(kind), (shown, False)))
    assert student.step(alone(rows), 1e-2)["kl"] == 0
    assert student.step(alone(rows), 1e-2)["kl"] > 1e-3
    student.export(tmp_path / "update", standalone=False)
    student.export(tmp_path / "whole", standalone=True)

    engine = engine_of(models(kind))
    await engine.update_weights(Weights(str(tmp_path / "update"), "v2", "lora" if rank else "full"))
    updated = await converse(engine, 5, shown)
    await engine.close()
    rows = rows_of([updated, *await sampled(tmp_path / "whole", (shown,))])
    assert updated.turns[0].weight_version == "v2"
    assert logprobs(student, rows) == pytest.approx(sampler_logprobs(rows), abs=1e-3)


async def test_a_checkpoint_keeps_a_small_lora_update_that_merging_into_bf16_would_round_away(models, tmp_path):
    rows = rows_of(await sampled(models("qwen3")))
    student = learner(models("qwen3"), lora_rank=4, dtype="bfloat16")
    student.step(alone(rows), 1e-6)
    student.export(tmp_path, standalone=True)
    kept = load_model(str(tmp_path / "adapter"), torch.bfloat16)
    for name, trained in student.trained.items():
        assert trained.any() and torch.allclose(kept.get_parameter(name), trained, rtol=1e-2, atol=0)


async def test_a_reply_in_which_the_grammar_left_no_choice_teaches_nothing(models):
    student = learner(models("qwen3"))
    stop = student.template.stop_ids[0]
    row = TrainingRow((20, 21, stop), (), (Target(2, (stop,), 'root ::= ""', logprobs=(0.0,)),), advantage=1.0)
    assert student.logprobs([row]) == [0.0] and not gradient(student, [[row]]).any()


@pytest.mark.parametrize("spec", [{}, {"lora_rank": 4, "dtype": "bfloat16"}, {"dtype": "bfloat16"}])
async def test_a_restored_learner_takes_the_same_next_step(models, tmp_path, spec):
    batches = alone(rows_of(await sampled(models("qwen3"))))
    first, second = learner(models("qwen3"), **spec), learner(models("qwen3"), **spec, seed=1)
    assert first.step(batches, 1e-3)["sampler_gap"] < 0.05
    first.save(tmp_path)
    second.restore(tmp_path)
    assert first.step(batches, 1e-3) == second.step(batches, 1e-3)
    assert all(one.equal(second.trained[name]) for name, one in first.trained.items())
    with pytest.raises(Conflict, match="as many learner workers"):
        second.restore(tmp_path / "other")


@pytest.mark.skipif("VLLM_TEST_URL" not in os.environ, reason="VLLM_TEST_URL names no fp32 vLLM server")
async def test_vllm_gives_the_learners_logprobs():
    rows = rows_of(await sampled(SMOLVLM, (True, False), url=os.environ["VLLM_TEST_URL"], vllm=True))
    assert logprobs(learner(SMOLVLM, lora_rank=4), rows) == pytest.approx(sampler_logprobs(rows), abs=1e-3)


def test_the_learner_imports_without_ray_grpc_or_a_store():
    code = "import sys; sys.modules.update(ray=None, grpc=None, redis=None, qdrant_client=None, qdrant_edge=None)\n"
    subprocess.run([sys.executable, "-c", code + "import videoevolve.trainer.learner.learner"], check=True)
