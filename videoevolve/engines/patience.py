"""How long to wait for a model server: long for one that is slow, and not many times over for one that hangs."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

BRIEF_SECONDS = 30.0
DOUBT = 5
"""For this many short waits after a silence, all waits are short. Then a server that is back gets its time again."""


class SilenceError(Exception):
    """`final` if another try is not worth its time."""

    def __init__(self, seconds: float, final: bool) -> None:
        super().__init__(f"did not answer within {seconds:g} s")
        self.final = final


class Patience:
    """A server may queue what it is sent, so each answer starts the others' waits anew, up to `queue` times each."""

    def __init__(self, timeout: float, queue: int) -> None:
        self._timeout, self._queue = timeout, queue
        self._brief = max(timeout / 10, min(timeout, BRIEF_SECONDS))
        self._short = self._brief
        """Twice the slowest answer so far, so that a slow server is not failed for losing one request."""
        self._renewals: dict[asyncio.Timeout, int] = {}
        self._silent_at = self._doubted_until = -math.inf

    @asynccontextmanager
    async def wait(self, *, brief: bool) -> AsyncIterator[None]:
        """Around one request; `brief` if it takes the server no work. Raises SilenceError."""
        clock = asyncio.get_running_loop().time
        started = clock()
        doubted = started < self._doubted_until
        limit = asyncio.timeout(self._brief if brief else self._short if doubted else self._timeout)
        try:
            async with limit:
                self._renewals[limit] = 0
                yield
        except TimeoutError:
            if self._renewals[limit] or not (brief or doubted):
                if (limit.when() or 0.0) >= self._silent_at:
                    self._doubted_until = clock() + DOUBT * self._short
                raise SilenceError(self._timeout, final=False) from None
            raise SilenceError(self._timeout if doubted else self._brief, final=doubted) from None
        finally:
            del self._renewals[limit]
        self._short = min(self._timeout, max(self._short, 2 * (clock() - started)))
        self._silent_at, self._doubted_until = clock() + self._timeout, -math.inf
        for other, count in self._renewals.items():
            if count < self._queue and not other.expired():
                other.reschedule(self._silent_at)
                self._renewals[other] += 1
