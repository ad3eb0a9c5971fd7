"""Supervised training on decisions: prompts and history are context, and only each reply has a loss."""

import asyncio
import logging
import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import TypeVar

from torch.utils.tensorboard import SummaryWriter

from videoevolve.core.codec import content_id
from videoevolve.core.errors import Conflict, TooLarge
from videoevolve.engines.template import Template, pictures
from videoevolve.trainer.coldstart.filters import Chat
from videoevolve.trainer.config import Lessons, TrainConfig
from videoevolve.trainer.learner.rows import Target, TrainingRow
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.state import read_json, write_json
from videoevolve.trainer.worker_group import WorkerGroup, open_worker_group

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(slots=True)
class Saved:
    """A stage under way: what it trains on, and the loss of each step that the saved optimiser has taken."""

    fingerprint: str
    losses: list[float] = field(default_factory=list)


def chat_row(template: Template, chat: Chat, context: int) -> TrainingRow:
    """One decision as a row. One that is too long raises, since truncation could cut off its reply."""
    prompt, reply = template.encode(chat[:-1]), template.reply_ids(chat[-1].parts[0].text)
    if len(prompt) + len(reply) > context:
        raise TooLarge(f"a decision takes {len(prompt) + len(reply)} tokens, and its stage's context is {context}")
    return TrainingRow((*prompt, *reply), tuple(pictures(chat)), (Target(len(prompt), tuple(reply)),))


def cosine(step: int, steps: int, warmup: float) -> float:
    """The cosine schedule: the share of the peak learning rate that this step uses."""
    rising = math.ceil(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


async def imitate(
    config: TrainConfig,
    lessons: Lessons,
    model: str,
    samples: Sequence[T],
    read: Callable[[T], Chat],
    folder: Path,
    tracker: Tracker,
) -> list[float]:
    """Train `model` into `folder`, which appears only when complete, and return each step's loss. Resumable."""
    template, work = Template(model), work_folder(folder)

    def rows(batch: Sequence[T]) -> list[TrainingRow]:
        plain = [chat_row(template, read(sample), lessons.context) for sample in batch]
        outputs = sum(len(row.targets[0].ids) for row in plain)
        return [replace(row, weight=1 / outputs) for row in plain]

    random, size = Random(config.seed), lessons.batch_size
    orders = [random.sample(samples, len(samples)) for _ in range(lessons.epochs)]
    batches = [order[start : start + size] for order in orders for start in range(0, len(order), size)]
    saved = _resume(work, content_id(model, samples, config.seed, size, lessons.epochs))

    async with open_worker_group(config, model, "imitation") as worker_group:
        if saved.losses:
            await worker_group.restore(work / str(len(saved.losses)))
        with tracker.bar(folder.name, len(batches)) as advance, SummaryWriter(folder.parent / "tensorboard") as board:
            advance(len(saved.losses))
            for step in range(len(saved.losses), len(batches)):
                rate = lessons.learning_rate * cosine(step, len(batches), lessons.warmup)
                saved.losses.append(
                    (await worker_group.step(await asyncio.to_thread(rows, batches[step]), rate))["loss"]
                )
                board.add_scalar(f"{folder.name}/loss", saved.losses[-1], step)
                log.debug("%s step %d: loss %.4f", folder.name, step, saved.losses[-1])
                if len(saved.losses) % lessons.save_every == 0:
                    await _save(worker_group, work, saved)
                advance(1)
        await worker_group.export(work / "model", standalone=True)
    write_json(work / "model" / "losses.json", saved.losses)
    (work / "model").replace(folder)
    shutil.rmtree(work)
    return saved.losses


def work_folder(folder: Path) -> Path:
    """Where training keeps its progress until `folder` is complete."""
    return folder.with_name(f"{folder.name}.partial")


def has_progress(folder: Path) -> bool:
    return (work_folder(folder) / "saved.json").exists()


def _resume(work: Path, fingerprint: str) -> Saved:
    saved = read_json(work / "saved.json", Saved) if (work / "saved.json").exists() else Saved(fingerprint)
    if saved.fingerprint != fingerprint:
        raise Conflict(f"{work} was begun on other data or settings; restore them, or delete it to start again")
    return saved


async def _save(worker_group: WorkerGroup, work: Path, saved: Saved) -> None:
    newest = work / str(len(saved.losses))
    await worker_group.save(newest)
    write_json(work / "saved.json", saved)
    for older in set(work.glob("[0-9]*")) - {newest}:
        shutil.rmtree(older)
