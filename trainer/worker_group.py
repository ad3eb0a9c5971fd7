"""The learner's workers as one, whether they are Ray actors or an object in this process."""

import asyncio
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from videoevolve.core.errors import InputError
from videoevolve.engines.resident import return_memory, trim_heap
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.learner.rows import TrainingRow, micro_batches
from videoevolve.trainer.learner.spec import LearnerSpec


class WorkerGroup:
    """Sends each call to every worker. A worker is a function that calls a method of its learner by name."""

    def __init__(self, workers: Sequence[Callable[..., Awaitable[Any]]], micro_batch_tokens: int) -> None:
        self._workers = workers
        self._tokens = micro_batch_tokens

    async def step(self, rows: Sequence[TrainingRow], learning_rate: float) -> dict[str, float]:
        shares = zip(self._workers, micro_batches(rows, self._tokens, len(self._workers)), strict=True)
        total: Counter[str] = Counter()
        for metrics in await asyncio.gather(*(call("step", batches, learning_rate) for call, batches in shares)):
            total.update(metrics)
        return dict(total)

    async def export(self, folder: Path, standalone: bool) -> None:
        await self._all("export", folder.absolute(), standalone)

    async def save(self, folder: Path) -> None:
        await self._all("save", folder.absolute())

    async def restore(self, folder: Path) -> None:
        await self._all("restore", folder.absolute())

    async def _all(self, *arguments: Any) -> None:
        await asyncio.gather(*(call(*arguments) for call in self._workers))


@asynccontextmanager
async def open_worker_group(
    config: TrainConfig, model: str, loss: Literal["policy", "imitation"]
) -> AsyncIterator[WorkerGroup]:
    """Starts a learner's workers, and frees their GPUs on the way out, so that the two policies can take turns."""
    learning = config.learner
    spec = LearnerSpec(
        model=str(Path(model).absolute()) if Path(model).is_dir() else model,
        loss=loss,
        clip=config.objective.clip,
        kl_coefficient=config.objective.kl_coefficient,
        seed=config.seed,
        **learning.model_dump(exclude={"workers", "micro_batch_tokens"}),
    )
    if not config.ray.enabled:
        if learning.workers > 1:
            raise InputError("learner.workers above 1 needs ray.enabled")
        async with _local_worker(spec) as worker:
            yield WorkerGroup([worker], learning.micro_batch_tokens)
        return

    from videoevolve.trainer.actors import learner_actors

    meeting = config.out.absolute() / f".meeting-{secrets.token_hex(8)}"
    meeting.parent.mkdir(parents=True, exist_ok=True)
    async with AsyncExitStack() as stack:
        stack.callback(meeting.unlink, missing_ok=True)
        workers = learner_actors(spec, learning.workers, stack)
        await asyncio.gather(*(call("start", spec, rank, len(workers), meeting) for rank, call in enumerate(workers)))
        yield WorkerGroup(workers, learning.micro_batch_tokens)


@asynccontextmanager
async def _local_worker(spec: LearnerSpec) -> AsyncIterator[Callable[..., Awaitable[Any]]]:
    """A learner in this process. It keeps to one thread, since glibc holds on to each thread's peak memory."""
    from videoevolve.trainer.learner.learner import Learner

    thread = ThreadPoolExecutor(1, "learner")
    learners = [await asyncio.wrap_future(thread.submit(Learner, spec))]

    async def call(name: str, *arguments: Any) -> Any:
        if name == "export":  # once an RL step, whose rows of all lengths leave the heap in fragments
            trim_heap()
        return await asyncio.wrap_future(thread.submit(getattr(learners[0], name), *arguments))

    try:
        yield call
    finally:
        thread.shutdown(wait=False)
        learners.clear()
        return_memory()
