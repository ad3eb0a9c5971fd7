import numpy as np
import pytest

from tests.scripted.memories import video_of
from videoevolve.core.alerts.types import AlertEvent
from videoevolve.core.errors import BrokenIndex, Conflict, NotFound


def events_at(video, *times):
    return tuple(AlertEvent("a dog", "a1", video.id, time, time + 1, 0.9, "seen") for time in times)


async def log(store, video, *times):
    await store.swap_alert_record(video.id, "log", b"", b"", events_at(video, *times))


async def starts(store, video_id="", after=0):
    return [event.start for event in (await store.list_events(video_id, after, 100)).events]


async def test_events_are_stored_only_with_the_record_that_they_follow_from(store, video):
    assert await store.get_alert_record(video.id, "progress") == b""
    await store.swap_alert_record(video.id, "progress", b"", b"1", events_at(video, 1))
    with pytest.raises(Conflict):
        await store.swap_alert_record(video.id, "progress", b"", b"2", events_at(video, 1))

    assert await store.get_alert_record(video.id, "progress") == b"1"
    assert await starts(store) == [1]


async def test_pages_run_through_the_events_of_all_videos_in_order(store, video):
    other = await store.add_video(video_of("other"))
    for owner, time in ((video, 1), (other, 2), (other, 3), (video, 4), (other, 5)):
        await log(store, owner, time)

    first = await store.list_events("", 0, 3)
    assert ([event.id for event in first.events], first.last_id) == ([1, 2, 3], 3)
    assert await starts(store, after=first.last_id) == [4, 5]
    assert await starts(store, video.id) == [1, 4]
    assert (await store.list_events(video.id, 4, 10)).last_id == 5
    assert (await store.list_events("", 0, 0)).last_id == 5


async def test_old_events_are_dropped_and_no_id_is_used_again(store, video):
    await log(store, video, 1, 5, 9)
    await store.drop_events(video.id, 6)
    assert await starts(store) == [9]

    await store.delete_video(video.id)
    assert await starts(store) == []
    with pytest.raises(NotFound):
        await log(store, video, 10)
    await store.add_video(video_of())
    await log(store, video, 11)
    assert [event.id for event in (await store.list_events("", 0, 10)).events] == [4]


async def test_a_log_keeps_only_its_newest_events(opened, store_settings):
    async with opened(store_settings) as store:
        store.max_events = 3
        video = await store.add_video(video_of())
        for time in range(5):
            await log(store, video, time)
        assert await starts(store) == [2, 3, 4]


async def test_vectors_are_read_back_in_the_order_asked_for(store, put, video):
    partition = await put.partition(video, "base", near=("event", 0.8, 0.6), far=("ocr", 0, 1))
    assert await store.get_points(partition, ("far", "near")) == pytest.approx(np.array([[0, 1], [0.8, 0.6]]))
    with pytest.raises(BrokenIndex):
        await store.get_points(partition, ("near", "absent"))
