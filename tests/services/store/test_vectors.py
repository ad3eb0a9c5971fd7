import numpy as np
import pytest

from tests.scripted.memories import video_of
from videoevolve.core.errors import BrokenIndex
from videoevolve.core.ports.store import Shelf


async def test_search_sees_only_the_shelves_and_kinds_asked_for(store, put, video):
    base = await put.shelf(video, "base", near=("event", 0.8, 0.6), far=("ocr", 0, 1))
    delta = await put.shelf(video, "delta", exact=("event", 1, 0))
    await put.shelf(await store.add_video(video_of("other")), "base", foreign=("event", 1, 0))

    assert await put.keys(base) == ["near", "far"]
    assert await put.keys(base, delta, limit=2) == ["exact", "near"]
    assert await put.keys(base, delta, kinds=("ocr", "entity")) == ["far"]
    assert await put.keys() == []
    [best] = await store.nearest((base,), (), np.array([[1, 0]], np.float32), 1)
    assert best.score == pytest.approx(0.8)


async def test_ties_do_not_depend_on_the_order_of_writing(put, video):
    keys = [f"k{number:02}" for number in range(40)]
    for layer, order in (("forward", keys), ("backward", keys[::-1])):
        shelf = await put.shelf(video, layer, **dict.fromkeys(order, ("event", 1, 0)))
        assert await put.keys(shelf, limit=3) == keys[:3]


async def test_missing_points_are_those_of_that_shelf(store, put, video):
    shelf = await put.shelf(video, "base", a=("event", 1, 0))
    await put.shelf(video, "base", a=("event", 1, 0))
    unused = Shelf("never used", video.id, "base")

    assert await put.keys(shelf) == ["a"]
    assert await store.missing_points(shelf, ("c", "a", "b")) == ("c", "b")
    assert await store.missing_points(Shelf(shelf.embedder, video.id, "delta"), ("a",)) == ("a",)
    assert await store.missing_points(unused, ("a",)) == ("a",)
    assert await put.keys(unused) == []


async def test_more_points_than_one_batch_are_all_stored(store, put, video):
    points = {f"k{number}": ("event", 1, 0) for number in range(1100)}
    assert await store.missing_points(await put.shelf(video, "base", **points), tuple(points)) == ()


async def test_unusable_vectors_are_refused_and_harm_nothing(put, video):
    shelf = await put.shelf(video, "base", a=("event", 1, 0))
    with pytest.raises(BrokenIndex):
        await put.shelf(video, "base", wider=("event", 1, 0, 0))
    with pytest.raises(BrokenIndex, match="finite"):
        await put.shelf(video, "base", broken=("event", np.nan, 0))

    assert await put.keys(shelf) == ["a"]
