"""Shards of format 1, whose points have a second, rounded vector."""

import tarfile
from pathlib import Path

import numpy as np

from videoevolve.core.construction.indexing import text_partitions
from videoevolve.core.videos import LIBRARY

FORMAT_1 = Path(__file__).parent.parent.parent / "library/format_1/folder.tar.xz"


async def test_they_are_searched_added_to_and_deleted_from(opened, tmp_path):
    with tarfile.open(FORMAT_1) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    async with opened(folder=next((tmp_path / "old").rglob("records.sqlite")).parent) as store:
        videos = [video for video in await store.list_videos(LIBRARY, "", 9) if video.published]
        gone, kept = [text_partitions(await store.get_version(video.published.version_id))[0] for video in videos]
        query = np.eye(1, 384, dtype=np.float32)
        before = await store.nearest((kept,), (), query, 5)
        await store.put_points(gone, ("new",), ("event",), query)
        assert (await store.nearest((gone,), (), query, 1)).keys == ("new",)

        await store.delete_video(gone.video_id)
        assert (await store.nearest((gone,), (), query, 1)).keys == ()
        assert len(before.keys) == 5 and await store.nearest((kept,), (), query, 5) == before
        assert await store.problems() == ()
