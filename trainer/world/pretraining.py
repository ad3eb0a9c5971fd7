"""The two policies as RL begins: pretrained on drills, and for retrieval then cold-started. All seeds share them."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random

from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.generation import Message
from videoevolve.core.memory.records import Base
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports import Services
from videoevolve.services.rollouts.groups import CANDIDATE_TTL
from videoevolve.settings import Settings
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.coldstart.filters import Chat
from videoevolve.trainer.coldstart.imitation import imitate
from videoevolve.trainer.coldstart.stages import cold_start
from videoevolve.trainer.config import Lessons, TrainConfig
from videoevolve.trainer.pools import Subject, read_videos
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.world.config import LESSON_FRAMES, Size
from videoevolve.trainer.world.drills import controller_drills, retrieval_drills
from videoevolve.trainer.world.models import train_tokenizer, write_untrained
from videoevolve.trainer.world.teaching import CARD, rule_teacher
from videoevolve.wiring import exclusive, wire

PRETRAINING = Lessons(learning_rate=4e-3, batch_size=32, save_every=1000)


async def initial_policies(size: Size, config: TrainConfig, tracker: Tracker) -> None:
    """Trains whatever the cache lacks."""
    config = config.model_copy(update={"seed": 0})
    folders = [Path(config.controller.model), Path(config.retrieval.model)]
    if not all(folder.is_dir() for folder in folders):
        for folder, chats in zip(folders, await _drills(size, config, tracker), strict=True):
            untrained = folder.with_name(f"untrained-{folder.name}")
            if not untrained.is_dir():
                tokenizer = train_tokenizer(message.parts[0].text for chat in chats for message in chat)
                write_untrained(untrained, tokenizer, size.width, size.layers)
            if not folder.is_dir():
                await imitate(config, PRETRAINING, str(untrained), chats, lambda chat: chat, folder, tracker)
    await cold_start(config, tracker, rule_teacher)


async def _drills(size: Size, config: TrainConfig, tracker: Tracker) -> tuple[list[Chat], list[Chat]]:
    """The Controller's drills and the retrieval policy's, both made from the lesson videos."""
    settings, random = config.base_settings(), Random("drills")
    with exclusive(settings):
        async with wire(settings) as wiring:
            store = wiring.services.store
            videos = await build_bases(wiring, read_videos(config.coldstart.stages[0]), False, tracker)
            bases = [(await load_memory(store, await store.get_version(one.base_version))).base for one in videos]
            pairs = list(zip(videos, bases, strict=True))
            shown = await tracker.map("demonstrations", lambda pair: _shown(wiring.services, settings, *pair), pairs, 8)
    walks = [chat for _ in range(size.walks) for chat in controller_drills(bases, settings.augment, random)]
    return walks, retrieval_drills([chat for chats in shown for chat in chats], size.decisions, random)


async def _shown(services: Services, settings: Settings, video: Subject, base: Base) -> list[Chat]:
    """The teacher's decisions on one video, with and without a Delta and revisiting, whether it was right or not."""
    chats: list[Chat] = []
    uniform = replace(settings.augment, strategy="uniform", frame_budget=LESSON_FRAMES)
    for delta in (None, (await augment(services, base, uniform)).delta):
        version = await index_memory(services, Memory(base, delta), ttl=CANDIDATE_TTL)
        for task, memory_only in product(video.tasks, (True, False)):
            question = replace(task.question, memory_only=memory_only)
            episode = await rule_teacher(services, version.id, question, settings.retrieval, CARD)
            chats += [(*one.messages, Message.of("assistant", one.reply.text)) for one in episode.decisions]
    return chats
