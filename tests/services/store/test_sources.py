import pytest

from videoevolve.core.errors import Conflict, NotFound


async def test_only_one_of_two_writers_replaces_a_source_s_record(store, video):
    await store.swap_source(video.id, b"", b"first")
    await store.swap_source(video.id, b"", b"first")  # a call may be repeated
    with pytest.raises(Conflict):
        await store.swap_source(video.id, b"", b"second")
    assert await store.list_sources() == {video.id: b"first"}


async def test_a_source_s_record_is_deleted_with_its_video(store, video):
    await store.swap_source(video.id, b"", b"record")
    await store.delete_video(video.id)
    assert await store.list_sources() == {}
    with pytest.raises(NotFound):
        await store.swap_source(video.id, b"", b"record")
