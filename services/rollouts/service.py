"""The rollouts service: jobs that outlive their caller's connection."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator

from videoevolve.core.errors import Busy, Conflict, InputError, NotFound, TooLarge, VideoEvolveError
from videoevolve.core.ports import Services
from videoevolve.core.ports.rollouts import Rollout, Trajectory
from videoevolve.core.rewards import LETTERS
from videoevolve.services.rollouts.groups import RolloutGroup, Scores

log = logging.getLogger(__name__)

MAX_JOBS = 1024
MAX_EPISODES = 4096
KEEP_SECONDS = 1800.0
"""How long a finished job waits for a caller who has not cancelled it."""


class RolloutJob:
    def __init__(self, services: Services, rollout: Rollout, scores: Scores) -> None:
        self.rollout = rollout
        self.trajectories: list[Trajectory] = []
        self.error: VideoEvolveError | None = None
        self.ended: float | None = None
        self.changed = asyncio.Event()
        self.task = asyncio.create_task(RolloutGroup(services, rollout, scores, self._add).play())
        self.task.add_done_callback(self._end)

    def _add(self, trajectory: Trajectory) -> None:
        self.trajectories.append(trajectory)
        self.changed.set()

    def _end(self, task: asyncio.Task[None]) -> None:
        error = NotFound(f"rollout {self.rollout.id!r} was cancelled") if task.cancelled() else task.exception()
        if error is None or isinstance(error, VideoEvolveError):
            self.error = error
        else:
            log.error("rollout %r failed", self.rollout.id, exc_info=error)
            self.error = VideoEvolveError(f"{type(error).__name__}: {error}")
        self.ended = time.monotonic()
        self.changed.set()


class RolloutService:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._jobs: dict[str, RolloutJob] = {}
        self._scores = Scores()

    async def submit(self, rollout: Rollout) -> None:
        _check(rollout)
        oldest = time.monotonic() - KEEP_SECONDS
        self._jobs = {name: job for name, job in self._jobs.items() if job.ended is None or job.ended > oldest}
        job = self._jobs.get(rollout.id)
        if job and job.rollout != rollout:
            raise Conflict(f"another rollout has the id {rollout.id!r}")
        if not job and len(self._jobs) >= MAX_JOBS:
            raise Busy(f"{MAX_JOBS} rollouts are held; cancel those whose results you have read")
        if not job or job.error:
            self._jobs[rollout.id] = RolloutJob(self._services, rollout, self._scores)

    async def results(self, rollout_id: str, after: int) -> AsyncIterator[Trajectory]:
        if after < 0:
            raise InputError("`after` counts trajectories, so it cannot be negative")
        if not (job := self._jobs.get(rollout_id)):
            raise NotFound(f"no rollout has the id {rollout_id!r}; submit it again")
        while True:
            if job.error:
                raise job.error
            if after < len(job.trajectories):
                yield job.trajectories[after]
                after += 1
            elif job.ended is None:
                job.changed.clear()
                await job.changed.wait()
            else:
                return

    async def cancel(self, rollout_id: str) -> None:
        if job := self._jobs.pop(rollout_id, None):
            job.task.cancel()
            await asyncio.wait([job.task])

    async def close(self) -> None:
        await asyncio.gather(*map(self.cancel, list(self._jobs)))


def _check(rollout: Rollout) -> None:
    if not 0 < len(rollout.id) <= 256:
        raise InputError("a rollout's id has 1 to 256 characters")
    if not rollout.seeds or len(set(rollout.seeds)) < len(rollout.seeds):
        raise InputError("a rollout needs a different seed for each trajectory")
    if not rollout.tasks and rollout.kind != "construction":
        raise InputError(f"a {rollout.kind} rollout needs a task")
    if len(rollout.seeds) * max(len(rollout.tasks), 1) > MAX_EPISODES:
        raise TooLarge(f"a rollout's seeds times its tasks may be at most {MAX_EPISODES}")
    if not (0 <= rollout.temperature <= 2 and 0 <= rollout.scorer_temperature <= 2):
        raise InputError("temperatures run from 0 to 2")
    for task in rollout.tasks:
        if not task.answers or not set(task.answers) <= set(LETTERS[: len(task.question.options)]):
            raise InputError(f"task {task.id!r} needs options, and answers that are their letters")
