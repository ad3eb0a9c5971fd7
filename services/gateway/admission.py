"""Limits how many queries run and wait at once, and cancels a query whose caller has disconnected."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from prometheus_client import Gauge
from starlette.requests import Request

from videoevolve.core.errors import Busy, InputError

T = TypeVar("T")

QUERIES = Gauge("videoevolve_queries", "Queries that are running or waiting")


class CallerLeft(InputError):
    code, status = "caller_left", 499


class Admission:
    """Lets `running` queries run at once and `waiting` more queue. Any beyond that are refused as Busy."""

    def __init__(self, running: int, waiting: int) -> None:
        self._slots = asyncio.Semaphore(running)
        self._room = running + waiting

    def check_room(self) -> None:
        if self._room == 0:
            raise Busy("too many queries are waiting; try again in a moment")

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        self.check_room()
        self._room -= 1
        try:
            with QUERIES.track_inprogress():
                async with self._slots:
                    yield
        finally:
            self._room += 1

    async def run(self, request: Request, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Does the work in its turn, and cancels it if the caller leaves. The request's body must have been read."""

        async def admitted() -> T:
            async with self.turn():
                return await work()

        task, gone = asyncio.create_task(admitted()), asyncio.create_task(_disconnection(request))
        try:
            await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise CallerLeft("the caller left")
            return task.result()
        finally:
            task.cancel()
            gone.cancel()


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
