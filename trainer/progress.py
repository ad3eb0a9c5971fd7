"""Progress bars, and a line in the log as each piece of work ends."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.progress import Progress

from videoevolve.core.concurrency import map_bounded

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")


class Tracker:
    def __init__(self, bars: Progress | None = None) -> None:
        self._bars = bars or Progress(disable=True)

    @contextmanager
    def bar(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        """Shows a progress bar, and yields the function that advances it."""
        task, started = self._bars.add_task(title, total=total), time.monotonic()
        try:
            yield lambda amount: self._bars.advance(task, amount)
        finally:
            self._bars.remove_task(task)
        log.info("%s: %d in %.0f s", title, total, time.monotonic() - started)

    async def map(self, title: str, work: Callable[[T], Awaitable[R]], items: Sequence[T], limit: int) -> list[R]:
        async def counted(item: T) -> R:
            result = await work(item)
            advance(1)
            return result

        with self.bar(title, len(items)) as advance:
            return await map_bounded(counted, items, limit)
