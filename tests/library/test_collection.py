"""Files that have no record, which are kept unless we marked them as leftovers."""

import asyncio
import os

import pytest

from tests.scripted.gateway import StallingWriter, colour_film
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.errors import InputError
from videoevolve.library.library import Library
from videoevolve.library.streams import chunks_of
from videoevolve.library.subtitles import SubtitleFile


@pytest.fixture
async def library(tmp_path):
    async with scripted_wiring(tmp_path / "home", writer=StallingWriter()) as wiring:
        yield Library(wiring.services, wiring.settings, wiring, queued=False)


async def upload(library, path, subtitles=None):
    with path.open("rb") as file:
        media = await library.services.frames.upload(chunks_of(file))
    return await library.catalog.accept(media, path.name, subtitles, "", None)


async def builds_ended():
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)


async def test_an_upload_that_an_older_backup_does_not_know_is_kept(library, film, tmp_path):
    await upload(library, colour_film(tmp_path / "backed-up.mp4", ("red",), 4))
    video = await upload(library, film)
    await builds_ended()
    await library.services.store.delete_video(video.id)

    await library.collector.at_opening()
    await library.collector.round(everything=True)
    with pytest.raises(InputError):
        await upload(library, film, SubtitleFile("junk.srt", b"no cues"))
    await library.collector.at_opening()
    assert (await library.services.frames.holding(video.id)).problem is None


async def test_a_build_whose_records_vanish_keeps_its_upload(library, film):
    library.services.writer.flowing.clear()
    video = await upload(library, film)
    await library.services.store.delete_video(video.id)
    library.services.writer.flowing.set()
    await builds_ended()
    assert (await library.services.frames.holding(video.id)).problem is None


async def test_a_running_server_collects_an_unregistered_upload_once_it_is_old(library, film, tmp_path, caplog):
    frames = library.services.frames
    with film.open("rb") as file:
        media = await frames.upload(chunks_of(file))
    await library.collector.round(everything=False)
    assert await frames.held() == (media.id,)
    os.utime(tmp_path / "home/media/.unclaimed" / media.id, (0, 0))
    await library.collector.round(everything=False)
    assert await frames.held() == ()
    assert media.id in caplog.text
