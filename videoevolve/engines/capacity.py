"""A queue that lets work begin only while there is room for it."""

import asyncio
import heapq
import itertools
import math
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager


class CapacityQueue:
    """Runs at most `count` pieces of work at once, whose sizes add up to at most `capacity`.

    Work begins in order of priority, highest first, and then of arrival. Nothing overtakes the first in line, so large
    work does not starve. Work that is larger than the whole capacity runs alone.
    """

    def __init__(self, count: float = math.inf, capacity: float = math.inf) -> None:
        self._count, self._capacity = count, capacity
        self._arrivals = itertools.count()
        self._waiting: list[tuple[float, int, float, asyncio.Future[None]]] = []
        self._running: dict[int, float] = {}

    @asynccontextmanager
    async def admitted(self, size: float = 0, priority: float = 0) -> AsyncIterator[None]:
        arrival, turn = next(self._arrivals), asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-priority, arrival, size, turn))
        try:
            self._admit()
            await turn
            yield
        finally:
            self._running.pop(arrival, None)
            self._admit()

    def alone(self) -> AbstractAsyncContextManager[None]:
        """Waits for the work that is running to end, and holds back all other work."""
        return self.admitted(size=math.inf, priority=math.inf)

    def _admit(self) -> None:
        while self._waiting:
            _, arrival, size, turn = self._waiting[0]
            if not turn.cancelled():
                if not self._has_room(size):
                    return
                self._running[arrival] = size
                turn.set_result(None)
            heapq.heappop(self._waiting)

    def _has_room(self, size: float) -> bool:
        total = sum(self._running.values()) + size
        fits = len(self._running) < self._count and total <= self._capacity and math.isfinite(total)
        return fits or not self._running
