"""The two ways that builds are run: at once by the process that asked, or from the store's queue by a server."""

import asyncio
import logging
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, Protocol

from videoevolve.core.errors import TechnicalError, Unavailable, VideoEvolveError
from videoevolve.core.ports import Store
from videoevolve.core.tracing import request_id
from videoevolve.core.videos import Job
from videoevolve.library.collection import Collector
from videoevolve.library.ingest import Ingest
from videoevolve.settings import ServerSettings

log = logging.getLogger(__name__)

OUTAGE_SECONDS = 600.0
"""A job fails once a service has been away this long without a break."""


class Builds(Protocol):
    """Runs a library's jobs in the background."""

    async def submit(self, job: Job) -> None: ...

    async def pending(self) -> set[str]:
        """The ids of the videos with a job that is running, or that some process will run."""

    async def stop(self, video_id: str) -> None:
        """End this process's work on a deleted video, so that none of it is stored if the video is added again."""

    async def close(self) -> None: ...


class _Running:
    """The jobs that this process has started."""

    def __init__(self) -> None:
        self._running: dict[asyncio.Task[None], Job] = {}

    async def stop(self, video_id: str) -> None:
        await cancel(*(task for task, job in self._running.items() if job.video_id == video_id))

    def _start(self, job: Job, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running[task] = job
        task.add_done_callback(self._running.pop)
        return task


class DirectBuilds(_Running):
    """Builds one video at a time, and only what this process was asked for, so Ctrl-C leaves no job behind.

    `shared` says that servers use the same store. Otherwise nothing runs the jobs in its queue, and they do not count
    as pending.
    """

    def __init__(self, ingest: Ingest, store: Store, *, shared: bool) -> None:
        super().__init__()
        self._ingest = ingest
        self._store = store
        self._shared = shared
        self._turn = asyncio.Lock()

    async def submit(self, job: Job) -> None:
        self._start(job, self._run(job))

    async def pending(self) -> set[str]:
        queued = await self._store.unfinished() if self._shared else ()
        return {*queued, *(job.video_id for job in self._running.values())}

    async def close(self) -> None:
        await cancel(*self._running)

    async def _run(self, job: Job) -> None:
        async with self._turn:
            with suppress(Exception):  # recorded on the video, where the caller reads it
                await self._ingest.run(job)


class QueuedBuilds(_Running):
    """Shares the store's queue with every other gateway. A job outlives the process that accepted it."""

    def __init__(self, ingest: Ingest, store: Store, collector: Collector, settings: ServerSettings) -> None:
        super().__init__()
        self._ingest = ingest
        self._store = store
        self._settings = settings
        loops = [collector.run_rounds(), *(self._work(uuid.uuid4().hex) for _ in range(settings.builders))]
        self._tasks = [asyncio.create_task(loop) for loop in loops]

    async def submit(self, job: Job) -> None:
        await self._store.enqueue(job, self._settings.max_jobs)

    async def pending(self) -> set[str]:
        return set(await self._store.unfinished())

    async def close(self) -> None:
        await cancel(*self._tasks)

    async def _work(self, worker: str) -> None:
        """One worker's loop, which leases a job and runs it."""
        while True:
            try:
                if job := await self._store.claim(worker, self._settings.lease_seconds, 2.0):
                    await self._hold(worker, job)
            except VideoEvolveError as error:
                log.warning("the job queue is out of reach: %s", error)
                await asyncio.sleep(1.0)

    async def _hold(self, worker: str, job: Job) -> None:
        """Runs a job while renewing its lease. It stops if its video is deleted or another worker takes it over."""
        request_id.set(job.request_id or "-")
        log.info("building %s", job.video_id)
        task = self._start(job, self._outlast_outages(job))
        try:
            while not (await asyncio.wait([task], timeout=min(1.0, self._settings.lease_seconds / 4)))[0]:
                with suppress(TechnicalError):
                    if not await self._store.heartbeat(worker, job.id):
                        return
            await self._store.finish(job.id)
        finally:
            await cancel(task)

    async def _outlast_outages(self, job: Job) -> None:
        """Runs a job, trying again while a service is unavailable, for up to `OUTAGE_SECONDS`."""
        clock = asyncio.get_running_loop().time
        deadline, pause = None, 0.25
        while True:
            started = clock()
            try:
                await self._ingest.attempt(job)
                return
            except Exception as error:
                if deadline is None or clock() - started > OUTAGE_SECONDS:
                    deadline = clock() + OUTAGE_SECONDS
                if not isinstance(error, Unavailable) or clock() > deadline:
                    await self._ingest.fail(job, error)
                    return
                log.warning("building %s waits for a service: %s", job.video_id, error)
                await self._ingest.wait(job, error)
                pause = min(2 * pause, 5.0)
                await asyncio.sleep(pause)


async def cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
