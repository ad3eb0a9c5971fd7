import asyncio
from dataclasses import replace
from itertools import count

import pytest

from tests.scripted.memories import delta_of, video_of
from videoevolve.core.errors import NotFound, VersionGone
from videoevolve.core.videos import LIBRARY, Job, Progress, Published

POINT = ("event", 1, 0)
DAY = 86_400


async def alive(store, version):
    try:
        return await store.get_version(version.id) == version
    except VersionGone:
        return False


async def publish(put, video, replaces=None, **options):
    version = await put.version(video, **options)
    await put.store.put_part(video.id, version.base_key, "m0", b"part")
    partition = await put.partition(video, version.base_key, a=POINT)
    await put.store.publish(video.namespace, video.id, Published(version.id), replaces)
    return version, partition


async def test_deleting_removes_everything_of_that_video_alone(store, put, video):
    other = await store.add_video(video_of("other"))
    (version, partition), (other_version, other_partition) = await publish(put, video), await publish(put, other)
    await store.add_video(replace(video, namespace="run"))
    await store.cache_put(video.id, "key", b"reply")
    await store.enqueue(Job("job", video.id), 9)

    for _ in range(2):
        await store.delete_video(video.id)

    assert await store.video_ids() == (other.id,)
    assert await store.list_videos("run", "", 9) == ()
    assert (await store.unfinished(), await store.claim("a", 0, 0)) == ((), None)
    assert (await alive(store, version), await put.keys(partition)) == (False, [])
    assert (await alive(store, other_version), await put.keys(other_partition)) == (True, ["a"])
    await store.add_video(video)
    assert await store.cache_get(video.id, "key") is None
    assert await store.get_parts(video.id, version.base_key) == {}
    assert await store.stored_bytes(video.id) == 0


async def test_a_deleted_video_takes_no_writes(store, put, video):
    version = await put.version(video)
    await store.delete_video(video.id)

    for write in (
        store.report(LIBRARY, video.id, Progress()),
        store.publish(LIBRARY, video.id, Published(version.id), None),
        store.publish_draft(LIBRARY, video.id, version.id),
        store.put_part(video.id, "key", "m0", b"part"),
        store.cache_put(video.id, "key", b"reply"),
        put.version(video),
        put.partition(video, "key", a=POINT),
    ):
        with pytest.raises(NotFound):
            await write
    assert (await store.video_ids(), await store.stored_bytes(video.id)) == ((), 0)


async def test_deleting_during_a_build_leaves_nothing(store, put, video):
    async def build(layer):
        with pytest.raises(NotFound):
            for number in count():
                await put.partition(video, layer, **{f"k{number}": POINT})

    partitions = [await put.partition(video, layer, a=POINT) for layer in "abc"]
    await asyncio.gather(*(build(layer) for layer in "abc"), store.delete_video(video.id))

    assert (await put.keys(*partitions), await store.stored_bytes(video.id)) == ([], 0)


async def test_an_expired_candidate_goes_and_its_base_stays(store, put, video, clock):
    published, base_partition = await publish(put, video, ttl=0)
    candidate = await put.version(video, delta=lambda base: delta_of(base, (1, 2, "a cat")), ttl=60)
    partition = await put.partition(video, candidate.delta_id, b=POINT)
    await store.collect()
    assert await alive(store, candidate)

    clock.now += DAY
    await store.collect()

    assert (await alive(store, candidate), await alive(store, published)) == (False, True)
    with pytest.raises(VersionGone):
        await store.get_delta(video.id, candidate.delta_id)
    assert (await store.get_base(video.id, published.base_id)).id == published.base_id
    assert await put.keys(base_partition, partition) == ["a"]
    assert await store.get_parts(video.id, published.base_key) == {"m0": b"part"}


async def test_a_replaced_version_outlives_its_pointer_by_its_ttl(store, put, video, clock):
    old, old_partition = await publish(put, video, ttl=60)
    clock.now += DAY
    await publish(put, video, old.id, writer="newer")
    clock.now += 59
    await store.collect()
    assert (await alive(store, old), await put.keys(old_partition)) == (True, ["a"])

    clock.now += 2
    await store.collect()

    assert (await alive(store, old), await put.keys(old_partition)) == (False, [])
    assert await store.get_parts(video.id, old.base_key) == {}


@pytest.mark.parametrize("state", ["stopped", "has a job", "in use"])
async def test_collecting_spares_a_build(store, put, video, clock, state):
    if state != "stopped":
        await publish(put, video)
    if state == "has a job":
        await store.enqueue(Job("job", video.id), 9)
    await store.put_part(video.id, "next", "m0", b"part")
    partition = await put.partition(video, "next", a=POINT)
    clock.now += DAY
    if state == "in use":
        assert await store.missing_points(partition, ("a",)) == ()

    await store.collect()

    assert (await store.get_parts(video.id, "next"), await put.keys(partition)) == ({"m0": b"part"}, ["a"])


async def test_releasing_a_namespace_spares_the_library(store, put, video, clock):
    served, partition = await publish(put, video)
    trial, _ = await publish(put, await store.add_video(replace(video, namespace="run")), words="trial")
    alone, alone_partition = await publish(put, await store.add_video(video_of("alone", namespace="run")))
    clock.now += DAY

    await store.release("run")

    assert await store.video_ids() == (video.id,)
    assert [await alive(store, version) for version in (served, trial, alone)] == [True, False, False]
    assert (await put.keys(partition), await put.keys(alone_partition)) == (["a"], [])


async def test_a_long_build_does_not_pile_up_drafts(store, put, video, clock):
    drafts = []
    for words in ("first", "second", "third"):
        clock.now += DAY
        drafts.append(draft := await put.version(video, words=words, ttl=60))
        await store.put_part(video.id, draft.base_key, words, b"part")
        await store.publish_draft(LIBRARY, video.id, draft.id)

    assert [await alive(store, each) for each in drafts] == [False, True, True]
    with pytest.raises(VersionGone):
        await store.get_base(video.id, drafts[0].base_id)
    assert len(await store.get_parts(video.id, draft.base_key)) == 3
