import asyncio

import pytest

from videoevolve.core.errors import Busy, NotFound
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.videos import Job


async def test_jobs_are_claimed_oldest_first_and_once(store, video):
    subtitles = Transcript((Cue(0, 1, "Grüße"),), "subtitle")
    jobs = [Job(f"job {20 - number}", video.id, subtitles=subtitles) for number in range(12)]
    for job in jobs:
        await store.enqueue(job, 99)

    assert [await store.claim("a", 60, 0) for _ in jobs[:2]] == jobs[:2]
    rest = await asyncio.gather(*(store.claim(f"worker {number}", 60, 0) for number in range(12)))
    assert sorted(filter(None, rest), key=jobs.index) == jobs[2:]


async def test_a_job_is_queued_once_until_it_is_finished(store, video):
    job = Job("job", video.id)
    await store.enqueue(job, 1)
    await store.enqueue(job, 1)
    with pytest.raises(Busy):
        await store.enqueue(Job("another", video.id), 1)
    assert await store.unfinished() == (video.id,)

    await store.finish("job")
    await store.finish("job")
    assert await store.claim("a", 0, 0) is None
    await store.enqueue(job, 1)
    assert await store.claim("a", 60, 0) == job


async def test_a_silent_workers_job_is_taken_over(store, video):
    job = Job("job", video.id)
    await store.enqueue(job, 9)
    assert not await store.heartbeat("a", "job")
    assert await store.claim("a", 60, 0) == job
    assert await store.heartbeat("a", "job")
    assert await store.claim("b", 60, 0) is None

    assert await store.claim("b", 0.02, 30) == job

    assert not await store.heartbeat("a", "job")
    assert await store.heartbeat("b", "job")
    await store.finish("job")
    assert not await store.heartbeat("b", "job")
    assert await store.claim("c", 0, 0) is None


async def test_a_waiting_worker_gets_a_later_job_without_polling(store, video, monkeypatch):
    monkeypatch.setattr("videoevolve.services.store.jobs.POLL_SECONDS", 3600)
    waiting = asyncio.create_task(store.claim("a", 60, 3600))
    await asyncio.sleep(0.01)
    await store.enqueue(Job("job", video.id), 9)

    assert (await asyncio.wait_for(waiting, 60)).id == "job"


async def test_a_job_needs_its_video(store):
    with pytest.raises(NotFound):
        await store.enqueue(Job("job", "unknown"), 9)
