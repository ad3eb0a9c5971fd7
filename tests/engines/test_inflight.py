import asyncio
from contextlib import AsyncExitStack

from videoevolve.engines.inflight import ANSWERS_PER_INCREASE, InFlightLimit


async def most_at_once(limit):
    """How many of 20 requests are let in together."""
    seen = []

    async def request():
        async with limit.slot():
            await asyncio.sleep(0)
            seen.append(limit.in_flight)

    await asyncio.gather(*(request() for _ in range(20)))
    return max(seen)


async def test_a_limit_falls_while_requests_run_and_returns_no_further_than_its_cap():
    limit = InFlightLimit(8)
    async with AsyncExitStack() as running:
        for _ in range(6):
            await running.enter_async_context(limit.slot())
        limit.lower_to(0)
    assert await most_at_once(limit) == 1
    limit.cap(3)
    for expected in (2, 3, 3):
        for _ in range(ANSWERS_PER_INCREASE):
            limit.note_answer()
        assert await most_at_once(limit) == expected
