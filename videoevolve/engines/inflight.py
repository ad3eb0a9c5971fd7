"""How many requests one model server is sent at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

ANSWERS_PER_INCREASE = 50
"""After this many answers in a row, a lowered limit goes up by one, since the server may only have been busy."""


class InFlightLimit:
    """A semaphore whose size falls when the server cannot keep up, and slowly returns to `most`."""

    def __init__(self, most: int) -> None:
        self.limit = most
        self.in_flight = 0
        self._most = most
        self._permits = asyncio.Semaphore(most)
        self._surplus = 0  # permits that exist beyond the limit, and are withdrawn as they come free
        self._answers = 0

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        await self._permits.acquire()
        while self._surplus:
            self._surplus -= 1
            await self._permits.acquire()
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1
            self._permits.release()

    def lower_to(self, limit: int) -> None:
        """Requests that are under way go on. The limit never falls below one."""
        limit = min(self.limit, max(1, limit))
        self._surplus += self.limit - limit
        self.limit = limit
        self._answers = 0

    def cap(self, most: int) -> None:
        """Lower the limit for good."""
        self._most = min(self._most, most)
        self.lower_to(most)

    def note_answer(self) -> None:
        self._answers += 1
        if self._answers >= ANSWERS_PER_INCREASE and self.limit < self._most:
            self._answers = 0
            self.limit += 1
            self._permits.release()
