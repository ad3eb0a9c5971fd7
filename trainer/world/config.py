"""The world's sizes, and the trainer's config for a run in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from videoevolve.core.codec import content_id
from videoevolve.settings import merge
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.world.teaching import CARD

REVISION = 2
"""Part of every cached folder's name. Raise it when a change to the code changes the videos or the initial policies."""
LESSON_FRAMES = 96
"""The frame budget for the lessons' Deltas, with which `uniform` looks at every third of every Macro."""


@dataclass(frozen=True, slots=True)
class Size:
    """Counts of videos, the models' shape, the amount of pretraining, and the cycles of RL."""

    lessons: int = 64
    train: int = 64
    probe: int = 24
    test: int = 80
    width: int = 64
    layers: int = 3
    walks: int = 8000
    """Random walks in the Controller's pretraining."""
    decisions: int = 32_000
    """Teacher decisions in the retrieval policy's pretraining."""
    cycles: int = 3


SIZES = {
    "full": Size(),
    "smoke": Size(lessons=4, train=4, probe=2, test=2, walks=500, decisions=3200, cycles=2),
}

Method = Literal[
    "full", "no-feedback", "no-bef", "no-cef", "no-frontier", "memory-only", "retrieval-only", "sequential"
]
NO_FEEDBACK = {"feedback": {"bef": False, "cef": False}}
METHODS: dict[Method, dict[str, Any]] = {
    "full": {},
    "no-feedback": NO_FEEDBACK,
    "no-bef": {"feedback": {"bef": False}},
    "no-cef": {"feedback": {"cef": False}},
    "no-frontier": {"feedback": {"frontier": False}},
    "memory-only": NO_FEEDBACK | {"schedule": "memory_only"},
    "retrieval-only": NO_FEEDBACK | {"schedule": "retrieval_only"},
    "sequential": {"schedule": "sequential", "feedback": {"bef": False}},
}
"""What each row of the paper's Tables 3a and 3b changes in the full method's config (A.9)."""


def with_method(config: TrainConfig, method: Method, budgets_of: Path | None = None) -> TrainConfig:
    """`budgets_of` is a finished run. In each round, each policy then gets as many groups as it did there."""
    tree = merge(config.model_dump(), METHODS[method])
    if budgets_of:
        tree = merge(tree, {"feedback": {"bef": False, "shares": budgets_of}})
    return TrainConfig.model_validate(tree)


def world_config(size: Size, seed: int, out: Path, cache: Path, ray: bool = False) -> TrainConfig:
    """The full method's config. Under `cache`, each seed has a folder, and all share one for the initial policies."""
    shape = content_id(REVISION, size.lessons, size.width, size.layers, size.walks, size.decisions)
    models = cache.absolute() / f"models-{shape[:8]}"
    world = cache.absolute() / f"world-{seed}-{content_id(shape, size.train, size.probe, size.test)[:8]}"
    stage = {"questions": models / "lessons.jsonl", "learning_rate": 1e-4, "context": CARD.context, "memory_only": True}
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
                "controls": {"shuffled marks": {"questions": world / "shuffled.jsonl"}},
            },
            "coldstart": {
                "out": models,
                "stages": [
                    stage | {"name": "base"},
                    stage | {"name": "delta", "strategies": ["uniform"], "frame_budget": LESSON_FRAMES},
                ],
            },
            "controller": {
                "model": str(models / "controller"),
                "learning_rate": 1e-3,
                "group_size": 8,
                "groups_per_step": 2,
            },
            "retrieval": {
                "model": str(models / "retrieval"),
                "learning_rate": 3e-4,
                "group_size": 8,
                "groups_per_step": 16,
            },
            "learner": {"checkpointing": False, "device": "cpu", "micro_batch_tokens": 2048},
            "objective": {"scorer_temperature": 0.0, "temperature": 1.0},
            "feedback": {"seeds": [17, 29], "support": max(1, size.probe // 8)},
            "ray": {"enabled": ray},
            "settings": {
                "home": world / "home",
                "profile": "local",
                "model_url": "",
                "models": {"controller": engine, "retrieval": engine},
                "sampling": {"mode": "exact"},
                "writer": {"style": "text", "speech_model": "", "tokenizer": str(models / "embedder")},
                "embedding": {"model": str(models / "embedder"), "image_model": "", "url": ""},
                "augment": {"frame_budget": 24, "token_budget": 64, "terse": True},
                "retrieval": {
                    "policy": "agent",
                    "terse": True,
                    "terse_hits": 1,
                    "tools": ["search_nodes", "view_video"],
                    "slots": 2,
                    "frames_per_question": 4,
                },
            },
        }
    )
