"""Cold start and co-evolution in the synthetic world. What RL does not change is cached apart from the run."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from random import Random

from videoevolve.core.codec import content_id
from videoevolve.core.memory.versions import load_memory
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.coldstart.filters import Chat
from videoevolve.trainer.coldstart.imitation import imitate
from videoevolve.trainer.coldstart.stages import cold_start
from videoevolve.trainer.config import Lessons, TrainConfig
from videoevolve.trainer.cycle import train
from videoevolve.trainer.pools import Subject, read_videos
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.report import Report
from videoevolve.trainer.world.models import train_tokenizer, write_untrained
from videoevolve.trainer.world.teaching import CARD, format_and_copying, rule_teacher
from videoevolve.trainer.world.videos import SIGNS, draw_scene, shuffle_cues, write_set
from videoevolve.wiring import exclusive, wire


@dataclass(frozen=True, slots=True)
class Size:
    """Counts of videos, the models' shape, and how long each part trains."""

    lessons: int = 120
    train: int = 200
    probe: int = 40
    test: int = 100
    width: int = 256
    layers: int = 3
    walks: int = 10
    epochs: int = 4
    cycles: int = 4


SIZES = {
    "full": Size(),
    "smoke": Size(lessons=4, train=4, probe=2, test=2, width=64, layers=2, walks=2, epochs=10, cycles=2),
}


def world_config(size: Size, seed: int, out: Path, cache: Path, ray: bool = False) -> TrainConfig:
    world = cache.absolute() / f"world-{seed}-{content_id(size.lessons, size.train, size.probe, size.test)[:8]}"
    models = world / f"models-{content_id(size.width, size.layers, size.walks, size.epochs)[:8]}"
    stage = {"learning_rate": 1e-3, "context": CARD.context, "memory_only": True, "epochs": size.epochs}
    engine = {"concurrency": 64, "max_output": CARD.max_output, "device": "cpu", "url": ""}
    return TrainConfig.model_validate(
        {
            "out": out,
            "seed": seed,
            "cycles": size.cycles,
            "data": {
                "questions": world / "pools.jsonl",
                "train_videos": size.train,
                "probe_videos": size.probe,
                "subtitles": False,
                "test": {"questions": world / "test.jsonl"},
                "controls": {"shuffled cues": {"questions": world / "shuffled.jsonl"}},
            },
            "coldstart": {
                "out": models,
                "stages": [
                    stage | {"name": "base", "questions": world / "lessons.jsonl"},
                    stage
                    | {
                        "name": "delta",
                        "questions": world / "drills.jsonl",
                        "strategies": ["uniform"],
                        "frame_budget": 48,
                    },
                ],
            },
            "controller": {
                "model": str(models / "controller"),
                "learning_rate": 1.5e-4,
                "group_size": 8,
                "groups_per_step": 2,
            },
            "retrieval": {
                "model": str(models / "untrained"),
                "learning_rate": 2e-5,
                "group_size": 4,
                "groups_per_step": 32,
            },
            "learner": {"checkpointing": False, "device": "cpu", "micro_batch_tokens": 2048},
            "objective": {"scorer_temperature": 0.0, "temperature": 1.0},
            "feedback": {"seeds": [17, 29], "support": min(10, size.probe // 2)},
            "ray": {"enabled": ray},
            "settings": {
                "home": world / "home",
                "profile": "local",
                "model_url": "",
                "models": {"controller": engine, "retrieval": engine},
                "sampling": {"mode": "exact"},
                "writer": {"style": "text", "speech_model": "", "tokenizer": str(world / "signs")},
                "embedding": {"image_model": "", "url": ""},
                "augment": {"frame_budget": 8, "token_budget": 64, "terse": True},
                "retrieval": {
                    "policy": "agent",
                    "terse": True,
                    "terse_hits": 4,
                    "tools": ["search_nodes", "view_video"],
                    "slots": 4,
                    "frames_per_question": 16,
                },
            },
        }
    )


async def evolve(size: Size, config: TrainConfig, tracker: Tracker) -> Report:
    write_world(size, config)
    await pretrain(size, config, tracker)
    await cold_start(config, tracker, rule_teacher)
    return await train(config, tracker)


def write_world(size: Size, config: TrainConfig) -> None:
    folder, random = config.data.questions.parent, Random(f"world {config.seed}")
    counts = {"lessons": size.lessons, "pools": size.train + size.probe, "test": size.test}
    sets = {name: [draw_scene(random) for _ in range(count)] for name, count in counts.items()}
    sets["shuffled"] = [shuffle_cues(scene, random) for scene in sets["test"]]
    sets["drills"] = [draw_scene(random) for _ in range(3 * size.lessons)]  # the second stage is the larger
    for name, scenes in sets.items():
        write_set(folder, name, scenes)
    train_tokenizer(SIGNS).save_pretrained(folder / "signs")


async def pretrain(size: Size, config: TrainConfig, tracker: Tracker) -> None:
    """For each policy a tokenizer from its loop's own prompts and an untrained model; then the initial Controller."""
    untrained, controller = Path(config.retrieval.model), Path(config.controller.model)
    if controller.is_dir():
        return
    settings = config.base_settings()
    with exclusive(settings):
        async with wire(settings) as wiring:
            services = wiring.services

            async def exercises(video: Subject) -> list[Chat]:
                base = (await load_memory(services.store, await services.store.get_version(video.base_version))).base
                random = Random(f"{config.seed} {video.name}")
                walks = [await format_and_copying(services, base, settings.augment, random) for _ in range(size.walks)]
                return [chat for walk in walks for chat in walk]

            async def transcript(video: Subject) -> list[str]:
                texts = []
                for task, memory_only in product(video.tasks, (True, False)):
                    question = replace(task.question, memory_only=memory_only)
                    episode = await rule_teacher(services, video.base_version, question, settings.retrieval, CARD)
                    last = episode.decisions[-1]
                    texts += [last.reply.text, *("".join(part.text for part in one.parts) for one in last.messages)]
                return texts

            videos = await build_bases(wiring, read_videos(config.coldstart.stages[0]), False, tracker)
            chats = [chat for some in await tracker.map("random walks", exercises, videos, 8) for chat in some]
            texts = [text for some in await tracker.map("transcripts", transcript, videos, 8) for text in some]
    blank = controller.with_name("untrained-controller")
    said = [message.parts[0].text for chat in chats for message in chat]
    for folder, corpus in ((untrained, texts + [f" {sign}" for sign in SIGNS]), (blank, said)):
        if not folder.is_dir():
            write_untrained(folder, train_tokenizer(corpus), size.width, size.layers, config.seed)
    lessons = Lessons(learning_rate=1e-3, batch_size=32)
    await imitate(config, lessons, str(blank), chats, lambda chat: chat, controller, tracker)
