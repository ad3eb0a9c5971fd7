import asyncio

import pytest

from videoevolve.core.concurrency import both, for_each, map_bounded
from videoevolve.core.errors import NotFound


async def test_results_keep_their_order_and_the_limit_holds():
    running, busiest = set(), 0

    async def square(number):
        nonlocal busiest
        running.add(number)
        busiest = max(busiest, len(running))
        for _ in range(10 - number):
            await asyncio.sleep(0)
        running.remove(number)
        return number * number

    assert await map_bounded(square, range(10), 3) == [n * n for n in range(10)]
    assert busiest == 3


async def test_the_first_error_cancels_the_rest_and_closes_the_stream():
    log = []

    async def numbers():
        try:
            for number in range(100):
                log.append(number)
                yield number
        finally:
            log.append("closed")

    async def work(number):
        if number == 1:
            raise NotFound("gone")
        await asyncio.Event().wait()

    with pytest.raises(NotFound):
        await for_each(numbers(), work, 2)
    assert log == [0, 1, 2, "closed"]


async def test_both_cancels_the_other_on_an_error():
    async def fail():
        raise NotFound("gone")

    forever = asyncio.ensure_future(asyncio.Event().wait())
    with pytest.raises(NotFound):
        await both(forever, fail())
    assert forever.cancelled()
