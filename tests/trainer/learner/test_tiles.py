import copy

import pytest
import torch
from peft import get_peft_model

from tests.scripted.tiny_models import KINDS
from videoevolve.engines.checkpoints import load_model
from videoevolve.trainer.learner.learner import Learner
from videoevolve.trainer.learner.rows import Target, TrainingRow
from videoevolve.trainer.learner.spec import LearnerSpec


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("rank", "dtype", "error"), [(0, "float32", 1e-4), (4, "float32", 1e-4), (0, "bfloat16", 0.1), (4, "bfloat16", 0.1)]
)
def test_tiles_and_our_lora_give_the_gradients_of_the_model_as_it_comes(models, kind, rank, dtype, error):
    student = Learner(LearnerSpec(str(models(kind)), "imitation", rank, "cpu", dtype))
    stock = load_model(str(models(kind)), torch.float32)
    if rank:
        get_peft_model(stock, copy.deepcopy(student.adapter.active_peft_config))
    trained = {name: one for name, one in student.trained.items() if "visual" not in name and "connector" not in name}
    with torch.no_grad():
        for name, parameter in trained.items():
            stock.get_parameter(name).copy_(parameter.normal_(std=0.05) if rank else parameter)
    ids = torch.randint(20, 200, (1, 203))

    student.backward([[TrainingRow(tuple(ids[0].tolist()), (), (Target(1, tuple(ids[0, 1:].tolist())),))]])
    torch.nn.functional.cross_entropy(stock(input_ids=ids).logits[0, :-1], ids[0, 1:], reduction="sum").backward()
    used = [name for name in trained if stock.get_parameter(name).grad is not None]
    expected = torch.cat([stock.get_parameter(name).grad.flatten() for name in used])
    assert (torch.cat([trained[name].grad.flatten() for name in used]) - expected).norm() < error * expected.norm()


def test_checkpointing_runs_each_token_through_a_feed_forward_block_twice_in_tiles(models):
    student = Learner(LearnerSpec(str(models("qwen3")), "imitation", device="cpu"))
    sizes, gate = [], student.network.model.get_decoder().layers[0].mlp.gate_proj
    gate.register_forward_pre_hook(lambda _, states: sizes.append(len(states[0])))
    student.backward([[TrainingRow((20,) * 1000, (), (Target(999, (20,)),))]])
    assert (sum(sizes), max(sizes)) == (2000, 125)
