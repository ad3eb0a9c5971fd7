"""Waiting for a service that is away, or for room on the disk."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from videoevolve.core.errors import Busy, DiskFull, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

LONGEST_PAUSE = 5.0


class Retries:
    """Tries work again until failures have lasted `seconds`. From then until a success, each call has one try."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._failing_since: float | None = None

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        pause = 0.125
        while True:
            try:
                result = await work()
            except (Unavailable, Busy, DiskFull) as error:
                if self._failing_since is None:
                    self._failing_since = time.monotonic()
                    log.warning("a live source waits: %s", error)
                if time.monotonic() - self._failing_since >= self._seconds:
                    raise
                await asyncio.sleep(pause := min(2 * pause, LONGEST_PAUSE))
            else:
                self._failing_since = None
                return result


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """For work without which a source cannot go on, so that it is tried for as long as it takes."""
    return await Retries().run(work)
