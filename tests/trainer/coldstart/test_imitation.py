import pytest
import torch

from tests.trainer.groups import Killed, Killer
from videoevolve.core.errors import Conflict, TooLarge
from videoevolve.core.generation import Message
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.template import Template
from videoevolve.trainer.coldstart.imitation import chat_row, cosine, imitate
from videoevolve.trainer.config import Lessons
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.world.config import SIZES, world_config

CHATS = [
    (
        Message.of("user", "Which?"),
        Message.of("assistant", "A"),
        Message.of("user", "And?"),
        Message.of("assistant", said),
    )
    for said in ("The red door opens.", "B", "search")
]


@pytest.fixture
def teach(models, tmp_path):
    config = world_config(SIZES["smoke"], 0, tmp_path, tmp_path)

    def run(name, tracker=None, chats=CHATS, **lessons):
        tracker = tracker or Tracker()
        return imitate(config, Lessons(**lessons), models("qwen3"), chats, lambda chat: chat, tmp_path / name, tracker)

    return run


def test_the_schedule_warms_up_and_then_follows_a_cosine():
    assert [cosine(step, 42, 0.04) for step in (0, 1, 2, 22)] == pytest.approx([0.5, 1, 1, 0.5])


async def test_the_loss_is_transformers_on_the_last_reply_alone(models, teach):
    model, template = load_model(models("qwen3"), torch.float32), Template(models("qwen3"))
    total = count = 0
    for chat in CHATS:
        reply = template.reply_ids(chat[-1].parts[0].text)
        ids = chat_row(template, chat, 4096).ids
        labels = torch.tensor([[-100] * (len(ids) - len(reply)) + reply])
        total, count = total + model(torch.tensor([ids]), labels=labels).loss.item() * len(reply), count + len(reply)
    assert await teach("model") == pytest.approx([total / count], rel=1e-5)


async def test_an_overlong_decision_is_refused_and_never_truncated(teach, tmp_path):
    with pytest.raises(TooLarge, match="context is 8"):
        await teach("model", context=8)
    assert not (tmp_path / "model").exists()


async def test_a_killed_stage_resumes_to_the_same_losses(teach, tmp_path):
    lessons = {"batch_size": 2, "epochs": 4, "learning_rate": 1e-2, "save_every": 3}
    with pytest.raises(Killed):
        await teach("killed", Killer("killed", 5), **lessons)
    assert not (tmp_path / "killed").exists()
    with pytest.raises(Conflict, match="other data"):
        await teach("killed", chats=CHATS[:2], **lessons)
    losses = await teach("killed", **lessons)
    assert losses == await teach("whole", **lessons)
    assert losses[-2] < losses[0]
