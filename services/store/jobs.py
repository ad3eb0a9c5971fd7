"""The queue of ingest jobs."""

import asyncio
import time
from contextlib import suppress
from functools import cached_property

from videoevolve.core.codec import dumps
from videoevolve.core.errors import Busy
from videoevolve.core.videos import Job
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import JOBS, TICKETS, Database, Ticket, blocking

POLL_SECONDS = 1.0
"""How soon a waiting worker sees a lease that has run out, or a job that another process has queued."""


def withdraw(change: Change, job_id: str, ticket: Ticket) -> None:
    """Adds to a change the removal of a job from the queue."""
    change.rows[JOBS, job_id] = change.rows[TICKETS, str(ticket.number)] = None
    change.dequeued.append(ticket.number)


class JobTables(Database):
    """The store's job methods. `JOBS` maps a job's id to its ticket, and `TICKETS` a ticket's number to the job."""

    @cached_property
    def _queued(self) -> asyncio.Event:
        """Set when this process queues its next job, and then replaced."""
        return asyncio.Event()

    async def enqueue(self, job: Job, limit: int) -> None:
        await self._enqueue(job, limit)
        self._queued.set()
        del self._queued

    @blocking
    def _enqueue(self, job: Job, limit: int) -> None:
        def plan(change: Change) -> None:
            self.entry(job.namespace, job.video_id)
            unfinished = self.records.rows(JOBS)
            if job.id in unfinished:
                return
            if len(unfinished) >= limit:
                raise Busy(f"{len(unfinished)} videos are waiting to be built; try again later")
            number = self.add(change, "tickets", 1)
            change.rows[JOBS, job.id] = dumps(Ticket(number, job.video_id, job.namespace))
            change.rows[TICKETS, str(number)] = dumps(job)
            change.queued.append(number)

        self.records.transact(plan)

    async def claim(self, worker: str, lease: float, wait: float) -> Job | None:
        """Leases the next job to a worker, waiting up to `wait` seconds for one.

        It polls, because a blocking read would hold a thread and would not wake when another worker's lease runs out.
        """
        deadline = time.monotonic() + wait
        while True:
            queued = self._queued
            if (job := await self._take(worker, lease)) or (left := deadline - time.monotonic()) <= 0:
                return job
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, POLL_SECONDS)):
                    await queued.wait()

    @blocking
    def heartbeat(self, worker: str, job_id: str) -> bool:
        ticket = self.read(JOBS, job_id, Ticket)
        return ticket is not None and self.records.renew(worker, ticket.number)

    @blocking
    def finish(self, job_id: str) -> None:
        def plan(change: Change) -> None:
            if ticket := self.read(JOBS, job_id, Ticket):
                withdraw(change, job_id, ticket)

        self.records.transact(plan)

    @blocking
    def unfinished(self) -> tuple[str, ...]:
        tickets = sorted(self.read_all(JOBS, Ticket).values(), key=lambda ticket: ticket.number)
        return tuple(ticket.video_id for ticket in tickets)

    @blocking
    def _take(self, worker: str, lease: float) -> Job | None:
        number = self.records.take(worker, lease)
        return None if number is None else self.read(TICKETS, str(number), Job)
