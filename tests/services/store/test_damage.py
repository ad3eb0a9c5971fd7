"""Vector files that have been cut short."""

import os

import numpy as np
import pytest

from tests.scripted.memories import video_of
from videoevolve.core.ports.store import Partition

KEYS = tuple(map(str, range(200)))
VECTORS = np.random.default_rng(0).standard_normal((len(KEYS), 64)).astype(np.float32)
FILES = ["chunk_0.mmap", "payload_storage/page_0.dat", "vectors/status.dat", "*.json"]


async def index(store, partition):
    if missing := await store.missing_points(partition, KEYS):
        await store.put_points(partition, missing, ("event",) * len(missing), VECTORS[list(map(int, missing))])


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("order", [("early", "late", "new"), ("new", "late", "early")], ids=["reindex", "add first"])
async def test_a_cut_file_is_found_and_indexing_again_mends_it(opened, tmp_path, file, order):
    async with opened() as store:
        video = await store.add_video(video_of())
        partitions = {layer: Partition("text", video.id, layer) for layer in order}
        for layer in ("early", "late"):
            await index(store, partitions[layer])
    cut = next((tmp_path / "store/vectors").rglob(file))
    os.truncate(cut, min(cut.stat().st_size // 2, 60_000 if "chunk" in file else 4096))

    async with opened() as store:
        (problem,) = await store.problems()
        assert "reindex" in problem
    async with opened() as store:
        for layer in order:
            await index(store, partitions[layer])
        assert await store.problems() == ()
        for partition in partitions.values():
            found = await store.nearest((partition,), (), VECTORS[:1], len(KEYS))
            assert found.scores == pytest.approx(np.sort(VECTORS @ VECTORS[0])[::-1], abs=1e-3)


@pytest.mark.parametrize("file", FILES)
async def test_a_video_can_be_deleted_from_a_damaged_shard_and_indexed_again(opened, tmp_path, file):
    video = video_of()
    partition = Partition("text", video.id, "base")
    async with opened() as store:
        await store.add_video(video)
        await index(store, partition)
    os.truncate(next((tmp_path / "store/vectors").rglob(file)), 4)

    async with opened() as store:
        await store.delete_video(video.id)
        await store.add_video(video)
        await index(store, partition)
        assert (await store.problems(), await store.count_points((partition,))) == ((), (len(KEYS),))
