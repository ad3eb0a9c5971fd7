from dataclasses import replace

import pytest
import torch

from tests.scripted.tiny_models import picture
from videoevolve.core.generation import Message, Part
from videoevolve.trainer.coldstart.imitation import chat_row
from videoevolve.trainer.learner.learner import Learner
from videoevolve.trainer.learner.spec import LearnerSpec


@pytest.mark.parametrize("kind", ["qwen3_vl", "qwen3_5"])
def test_a_long_row_with_a_picture_has_the_gradients_of_a_learner_that_keeps_everything(models, kind):
    spec = LearnerSpec(str(models(kind)), "imitation", device="cpu")
    chat = (Message("user", (Part("The door opens. " * 80), Part(jpeg=picture()))), Message.of("assistant", "STOP"))
    gradients, normed = [], []
    for student in (Learner(spec), Learner(replace(spec, checkpointing=False))):
        row = chat_row(student.template, chat, 4096)
        with torch.profiler.profile(record_shapes=True) as profile:
            student.backward([[row]])
        normed.append(max(event.input_shapes[0][1] for event in profile.events() if is_norm_over_tokens(event)))
        gradients.append(torch.cat([one.grad.flatten() for one in student.trained.values() if one.grad is not None]))
    assert normed[0] < len(row.ids) / 4 and normed[1] == len(row.ids)
    assert (gradients[0] - gradients[1]).norm() < 1e-4 * gradients[1].norm()


def is_norm_over_tokens(event):
    return event.name == "aten::rsqrt" and len(event.input_shapes[0]) == 3
