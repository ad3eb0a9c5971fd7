import numpy as np
import pytest

from tests.scripted.memories import video_of
from videoevolve.core.errors import BrokenIndex
from videoevolve.core.ports.store import Partition


async def test_search_sees_only_the_partitions_and_kinds_asked_for(store, put, video):
    base = await put.partition(video, "base", near=("event", 0.8, 0.6), far=("ocr", 0, 1))
    delta = await put.partition(video, "delta", exact=("event", 1, 0))
    await put.partition(await store.add_video(video_of("other")), "base", foreign=("event", 1, 0))

    assert await put.keys(base) == ["near", "far"]
    assert await put.keys(base, delta, limit=2) == ["exact", "near"]
    assert await put.keys(base, delta, kinds=("ocr", "entity")) == ["far"]
    assert await put.keys() == []
    best = await store.nearest((base,), (), np.array([[1, 0]], np.float32), 1)
    assert best.scores == pytest.approx([0.8])


async def test_ties_do_not_depend_on_the_order_of_writing(put, video):
    keys = [f"k{number:02}" for number in range(40)]
    for layer, order in (("forward", keys), ("backward", keys[::-1])):
        partition = await put.partition(video, layer, **dict.fromkeys(order, ("event", 1, 0)))
        assert await put.keys(partition, limit=3) == keys[:3]


@pytest.mark.parametrize("spread", [1, 0.02, 0.001], ids=["varied", "alike", "nearly equal"])
@pytest.mark.parametrize("width", [8, 384])
async def test_the_nearest_are_the_start_of_the_whole_ranking(store, put, video, spread, width):
    generator = np.random.default_rng(0)
    vectors = generator.standard_cauchy(width).clip(-9, 9) + spread * generator.standard_normal((400, width))
    vectors = np.concatenate([vectors, generator.standard_normal((10, width))]).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    partition = Partition(put.embedder, video.id, "base")
    await store.put_points(partition, tuple(map(str, range(400))), ("event",) * 400, vectors[:400])

    for query in vectors[395:, None]:
        few, whole = [await store.nearest((partition,), (), query, limit) for limit in (20, 400)]
        assert (few.keys, few.scores) == (whole.keys[:20], whole.scores[:20])
        assert whole.scores == pytest.approx(np.sort(vectors[:400] @ query[0])[::-1], abs=1e-6)


async def test_missing_points_are_those_of_that_partition(store, put, video):
    partition = await put.partition(video, "base", a=("event", 1, 0))
    await put.partition(video, "base", a=("event", 1, 0))
    unused = Partition("never used", video.id, "base")

    assert await put.keys(partition) == ["a"]
    assert await store.missing_points(partition, ("c", "a", "b")) == ("c", "b")
    assert await store.missing_points(Partition(partition.embedder, video.id, "delta"), ("a",)) == ("a",)
    assert await store.missing_points(unused, ("a",)) == ("a",)
    assert await put.keys(unused) == []
    assert await store.count_points((partition, unused)) == (1, 0)


async def test_more_points_than_one_batch_are_all_stored(store, put, video):
    points = {f"k{number}": ("event", 1, 0) for number in range(1100)}
    assert await store.missing_points(await put.partition(video, "base", **points), tuple(points)) == ()


async def test_unusable_vectors_are_refused_and_harm_nothing(put, video):
    partition = await put.partition(video, "base", a=("event", 1, 0))
    with pytest.raises(BrokenIndex):
        await put.partition(video, "base", wider=("event", 1, 0, 0))
    with pytest.raises(BrokenIndex, match="finite"):
        await put.partition(video, "base", broken=("event", np.nan, 0))

    assert await put.keys(partition) == ["a"]
