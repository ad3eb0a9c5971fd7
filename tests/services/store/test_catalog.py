import asyncio
from dataclasses import replace

import pytest

from tests.scripted.memories import base_of, delta_of, video_of
from videoevolve.core.errors import Conflict, NotFound, VersionGone
from videoevolve.core.memory.versions import Embedders, Memory, load_memory, version_of
from videoevolve.core.videos import LIBRARY, Progress, Published


async def test_a_video_is_stored_once_in_each_namespace(store, video):
    assert await store.add_video(replace(video, name="other.mp4")) == video
    with pytest.raises(NotFound):
        await store.get_video("run", video.id)
    await store.add_video(replace(video, namespace="run"))
    await store.report("run", video.id, Progress("building", "macros", 0.5))

    assert await store.get_video(LIBRARY, video.id) == video
    assert (await store.get_video("run", video.id)).progress.fraction == 0.5
    assert await store.video_ids() == (video.id,)


async def test_videos_are_listed_in_pages_by_id(store):
    ids = sorted([(await store.add_video(video_of(str(number)))).id for number in range(5)])

    assert [each.id for each in await store.list_videos(LIBRARY, "", 2)] == ids[:2]
    assert [each.id for each in await store.list_videos(LIBRARY, ids[1], 9)] == ids[2:]
    assert await store.list_videos("*", "", 9) == ()


async def test_a_memory_comes_back_as_it_was_stored(store, video):
    base = base_of(video, events=[(0, 5, "Ein Hund läuft. 犬が走る \0 '\"")])
    plain, enhanced = Memory(base), Memory(base, delta_of(base, (1, 2, "a cat")))
    first, second = version_of(plain, Embedders("text")), version_of(enhanced, Embedders("text"))
    with pytest.raises(VersionGone):
        await store.put_version(second, None, enhanced.delta, 60)
    with pytest.raises(VersionGone):
        await store.get_delta(video.id, enhanced.delta.id)

    await store.put_version(first, base, None, float("inf"))
    await store.put_version(second, None, enhanced.delta, 60)

    assert await load_memory(store, await store.get_version(first.id)) == plain
    assert await load_memory(store, await store.get_version(second.id)) == enhanced


async def test_publishing_replaces_the_draft_and_can_be_repeated(store, put, video):
    draft, version = await put.version(video, "half"), await put.version(video, "whole")
    await store.publish_draft(LIBRARY, video.id, draft.id)
    assert await store.get_video(LIBRARY, video.id) == replace(video, draft_id=draft.id)

    for _ in range(2):
        await store.publish(LIBRARY, video.id, Published(version.id), None)

    ready = Progress("ready", fraction=1.0)
    assert await store.get_video(LIBRARY, video.id) == replace(video, published=Published(version.id), progress=ready)


async def test_one_of_several_racing_publishers_wins(store, put, video):
    pointers = [Published((await put.version(video, f"take {number}")).id) for number in range(4)]

    calls = (store.publish(LIBRARY, video.id, pointer, None) for pointer in pointers)
    results = await asyncio.gather(*calls, return_exceptions=True)

    assert sum(isinstance(result, Conflict) for result in results) == 3
    assert (await store.get_video(LIBRARY, video.id)).published == pointers[results.index(None)]


async def test_a_pointer_cannot_name_a_version_that_the_video_lacks(store, put, video):
    foreign = await put.version(await store.add_video(video_of("other")))
    with pytest.raises(VersionGone):
        await store.publish(LIBRARY, video.id, Published(foreign.id), None)
    with pytest.raises(VersionGone):
        await store.publish_draft(LIBRARY, video.id, "unknown")


async def test_parts_are_kept_by_key(store, video):
    await store.put_part(video.id, "key", "m0", b"\xff\0")
    await store.put_part(video.id, "key", "m1", b"")
    await store.put_part(video.id, "other", "m0", b"no")

    assert await store.get_parts(video.id, "key") == {"m0": b"\xff\0", "m1": b""}
    assert await store.get_parts(video.id, "unknown") == {}


async def test_the_cache_is_bounded_and_its_oldest_entries_go_first(store, video):
    other = await store.add_video(video_of("other"))
    entries = [((video, other)[number % 2].id, f"key {9 - number}") for number in range(7)]
    for entry in entries:
        for _ in range(2):
            await store.cache_put(*entry, b"x" * 200_000)
    await store.cache_put(video.id, "larger than the cache", b"x" * 2**21)

    assert [await store.cache_get(*entry) is not None for entry in entries] == [False] * 2 + [True] * 5
    assert await store.cache_get(video.id, "larger than the cache") is None


async def test_a_deleted_video_frees_its_share_of_the_cache(store, video):
    other = await store.add_video(video_of("other"))
    await store.cache_put(video.id, "old", b"kept")
    await store.cache_put(other.id, "big", b"x" * 900_000)
    await store.delete_video(other.id)
    await store.cache_put(video.id, "big", b"x" * 900_000)

    assert await store.cache_get(video.id, "old") == b"kept"


async def test_stored_bytes_counts_records_and_vectors(store, put, video):
    assert await store.stored_bytes(video.id) == 0
    await store.put_part(video.id, "key", "m0", b"x" * 5000)
    with_part = await store.stored_bytes(video.id)
    await put.partition(video, "key", a=("event", *[0.1] * 1000))

    assert 5000 <= with_part < 6000
    assert 4000 <= await store.stored_bytes(video.id) - with_part < 5000
