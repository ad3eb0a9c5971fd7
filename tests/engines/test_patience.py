"""On a clock that jumps to the next timer, so that minutes take no time."""

import asyncio
import selectors

import pytest

from videoevolve.engines.patience import Patience, SilenceError

FOR_EVER = 1e6


class Jumping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout
        return []


@pytest.fixture
def run():
    selector = Jumping()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now
    yield loop.run_until_complete
    loop.close()


async def ask(patience, seconds, brief=False):
    """The outcome of a request that takes `seconds`, and how long it was waited for."""
    clock = asyncio.get_running_loop().time
    started, outcome = clock(), "answered"
    try:
        async with patience.wait(brief=brief):
            await asyncio.sleep(seconds)
    except SilenceError as silence:
        outcome = "give up" if silence.final else "try again"
    return outcome, clock() - started


async def together(patience, *seconds):
    return await asyncio.gather(*(ask(patience, each) for each in seconds))


def test_a_server_that_works_through_a_queue_is_waited_for(run):
    turns = range(200, 3400, 200)
    assert run(together(Patience(300, 16), *turns)) == [("answered", turn) for turn in turns]


def test_a_server_that_hangs_costs_one_long_wait_and_later_gets_its_time_again(run):
    patience = Patience(300, 16)
    assert run(together(patience, 10, FOR_EVER)) == [("answered", 10), ("try again", 310)]
    assert [run(ask(patience, FOR_EVER)) for _ in range(5)] == [("give up", 30)] * 5
    assert run(ask(patience, 200)) == ("answered", 200)


def test_a_slow_server_that_loses_a_request_is_still_given_its_usual_time(run):
    patience = Patience(300, 16)
    outcomes = [run(ask(patience, seconds)) for seconds in (45, FOR_EVER, 60)]
    assert outcomes == [("answered", 45), ("try again", 300), ("answered", 60)]


def test_one_answer_ends_the_doubt(run):
    patience = Patience(300, 16)
    run(ask(patience, FOR_EVER))
    assert run(together(patience, 1, 200)) == [("answered", 1), ("answered", 200)]


def test_a_lost_request_times_out_while_others_are_answered_and_raises_no_doubt(run):
    patience = Patience(300, 2)
    assert run(together(patience, FOR_EVER, 100, 200, 350))[0] == ("try again", 500)
    assert run(ask(patience, 200)) == ("answered", 200)


@pytest.mark.parametrize(("timeout", "brief"), [(5, 5), (100, 30), (3000, 300)])
def test_a_request_that_takes_no_work_is_waited_for_briefly(run, timeout, brief):
    assert run(ask(Patience(timeout, 16), FOR_EVER, brief=True)) == ("try again", brief)
