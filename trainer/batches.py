"""The sampling side of an update: which instances a policy trains on, and their scored groups."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import Conflict, TechnicalError
from videoevolve.core.generation import Role
from videoevolve.core.ports.rollouts import Task, Trajectory
from videoevolve.trainer.bases import current
from videoevolve.trainer.budgets import even_passes
from videoevolve.trainer.dispatch import Voided
from videoevolve.trainer.feedback.bottleneck import group_count
from videoevolve.trainer.feedback.curriculum import draw
from videoevolve.trainer.run import TrainingRun

MAX_VOIDED_IN_A_ROW = 16
"""A group is voided when a technical failure outlasts its retries. After this many in a row, the run stops."""


@dataclass(frozen=True, slots=True)
class SampledBatch:
    """One step's instances, the group of each, and the oldest weights that sampled them. A voided group is empty."""

    names: list[str]
    groups: list[list[Trajectory]]
    version: str


class BatchSampler:
    """Samples a plan's batches in the background, and hands them over in order.

    An instance is a video for the Controller, and a question for the retrieval policy.
    """

    def __init__(self, run: TrainingRun, role: Role) -> None:
        self._run, self._role = run, role
        self._state = run.state.roles[role]
        self._evolver = run.config.evolver(role)
        self._updates_in_flight = run.config.overlap and self._evolver.inflight_updates
        self._voided_in_a_row = 0
        self._unbegun: list[str] = []
        self._begun: deque[tuple[str, asyncio.Task[SampledBatch]]] = deque()
        self._serving = asyncio.Lock()
        self._served: list[str] = []
        self._instances: dict[str, tuple[str, tuple[Task, ...]]] = {}
        self._buckets: dict[str, dict[str, None]] = {}
        for video in run.pools["train"]:
            for task, capability in zip(video.tasks, video.capabilities, strict=True):
                name, tasks = (video.video_id, video.tasks) if role == "controller" else (task.id, (task,))
                self._instances[name] = video.video_id, tasks
                self._buckets.setdefault(capability, {})[name] = None

    def plan(self) -> list[str]:
        """The instances to train on: all of them the first time, then BEF's count (Eq. 20), drawn by CEF."""
        state, feedback = self._state, self._run.config.feedback
        random, names = self._run.random("plan", self._role, state.cycles), list(self._instances)
        if not state.cycles:
            return even_passes(names, len(names), random)
        count = group_count(self._run.state.share, self._role, len(names))
        if not feedback.cef:
            return even_passes(names, count, random)
        cap = feedback.video_cap if self._role == "controller" else None
        mixture = feedback.mixture if feedback.frontier else (0.0, 1.0, 0.0)
        buckets = {capability: list(bucket) for capability, bucket in self._buckets.items()}
        return draw(buckets, state.weights, state.history, count, random, mixture, cap)

    @property
    def versions(self) -> list[str]:
        """The weights with which each batch begins that has not been handed over yet."""
        return [version for version, _ in self._begun]

    def follow(self, plan: Sequence[str]) -> None:
        self._unbegun = list(plan)

    def begin_batch(self, version: str) -> None:
        """Has the plan's next batch, if there is one, sampled with these weights."""
        if self._unbegun:
            previous = self._begun[-1][1] if self._begun else None
            names, remaining = self._unbegun[: self._evolver.groups_per_step], len(self._unbegun)
            del self._unbegun[: len(names)]
            self._begun.append((version, asyncio.create_task(self._sample(names, remaining, version, previous))))

    async def next_batch(self) -> SampledBatch:
        batch = await self._begun[0][1]
        self._begun.popleft()
        return batch

    async def serve(self, version: str) -> None:
        async with self._serving:
            if version not in self._served[-1:]:
                self._served.append(version)
            await self._run.ensure_served(self._role, version)

    async def aclose(self) -> None:
        tasks = [task for _, task in self._begun]
        self._begun.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _sample(
        self, names: list[str], remaining: int, version: str, previous: asyncio.Task[SampledBatch] | None
    ) -> SampledBatch:
        if previous and not self._updates_in_flight:
            await previous  # it keeps its weights to its end
        await self.serve(version)

        async def play(place: int) -> list[Trajectory]:
            return await self._play(names[place], remaining - place)

        groups = await map_bounded(play, range(len(names)), self._run.config.concurrency)
        if self._updates_in_flight:
            self._check_versions(groups, allowed=self._served[self._served.index(version) :])
        return SampledBatch(names, groups, version)

    def _check_versions(self, groups: Sequence[Sequence[Trajectory]], allowed: Sequence[str]) -> None:
        """The rollouts service can hold a group to one version only, so a batch that may have two is checked here."""
        used = {turn.weight_version for group in groups for trajectory in group for turn in trajectory.turns}
        if foreign := used.difference(allowed):
            raise Conflict(
                f"the {self._role} policy replied with weights {min(foreign)!r}, not {allowed[0]!r} or newer"
            )

    async def _play(self, name: str, remaining: int) -> list[Trajectory]:
        """Plays one instance's group, with seeds that follow from its place in the plan."""
        run = self._run
        video_id, tasks = self._instances[name]
        random = run.random("seeds", self._role, self._state.cycles, remaining)
        seeds = tuple(random.sample(range(2**31), self._evolver.group_size))
        version_id = await current(run.services.store, run.state.namespace, video_id)
        if self._role == "controller":
            rollout = run.rollout("construction", version_id, tasks, seeds)
            unpinned = replace(rollout, controller_version=None)
        else:
            rollout = run.rollout("retrieval", version_id, tasks, seeds)
            unpinned = replace(rollout, retrieval_version=None)
        try:
            group = await run.dispatcher.play(unpinned if self._updates_in_flight else rollout)
        except Voided as error:
            self._voided_in_a_row += 1
            if self._voided_in_a_row >= MAX_VOIDED_IN_A_ROW:
                raise TechnicalError(f"{MAX_VOIDED_IN_A_ROW} groups in a row were voided: {error}") from None
            return []
        self._voided_in_a_row = 0
        return group
