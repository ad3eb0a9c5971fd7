"""Getting rollouts played: here, on Ray actors, or by a rollouts service elsewhere."""

import asyncio
import logging
import math
import secrets
import zlib
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress

from pydantic import SecretStr

from videoevolve.core.errors import DiskFull, InputError, ModelRejected, NotFound, VideoEvolveError
from videoevolve.core.ports.rollouts import Rollout, Rollouts, Trajectory
from videoevolve.engines.capacity import CapacityQueue
from videoevolve.settings import TLS, ServerSettings, Settings
from videoevolve.trainer.config import Ray, TrainConfig
from videoevolve.wiring import Wiring

log = logging.getLogger(__name__)

SERVICES = ("frames", "writer", "embedding", "store", "tools", "policy")
ATTEMPTS = 3


class Voided(VideoEvolveError):
    """A group that technical failures kept from completing."""


class Dispatcher:
    """Sends groups to the rollouts service. A group waits while it would bring those under way past `episodes`."""

    def __init__(self, hosts: Sequence[Rollouts], episodes: float = math.inf, pause: float = 1.0) -> None:
        self._hosts = hosts
        self._queue = CapacityQueue(capacity=episodes)
        self._pause = pause

    async def play(self, rollout: Rollout) -> list[Trajectory]:
        """The whole group in a fixed order, or an error. A technical failure is tried again with the same seeds."""
        conditions = 2 if rollout.kind == "probe" else 1
        async with self._queue.admitted(len(rollout.seeds) * max(len(rollout.tasks), 1) * conditions):
            return await self._play(rollout)

    async def _play(self, rollout: Rollout) -> list[Trajectory]:
        # One memory's jobs go to one host, which remembers its scores.
        host = self._hosts[zlib.crc32(rollout.version_id.encode()) % len(self._hosts)]
        try:
            for attempt in range(ATTEMPTS):
                await asyncio.sleep(self._pause * attempt**2)
                try:
                    await host.submit(rollout)
                    group = [trajectory async for trajectory in host.results(rollout.id, 0)]
                    return sorted(group, key=lambda one: (one.task_id, one.seed, one.memory_only))
                except VideoEvolveError as error:
                    # A host that has restarted no longer knows the job.
                    if isinstance(error, InputError | ModelRejected | DiskFull) and not isinstance(error, NotFound):
                        raise
                    failure = error
                    log.warning("%s rollout failed: %s", rollout.kind, error)
            raise Voided(f"a {rollout.kind} rollout failed {ATTEMPTS} times: {failure}")
        finally:
            with suppress(VideoEvolveError):
                await host.cancel(rollout.id)


async def open_dispatcher(wiring: Wiring, config: TrainConfig, stack: AsyncExitStack) -> Dispatcher:
    ray = config.ray
    if wiring.settings.services.rollouts or not ray.enabled:
        return Dispatcher([wiring.rollouts], config.episodes)

    from videoevolve.trainer.actors import RolloutActor

    settings = await _serve_the_rest(wiring, ray, stack)
    actors = [RolloutActor(settings) for _ in range(ray.rollout_actors)]
    for actor in actors:
        stack.callback(actor.close)
    return Dispatcher(actors, config.episodes)


async def _serve_the_rest(wiring: Wiring, ray: Ray, stack: AsyncExitStack) -> Settings:
    """Settings for the actors, in which each service that runs in this process has a loopback address."""
    from videoevolve.rpc.server import serving

    settings = wiring.settings
    embedded = [name for name in SERVICES if not getattr(settings.services, name)]
    if embedded and (ray.address or settings.tls != TLS()):
        raise InputError(f"on a Ray cluster or under TLS every service needs an address; set services.{embedded[0]}")
    token = SecretStr(settings.token or (secrets.token_urlsafe(32) if embedded else ""))
    private = settings.model_copy(update={"server": ServerSettings(port=0), "api_key": token, "api_key_file": None})
    served = {name: await stack.enter_async_context(serving(name, getattr(wiring, name), private)) for name in embedded}
    return private.model_copy(update={"services": settings.services.model_copy(update=served)})
