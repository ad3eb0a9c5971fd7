import os
import resource
import shutil
from contextlib import contextmanager

import pytest

from tests.scripted.videos import make_video, sample_all
from videoevolve.core.errors import DiskFull, NotFound, UnknownFormat
from videoevolve.core.media import Span
from videoevolve.services.frames.service import FrameService


async def look(service, media):
    return await service.frames_at(media.id, (1.0,), Span(0, 2), 96)


@pytest.mark.parametrize("name", ["my vidéo.mp4", "concat:a|b.mp4", "-i.mp4", "50%d.mp4", "caf\udce9.mp4", "bare"])
async def test_any_name_works(service, tmp_path, name):
    path = make_video(tmp_path / "a.mp4", 2).rename(tmp_path / name)
    media = await service.link(path)
    assert await look(FrameService(tmp_path / "media"), media)
    assert await service.identify(path) == media.id


async def test_a_moved_file_is_named_and_linking_it_again_heals(service, tmp_path):
    media = await service.link(make_video(tmp_path / "a.mp4", 2))
    moved = (tmp_path / "a.mp4").rename(tmp_path / "b.mp4")
    with pytest.raises(NotFound, match=r"a\.mp4 was moved or deleted"):
        await look(service, media)
    assert await service.link(moved) == media
    assert await look(service, media)
    await service.delete(media.id)
    assert moved.exists()


async def test_a_changed_file_is_noticed_and_a_touched_one_is_not(service, tmp_path):
    path = make_video(tmp_path / "a.mp4", 2)
    media = await service.link(path)
    os.utime(path, (1, 1))
    assert await look(service, media)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Lavg"))
    assert "a.mp4 has changed" in (await service.holding(media.id)).problem
    assert (await service.link(path)).id != media.id


async def test_losing_a_second_copy_leaves_the_first_in_use(service, tmp_path):
    media = await service.link(make_video(tmp_path / "a.mp4", 2))
    copy = shutil.copyfile(tmp_path / "a.mp4", tmp_path / "copy.mp4")
    await service.link(copy)
    copy.unlink()
    assert await look(service, media)


async def test_a_newer_format_is_refused(service, tmp_path):
    media = await service.link(make_video(tmp_path / "a.mp4", 2))
    (tmp_path / "media" / media.id / "probe.json").write_text('{"format": 999}')
    with pytest.raises(UnknownFormat):
        await look(service, media)


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_a_full_disk_is_named_and_harms_nothing(service, tmp_path):
    path = make_video(tmp_path / "a.mp4", 20)

    async def chunks():
        yield path.read_bytes()

    for attempt in (service.upload(chunks()), service.link(path)):
        with pytest.raises(DiskFull), room_for(1000):
            await attempt
    assert not [path for path in (tmp_path / "media").rglob("*") if path.is_file()]
    media = await service.link(path)
    with pytest.raises(DiskFull), room_for(1000):
        await sample_all(service, media)
    assert len((await sample_all(service, media))[0]) == 10


async def test_only_files_that_we_made_are_listed_or_deleted(service, tmp_path):
    media = await service.link(make_video(tmp_path / "a.mp4", 2))
    root = tmp_path / "media"
    names = ("holiday/video", f"{'b' * 32}/video", f"{media.id}/notes.txt", f"{media.id}/deep/video", ".incoming/mine")
    for name in names:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("the user's")
    assert await service.held() == (media.id,)
    for video_id in ("holiday", media.id):
        await service.delete(video_id)
    await service.clear_scratch(0)
    assert {path for path in root.rglob("*") if path.is_file()} == {root / name for name in names}
    assert await service.held() == ()
