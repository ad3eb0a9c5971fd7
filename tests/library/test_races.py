"""Calls on one video that overlap."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest

from tests.scripted.gateway import StallingWriter, colour_film, subtitle_file
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.codec import dumps
from videoevolve.core.errors import InputError
from videoevolve.core.videos import LIBRARY, Job, Progress
from videoevolve.library.library import Library
from videoevolve.library.status import UNDER_WAY
from videoevolve.library.subtitles import SubtitleFile

either_way = pytest.mark.parametrize("queued", [False, True])


@asynccontextmanager
async def opened(home, queued=False):
    async with scripted_wiring(home, writer=(writer := StallingWriter())) as wiring:
        library = Library(wiring.services, wiring.settings, wiring, queued=queued)
        try:
            async with asyncio.timeout(60):
                yield library, writer
        finally:
            await library.close()


async def sampled(library, video):
    return (await library.services.frames.holding(video.id)).keyframes == video.duration / 2


async def settled(library, video):
    while video.status in UNDER_WAY:
        await asyncio.sleep(0.01)
        video = await library.video(video.id)
    assert video.status == "ready", video.error
    return video


@either_way
@pytest.mark.parametrize(("first", "second"), [("uniform", None), (None, "uniform")])
async def test_adding_again_during_a_build_keeps_what_each_asked_for(tmp_path, film, queued, first, second):
    async with opened(tmp_path / "home", queued) as (library, writer):
        writer.flowing.clear()
        await library.add(film, subtitle_file(tmp_path / "w.srt", "The walrus"), "", first)
        await library.add(colour_film(tmp_path / "between.mp4", ("red",), 4), None, "", None)
        video = await library.add(film, None, "", second)
        writer.flowing.set()
        assert (await settled(library, video)).augment == "uniform"
        assert "The walrus" in [document.text for document in (await library.memory(video.id)).documents]


@either_way
async def test_a_build_does_not_outlive_its_removal_into_the_same_video_added_again(tmp_path, film, queued):
    async with opened(tmp_path / "home", queued) as (library, writer):
        writer.stall_at = 60.0
        writer.flowing.clear()
        video = await library.add(film, None, "", None)
        while (await library.video(video.id)).progress < 0.6 or not await sampled(library, video):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)  # until it does nothing but wait for the Writer
        await library.remove(video.id)
        video = await library.add(film, None, "", None)
        writer.flowing.set()
        await settled(library, video)
        assert [check for check in (await library.doctor()).checks if not check.ok] == []


async def test_a_refused_add_leaves_one_that_was_accepted_beside_it(tmp_path, film):
    async with opened(tmp_path / "home") as (library, _):
        media = await library.services.frames.link(film)
        good, bad = await asyncio.gather(
            library.catalog.accept(media, film.name, None, "", None),
            library.catalog.accept(media, film.name, SubtitleFile("junk.srt", b"no cues"), "", None),
            return_exceptions=True,
        )
        assert isinstance(bad, InputError)
        assert (await settled(library, good)).file_problem is None


async def test_add_does_not_wait_for_the_job_of_a_server_that_died(tmp_path, film):
    async with opened(tmp_path / "home") as (library, _):
        video = await settled(library, await library.add(film, None, "", None))
        await library.services.store.enqueue(Job("left", video.id, kind="rebuild"), 10)
        await library.services.store.report(LIBRARY, video.id, Progress("building"))
        assert (await library.add(film, None, "", None)).status == "ready"


async def test_a_memory_that_is_being_imported_is_not_listed_as_failed(tmp_path, film):
    async with opened(tmp_path / "home") as (library, _):
        video = await settled(library, await library.add(film, None, "", None))
        await library.export(video.id, tmp_path / "memory.zip")
        await library.remove(video.id)
        importing, seen = asyncio.create_task(library.import_(tmp_path / "memory.zip", False)), set()
        while not importing.done():
            seen |= {each.status for each in (await library.videos("", 10)).videos}
        assert (importing.result().status, seen - {"ready"}) == ("ready", {"queued"})


async def test_a_lost_file_whose_name_is_not_text_can_be_listed(tmp_path, film):
    odd = film.rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    async with opened(tmp_path / "home") as (library, _):
        await settled(library, await library.add(odd, None, "", None))
        odd.unlink()
        assert b"caf?.mp4 was moved or deleted" in dumps(await library.videos("", 10))


@pytest.mark.parametrize("reading", ["list", "search"])
async def test_a_removal_in_the_middle_of_a_reading_leaves_the_other_videos(tmp_path, film, reading):
    async with opened(tmp_path / "home") as (library, writer):
        kept = await settled(library, await library.add(colour_film(tmp_path / "k.mp4", ("red",), 4), None, "", None))
        writer.flowing.clear()
        doomed = await library.add(film, subtitle_file(tmp_path / "w.srt", "The red walrus"), "", None)
        while not (await library.video(doomed.id)).searchable:
            await asyncio.sleep(0.01)
        store, list_videos = library.services.store, library.services.store.list_videos

        async def list_then_remove(*page):
            store.list_videos = list_videos
            found = await list_videos(*page)
            await library.remove(doomed.id)
            return found

        store.list_videos = list_then_remove
        if reading == "list":
            assert [video.id for video in (await library.videos("", 10)).videos] == [kept.id]
        else:
            assert {hit.video_id for hit in (await library.search(None, "red", 5)).hits} == {kept.id}
