import asyncio
from dataclasses import replace

import pytest

from tests.trainer.groups import scored
from videoevolve.core.errors import Conflict, ModelRejected, NotFound, Unavailable
from videoevolve.core.ports.rollouts import Rollout
from videoevolve.trainer.dispatch import Dispatcher, Voided

JOB = Rollout("job", "construction", "version", (), (2, 1))


class Host:
    """Fails part-way through a group, once for each error."""

    def __init__(self, *errors):
        self.errors, self.submitted, self.cancelled = list(errors), [], []

    async def submit(self, rollout):
        self.submitted.append(rollout)

    async def results(self, rollout_id, after):
        yield replace(scored(), seed=2)
        if self.errors:
            raise self.errors.pop()
        yield replace(scored(), seed=1)

    async def cancel(self, rollout_id):
        self.cancelled.append(rollout_id)


async def test_a_failed_group_is_played_again_whole():
    host = Host(Unavailable("down"), NotFound("restarted"))
    assert [one.seed for one in await Dispatcher([host], pause=0).play(JOB)] == [1, 2]
    assert (host.submitted, host.cancelled) == ([JOB] * 3, ["job"])


async def test_a_group_that_keeps_failing_is_voided():
    with pytest.raises(Voided, match="down"):
        await Dispatcher([Host(*[Unavailable("down")] * 3)], pause=0).play(JOB)


@pytest.mark.parametrize("error", [Conflict("other weights"), ModelRejected("bad key")])
async def test_what_no_retry_can_mend_stops_the_run(error):
    with pytest.raises(type(error)):
        await Dispatcher([Host(error)], pause=0).play(JOB)


@pytest.mark.parametrize(("kind", "at_once"), [("construction", 4), ("probe", 2)])
async def test_groups_begin_only_while_their_episodes_have_room(kind, at_once):
    host, under_way = Host(), []

    async def results(rollout_id, after):
        await asyncio.sleep(0.01)
        under_way.append(len(host.submitted) - len(host.cancelled))
        yield scored()

    host.results = results
    dispatcher = Dispatcher([host], episodes=9)
    await asyncio.gather(*(dispatcher.play(replace(JOB, kind=kind)) for _ in range(10)))
    assert (max(under_way), len(under_way)) == (at_once, 10)
