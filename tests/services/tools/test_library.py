import asyncio

import pytest

from videoevolve.services.tools.library import OVERHEAD, LoadingCache


async def test_one_load_serves_every_caller_even_if_the_first_leaves():
    shared, loads, go = LoadingCache(100), [], asyncio.Event()

    async def load():
        loads.append(await go.wait())
        return "value"

    first, second = (asyncio.create_task(shared.get(("key",), load)) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    go.set()

    assert (await second, await shared.get(("key",), load), len(loads)) == ("value", "value", 1)


async def test_the_least_recently_used_goes_and_a_failure_is_not_kept():
    shared, loads = LoadingCache(2 * (OVERHEAD + 1)), []

    async def get(name):
        async def load():
            loads.append(name)
            return {"a": "1", "b": "2", "c": "3"}[name]

        return await shared.get((name,), load)

    for name in "abacab":
        await get(name)
    for _ in range(2):
        with pytest.raises(KeyError):
            await get("x")

    assert "".join(loads) == "abcbxx"
