"""A question to a library of 1,000 hours against the same question to one of 10, with the default models, warm.

Both libraries hold the recordings of tests/accuracy, about which the questions are. The rest is one-hour talks made of
random words, with a caption and a keyframe every 30 s and random vectors. The libraries are kept between runs; making
the large one takes about three minutes and 2 GB.
"""

import asyncio
import json
import random
import re
import shutil
import time
import wave
from itertools import accumulate
from pathlib import Path
from statistics import median

from benchmarks.harness import Row, inputs_folder
from benchmarks.tools import WIDTHS, RandomModels
from tests.scripted.memories import base_of, video_of
from videoevolve import Client
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.media import Cue
from videoevolve.core.memory.records import Keyframe
from videoevolve.core.memory.versions import Memory
from videoevolve.core.ports import Services
from videoevolve.core.videos import LIBRARY, Published
from videoevolve.settings import load_settings
from videoevolve.wiring import wire

ACCURACY = Path(__file__).parents[1] / "tests/accuracy"
HOUR = 3600
SMALL, LARGE = 10, 1000
VOCABULARY = 30_000
ASKED_KINDS = ("fact", "why-how", "speaker", "who-said")
"""The capabilities whose questions can be put to a library without naming a video."""
OTHER_KINDS = ("Which videos mention the ferry?", "Which videos mention glaciers?")


class NamedRandomModels(RandomModels):
    """Random vectors under the names of the default embedders, so that one search covers them and the real ones."""

    def __init__(self, embedders):
        self._embedders = embedders
        WIDTHS.update({embedders.text: WIDTHS["text"], embedders.image: WIDTHS["image"]})

    async def describe(self):
        return self._embedders


def vocabulary():
    """Words by falling frequency: those of the real recordings, so that their postings are long, then invented ones."""
    text = " ".join(path.read_text() for path in sorted(ACCURACY.glob("*.vtt"))).lower()
    real = re.findall(r"[a-z]+", text)
    common = sorted(set(real), key=lambda word: (-real.count(word), word))
    invented = [f"word{number}" for number in range(VOCABULARY)]
    rare = common[100:] + invented
    random.Random(0).shuffle(rare)
    return common[:100] + rare


async def add_talks(settings, hours):
    words = vocabulary()
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence(count):
        return " ".join(random.choices(words, cum_weights=weights, k=count)) + "."

    async with wire(settings) as wiring:
        store, models = wiring.services.store, NamedRandomModels(await wiring.services.embedding.describe())
        for number in range(hours):
            random.seed(number)
            video = await store.add_video(video_of(f"talk {number}", HOUR))
            if video.published:
                continue
            base = base_of(
                video,
                cues=[Cue(at, at + 5.5, sentence(15)) for at in range(0, HOUR, 6)],
                events=[(at, at + 30, sentence(10)) for at in range(0, HOUR, 30)],
                keyframes=[Keyframe(f"k{at}", at) for at in range(0, HOUR, 30)],
            )
            version = await index_memory(Services(models, None, models, store, None, None), Memory(base), ttl=HOUR)
            await store.publish(LIBRARY, video.id, Published(version.id), None)


def library(hours):
    """The settings of a data folder with so many hours in it."""
    recordings = inputs_folder() / "accuracy"
    if not recordings.exists():
        shutil.copytree(ACCURACY, recordings)
        for number, transcript in enumerate(sorted(recordings.glob("*.vtt"))):
            with wave.open(str(transcript.with_suffix(".wav")), "wb") as sound:
                sound.setparams((1, 2, 8000, 0, "NONE", ""))
                sound.writeframes(bytes(2 * 8000 * (240 + number)))
    settings = load_settings(home=inputs_folder() / f"library-{hours}", profile="local")
    asyncio.run(add_talks(settings, hours))
    with Client(settings=settings) as client:
        for path in sorted(recordings.glob("*.wav")):
            client.add(path)
    return settings


def seconds_for(client, question):
    started = time.perf_counter()
    client.ask_library(question)
    return time.perf_counter() - started


def measure() -> list[Row]:
    rows = map(json.loads, (ACCURACY / "questions.jsonl").read_text().splitlines())
    questions = [row["question"] for row in rows if row["capability"] in ASKED_KINDS]
    settings = {hours: library(hours) for hours in (SMALL, LARGE)}
    with Client(settings=settings[SMALL]) as small, Client(settings=settings[LARGE]) as large:
        _, first = seconds_for(small, questions[0]), seconds_for(large, questions[0])
        # The two take turns, so that a busy moment hits both alike.
        few, many = zip(*((seconds_for(small, each), seconds_for(large, each)) for each in questions[1:]), strict=True)
        lists = [seconds_for(large, question) for question in OTHER_KINDS]
    return [
        Row(f"A library question over {SMALL} hours", few, "s", f"{len(few)} questions"),
        Row(f"A library question over {LARGE:,} hours", many, "s", f"the first, with the models loaded: {first:.0f} s"),
        Row(f"The median over {LARGE:,} hours against that over {SMALL}", [median(many) / median(few)]),
        Row(f"A list of videos over {LARGE:,} hours", lists, "s"),
    ]
