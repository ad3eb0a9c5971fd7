import pytest

from videoevolve.core.errors import Unavailable
from videoevolve.library.live.retries import Retries


async def test_once_an_outage_has_lasted_too_long_each_call_has_one_try():
    tries = []

    async def work():
        tries.append(None)
        raise Unavailable("away")

    retries = Retries(0.0)
    for _ in range(3):
        with pytest.raises(Unavailable):
            await retries.run(work)
    assert len(tries) == 3
