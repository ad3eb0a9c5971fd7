"""Shares one small model among concurrent callers, by gathering their inputs into batches."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class MicroBatcher(Generic[T, R]):
    """Runs a blocking function off the event loop, one batch at a time, on whatever has queued up meanwhile."""

    def __init__(self, run: Callable[[list[T]], Sequence[R]], size: int) -> None:
        self._run, self._size = run, size
        self._waiting: deque[tuple[T, asyncio.Future[R]]] = deque()
        # One thread runs every batch, since each thread that runs a model keeps its own heap and worker threads.
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, items: Sequence[T]) -> list[R]:
        """The result for each item. Only one batch of them is queued at a time, so short requests get a turn."""
        results: list[R] = []
        for first in range(0, len(items), self._size):
            loop = asyncio.get_running_loop()
            entries = [(item, loop.create_future()) for item in items[first : first + self._size]]
            self._waiting += entries
            if self._worker is None or self._worker.done():
                self._worker = loop.create_task(self._drain())
            results += await asyncio.gather(*(future for _, future in entries))
        return results

    async def _drain(self) -> None:
        """Runs batches until the queue is empty. Items whose callers have left are dropped."""
        while self._waiting:
            taken = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
            if batch := [entry for entry in taken if not entry[1].done()]:
                await self._settle(batch)

    async def _settle(self, batch: list[tuple[T, asyncio.Future[R]]]) -> None:
        """Runs one batch, and hands each caller its result or the batch's error."""
        try:
            items = [item for item, _ in batch]
            results = await asyncio.get_running_loop().run_in_executor(self._thread, self._run, items)
        except Exception as error:
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        for (_, future), result in zip(batch, results, strict=True):
            if not future.done():
                future.set_result(result)
