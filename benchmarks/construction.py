"""One scored construction group of eight, against the paper's procedure as written.

Both run in the synthetic world with real OCR, a real embedder and small language models, and both start each group
with nothing cached. The procedure as written keeps nothing between observations, indexes each candidate whole, and
plays one episode at a time. The reference is scored once in either, and greedily, so that rewards can be compared.
Each look gains a made-up claim, so that the Deltas differ.
"""

import asyncio
import time
from dataclasses import replace
from functools import partial
from statistics import fmean
from uuid import uuid4

from benchmarks.harness import Row, inputs_folder, ratios
from videoevolve.core.codec import content_id
from videoevolve.core.construction.augment import augment
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.generation import Decoding
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports.rollouts import Rollout
from videoevolve.core.ports.writer import Observation, Observed
from videoevolve.core.retrieval.episode import answer_question
from videoevolve.core.rewards import construction_reward
from videoevolve.services.rollouts.service import RolloutService
from videoevolve.settings import EmbeddingSettings
from videoevolve.trainer.bases import build_bases
from videoevolve.trainer.pools import read_videos
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.run import training_settings
from videoevolve.trainer.world.config import Size, world_config
from videoevolve.trainer.world.evolve import write_world
from videoevolve.trainer.world.pretraining import initial_policies
from videoevolve.wiring import Wiring, wire

SIZE = Size(lessons=24, train=5, probe=2, test=1, walks=1500, decisions=24_000)
Outcome = tuple[float, float, int]
"""A candidate's reward, accuracy and frames. Most rewards are zero, so they alone would prove little."""


def forget(wiring: Wiring) -> None:
    """Reaches into the services, since the product has no switch for turning its caches off."""
    wiring.writer._reader._recent.clear()
    wiring.embedding._recent.clear()


class Describing:
    """Says something of every look, as a generative Writer would. OCR alone leaves most Deltas equal, and empty."""

    def __init__(self, wiring: Wiring, forgets: bool) -> None:
        self._wiring, self._forgets = wiring, forgets

    def __getattr__(self, name: str):
        return getattr(self._wiring.writer, name)

    async def observe(self, video_id: str, observation: Observation) -> Observed:
        if self._forgets:
            forget(self._wiring)
        observed, frames = await self._wiring.writer.observe(video_id, observation), observation.frames
        view = Claim(f"view {frames[0].time:.0f} {len(frames)}", frames[0].time, frames[0].time, (frames[0].id,))
        return replace(observed, claims=(*observed.claims, view))


async def as_written(distinct: list[int], wiring: Wiring, job: Rollout) -> list[Outcome]:
    services = replace(wiring.services, writer=Describing(wiring, forgets=True))
    base = (await load_memory(services.store, await services.store.get_version(job.version_id))).base

    async def score(version_id: str) -> list[bool]:
        right = []
        for task in job.tasks:
            question = replace(task.question, memory_only=True)
            episode = await answer_question(services, version_id, question, job.retrieval, Decoding(0, job.scorer_seed))
            right.append(episode.answer.option in task.answers)
        return right

    reference, rewards, deltas = await score(job.version_id), [], set()
    for seed in job.seeds:
        built = await augment(services, base, job.augment, Decoding(job.temperature, seed, True), corrections=False)
        deltas.add(content_id(built.delta.records))
        forget(wiring)
        apart = replace(base, id=uuid4().hex, key=uuid4().hex)  # shares no vectors
        delta = replace(built.delta, id=uuid4().hex, base_id=apart.id)
        version = await index_memory(services, Memory(apart, delta), ttl=60)
        right = await score(version.id)
        rewards.append((construction_reward(right, reference, built.valid), fmean(right), built.frames))
    distinct.append(len(deltas))
    return rewards


async def ours(wiring: Wiring, job: Rollout) -> list[Outcome]:
    service = RolloutService(replace(wiring.services, writer=Describing(wiring, forgets=False)))
    await service.submit(job)
    rewards = {one.seed: (one.reward, one.accuracy, one.frames) async for one in service.results(job.id, 0)}
    return [rewards[seed] for seed in job.seeds]


async def compare() -> list[Row]:
    config = world_config(SIZE, 0, inputs_folder() / "construction", inputs_folder())
    write_world(SIZE, config)
    await initial_policies(SIZE, config, Tracker())
    # The world's own embedder only counts words, and would leave the cost of indexing out.
    settings = training_settings(config).model_copy(update={"embedding": EmbeddingSettings(image_model="")})
    distinct: list[int] = []
    plain = partial(as_written, distinct)
    seconds: dict[object, list[float]] = {ours: [], plain: []}
    rewards: dict[object, list[Outcome]] = {ours: [], plain: []}
    async with wire(settings) as wiring:
        await wiring.store.collect()  # earlier runs' candidates
        options = {
            "retrieval": wiring.settings.retrieval,
            "augment": replace(wiring.settings.augment, strategy="learned"),
        }
        for video in await build_bases(wiring, read_videos(config.data), False, Tracker()):
            job = Rollout("job", "construction", video.base_version, video.tasks, tuple(range(8)), 1.0, **options)
            for procedure in (ours, plain):
                forget(wiring)
                started = time.perf_counter()
                rewards[procedure] += await procedure(wiring, replace(job, scorer_temperature=0.0))
                seconds[procedure].append(time.perf_counter() - started)
    unequal = sum(mine != theirs for mine, theirs in zip(rewards[ours], rewards[plain], strict=True))
    paid = sum(bool(reward) for reward, *_ in rewards[ours])
    return [
        Row(
            "One construction group",
            ratios(seconds[plain], seconds[ours])[1:],  # the first group loads the models
            note=f"{fmean(distinct):.1f} of a group's 8 Deltas are distinct",
        ),
        Row(
            "Candidates that differ in reward, accuracy or frames",
            [unequal],
            f"of {len(rewards[ours])}",
            note=f"{paid} rewards are not zero",
        ),
    ]


def measure() -> list[Row]:
    return asyncio.run(compare())
