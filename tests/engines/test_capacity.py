import asyncio

from videoevolve.engines.capacity import CapacityQueue


class Jobs:
    """Named jobs that hold their place until they are ended."""

    def __init__(self):
        self.running, self.tasks = [], {}

    async def start(self, name, admission):
        async def hold():
            async with admission:
                self.running.append(name)
                try:
                    await asyncio.Event().wait()
                finally:
                    self.running.remove(name)

        self.tasks[name] = asyncio.create_task(hold())
        await asyncio.sleep(0)

    async def end(self, *names):
        for name in names:
            self.tasks[name].cancel()
        await asyncio.wait([self.tasks[name] for name in names])
        await asyncio.sleep(0)


async def test_small_work_does_not_overtake_large_work_that_waits():
    queue, jobs = CapacityQueue(capacity=10), Jobs()
    for name, size in (("first", 6), ("large", 25), ("small", 1)):
        await jobs.start(name, queue.admitted(size))
    assert jobs.running == ["first"]
    await jobs.end("first")
    assert jobs.running == ["large"]
    await jobs.end("large")
    assert jobs.running == ["small"]


async def test_priority_decides_who_gets_a_free_place():
    queue, jobs = CapacityQueue(count=2), Jobs()
    for name, priority in (("a", 0), ("b", 0), ("new", 0), ("far", 3), ("begun", 1)):
        await jobs.start(name, queue.admitted(priority=priority))
    await jobs.end("a", "b")
    assert jobs.running == ["far", "begun"]


async def test_work_that_runs_alone_waits_for_the_rest_and_holds_it_back():
    queue, jobs = CapacityQueue(), Jobs()
    for name, admission in (("before", queue.admitted()), ("alone", queue.alone()), ("after", queue.admitted())):
        await jobs.start(name, admission)
    assert jobs.running == ["before"]
    await jobs.end("before")
    assert jobs.running == ["alone"]
    await jobs.end("alone")
    assert jobs.running == ["after"]


async def test_cancelled_work_leaves_its_place_whether_it_waits_or_was_just_admitted():
    queue, jobs = CapacityQueue(capacity=10), Jobs()
    for name, size in (("first", 6), ("gives up", 9), ("fits", 4), ("admitted", 6), ("last", 6)):
        await jobs.start(name, queue.admitted(size))
    await jobs.end("gives up")
    assert jobs.running == ["first", "fits"]
    jobs.tasks["first"].cancel()
    await asyncio.sleep(0)
    await jobs.end("admitted")
    assert jobs.running == ["fits", "last"]
