"""A label that shows only between two Base samples, asked about with the default local models."""

import asyncio
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.harness import Row
from tests.scripted.videos import card, make_video
from videoevolve.core.clock import timestamp
from videoevolve.core.memory.versions import load_memory
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.evaluation.memories import build_memory
from videoevolve.settings import load_settings
from videoevolve.wiring import wire

LABELS = {"7429": 15.0, "5816": 23.0}
"""A parcel's number, and the middle of the moment that it shows."""
QUESTIONS = ("What is written on the label at {}?", "What number is on the parcel?", "What does the label say?")
SHOWN = 1.4
SIZE = (640, 360)
CONDITIONS = {
    "Base alone, memory-only": ("none", True),
    "Base and a uniform Delta, memory-only": ("uniform", True),
    "Base and view_video": ("none", False),
}


def parcel_video(path: Path, number: str, moment: float) -> Path:
    def draw(time: float) -> np.ndarray:
        picture = np.full((SIZE[1], SIZE[0], 3), (150, 170, 190), np.uint8)
        cv2.rectangle(picture, (0, 280), SIZE, (90, 90, 95), cv2.FILLED)
        cv2.rectangle(picture, (170, 90), (470, 300), (176, 130, 80), cv2.FILLED)
        if abs(time - moment) < SHOWN / 2:
            picture[150:240, 200:440] = card(f"PARCEL {number}", (240, 90))
        return picture

    return make_video(path, 30, fps=10, size=SIZE, draw=draw, gop=20)


async def answers(folder: Path) -> dict[str, list[tuple[bool, str]]]:
    """An answer is right if it has the number and cites the moment."""
    settings = load_settings(home=folder, profile="local")
    found: dict[str, list[tuple[bool, str]]] = {name: [] for name in CONDITIONS}
    async with wire(settings) as wiring:
        services = wiring.services
        for number, moment in LABELS.items():
            media = await wiring.link(parcel_video(folder / f"{moment:.0f}.mp4", number, moment))
            for name, (strategy, memory_only) in CONDITIONS.items():
                chosen = settings.model_copy(update={"augment": replace(settings.augment, strategy=strategy)})
                version_id = (await build_memory(services, chosen, media, "parcel", None, strategy)).version_id
                base = (await load_memory(services.store, await services.store.get_version(version_id))).base
                if any(abs(frame.time - moment) < SHOWN / 2 for macro in base.macros for frame in macro.keyframes):
                    raise RuntimeError("a Base sample shows the label, so this video tests nothing")
                for text in QUESTIONS:
                    question = Question(text.format(timestamp(moment)), memory_only=memory_only)
                    answer = (
                        await answer_question(
                            services, version_id, question, settings.retrieval, answering=settings.answering.options
                        )
                    ).answer
                    cited = any(each.start - SHOWN <= moment <= each.end + SHOWN for each in answer.citations)
                    found[name].append((number in answer.answer and cited and not answer.abstained, answer.answer))
    return found


def measure() -> list[Row]:
    with TemporaryDirectory() as folder:
        found = asyncio.run(answers(Path(folder)))
    return [
        Row(
            f"Hidden label found: {name}",
            [sum(right for right, _ in given)],
            f"of {len(given)}",
            note=" / ".join(" ".join(text.split())[:80] for _, text in given),
        )
        for name, given in found.items()
    ]
