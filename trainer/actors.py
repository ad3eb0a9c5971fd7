"""Ray actors that host the rollouts service and the learner. Import this only inside `ray_session`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import ray

from videoevolve.core.errors import InputError, TechnicalError, Unavailable, VideoEvolveError, error_for
from videoevolve.core.ports.rollouts import Rollout, Trajectory
from videoevolve.services.rollouts.service import RolloutService
from videoevolve.settings import Settings
from videoevolve.trainer.learner.spec import LearnerSpec
from videoevolve.wiring import Wiring


async def _result(reference: Awaitable[Any]) -> Any:
    try:
        return await reference
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, VideoEvolveError):
            raise error_for(error.cause.code, str(error.cause)) from None
        raise TechnicalError(f"{type(error.cause).__name__}: {error.cause}") from error
    except ray.exceptions.RayError as error:
        raise Unavailable(f"a Ray worker was lost: {str(error).splitlines()[0]}") from error


class RolloutHost:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _service(self) -> RolloutService:
        """The rollout service. It is made on the actor's event loop, to which its gRPC channels then belong."""
        return RolloutService(Wiring(self._settings, AsyncExitStack()).services)

    async def submit(self, rollout: Rollout) -> None:
        await self._service.submit(rollout)

    async def results(self, rollout_id: str, after: int) -> list[Trajectory]:
        return [trajectory async for trajectory in self._service.results(rollout_id, after)]

    async def cancel(self, rollout_id: str) -> None:
        await self._service.cancel(rollout_id)


class RolloutActor:
    """The rollouts port, on an actor that Ray restarts if it dies. `settings` give every other service's address."""

    def __init__(self, settings: Settings) -> None:
        self._actor = ray.remote(num_cpus=0, max_restarts=-1)(RolloutHost).remote(settings)

    async def submit(self, rollout: Rollout) -> None:
        await _result(self._actor.submit.remote(rollout))

    async def results(self, rollout_id: str, after: int) -> AsyncIterator[Trajectory]:
        for trajectory in await _result(self._actor.results.remote(rollout_id, after)):
            yield trajectory

    async def cancel(self, rollout_id: str) -> None:
        await _result(self._actor.cancel.remote(rollout_id))

    def close(self) -> None:
        ray.kill(self._actor)


class LearnerHost:
    def start(self, spec: LearnerSpec, rank: int, workers: int, meeting: Path) -> None:
        import torch

        from videoevolve.trainer.learner.learner import Learner

        if workers > 1:
            # Meeting through a file opens no listener, and the workers share a disk for checkpoints anyway.
            backend = "nccl" if ray.get_gpu_ids() else "gloo"
            torch.distributed.init_process_group(backend, f"file://{meeting}", timedelta(hours=1), workers, rank)
        self._learner = Learner(spec, rank, workers)

    def call(self, method: str, *arguments: Any) -> Any:
        return self.start(*arguments) if method == "start" else getattr(self._learner, method)(*arguments)


def learner_actors(spec: LearnerSpec, workers: int, stack: AsyncExitStack) -> list[Callable[..., Awaitable[Any]]]:
    """For each worker, a function that calls one of its learner's methods by name."""
    resources = ray.cluster_resources()
    gpu = spec.device == "cuda" or (spec.device == "auto" and "GPU" in resources)
    if gpu and resources.get("GPU", 0) < workers:
        raise InputError(f"learner.workers is {workers}, and Ray has {resources.get('GPU', 0):.0f} GPUs")
    cpus = 0 if gpu else int(resources["CPU"]) // workers

    def worker() -> Callable[..., Awaitable[Any]]:
        actor = ray.remote(num_cpus=cpus, num_gpus=int(gpu))(LearnerHost).remote()
        stack.callback(ray.kill, actor)
        return lambda *arguments: _result(actor.call.remote(*arguments))

    return [worker() for _ in range(workers)]
