"""Running a stream of work a few items at a time."""

import asyncio
import os
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def usable_cores() -> int:
    """The cores that this process may run on, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


async def for_each(items: AsyncIterable[T], work: Callable[[T], Awaitable[None]], limit: int) -> None:
    """Runs `work` on each item, `limit` at a time, reading one item ahead. The first error cancels the rest."""
    slots = asyncio.Semaphore(limit)

    async def run(item: T) -> None:
        await work(item)
        slots.release()

    try:
        async with asyncio.TaskGroup() as tasks:
            async for item in items:
                await slots.acquire()
                tasks.create_task(run(item))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    finally:
        if close := getattr(items, "aclose", None):
            await close()


async def map_bounded(work: Callable[[T], Awaitable[R]], items: Iterable[T], limit: int) -> list[R]:
    """Like `for_each`, but returns the results, in the items' order."""
    results: dict[int, R] = {}

    async def numbered() -> AsyncIterator[tuple[int, T]]:
        for pair in enumerate(items):
            yield pair

    async def keep(pair: tuple[int, T]) -> None:
        results[pair[0]] = await work(pair[1])

    await for_each(numbered(), keep, limit)
    return [results[index] for index in range(len(results))]


async def both(first: Awaitable[T], second: Awaitable[R]) -> tuple[T, R]:
    """Like `asyncio.gather`, but an error in one cancels the other."""
    one, other = asyncio.ensure_future(first), asyncio.ensure_future(second)
    try:
        await asyncio.gather(one, other)
        return one.result(), other.result()
    finally:
        one.cancel()
        other.cancel()
        await asyncio.gather(one, other, return_exceptions=True)
