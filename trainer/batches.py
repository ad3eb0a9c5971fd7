"""The sampling side of an update: which instances a policy trains on, and their scored groups."""

from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import TechnicalError
from videoevolve.core.generation import Role
from videoevolve.core.ports.rollouts import Task, Trajectory
from videoevolve.trainer.bases import current
from videoevolve.trainer.budgets import even_passes
from videoevolve.trainer.dispatch import Voided
from videoevolve.trainer.feedback.bottleneck import group_count
from videoevolve.trainer.feedback.curriculum import draw
from videoevolve.trainer.run import TrainingRun

MAX_VOIDED_IN_A_ROW = 16


@dataclass(frozen=True, slots=True)
class SampledBatch:
    """One step's instances, the group of each, and the weights that sampled them. A voided group is empty."""

    names: list[str]
    groups: list[list[Trajectory]]
    version: str


class BatchSampler:
    """An instance is a video for the Controller, and a question for the retrieval policy."""

    def __init__(self, run: TrainingRun, role: Role) -> None:
        self._run, self._role = run, role
        self._state = run.state.roles[role]
        self._evolver = run.config.evolver(role)
        self._voided_in_a_row = 0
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

    async def sample(self, plan: Sequence[str], version: str) -> SampledBatch:
        """Plays the first batch of `plan`, which is what remains of the cycle, with the weights of `version`."""
        await self._run.ensure_served(self._role, version)
        names = list(plan[: self._evolver.groups_per_step])

        async def play(place: int) -> list[Trajectory]:
            return await self._play(names[place], remaining=len(plan) - place)

        return SampledBatch(names, await map_bounded(play, range(len(names)), self._run.config.concurrency), version)

    async def _play(self, name: str, remaining: int) -> list[Trajectory]:
        """Plays one instance's group, with seeds that follow from its place in the plan."""
        run = self._run
        video_id, tasks = self._instances[name]
        random = run.random("seeds", self._role, self._state.cycles, remaining)
        seeds = tuple(random.sample(range(2**31), self._evolver.group_size))
        version_id = await current(run.services.store, run.state.namespace, video_id)
        rollout = run.rollout("construction" if self._role == "controller" else "retrieval", version_id, tasks, seeds)
        try:
            group = await run.dispatcher.play(rollout)
        except Voided as error:
            self._voided_in_a_row += 1
            if self._voided_in_a_row >= MAX_VOIDED_IN_A_ROW:
                raise TechnicalError(f"{MAX_VOIDED_IN_A_ROW} groups in a row were voided: {error}") from None
            return []
        self._voided_in_a_row = 0
        return group
