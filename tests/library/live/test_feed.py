"""A live source is one video in the library, which grows a segment at a time."""

import asyncio
import shutil
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.gateway import StallingWriter
from tests.scripted.live import ORIGIN, EndlessWriter, record, scripted_library, segment
from tests.scripted.programs import require_programs
from tests.scripted.redis import redis_server
from tests.scripted.remote import reached
from tests.scripted.wiring import scripted_wiring
from tests.scripted.writer import ScriptedWriter, colour_of
from videoevolve.core.construction.indexing import text_partitions
from videoevolve.core.errors import BadReply, BrokenIndex, Conflict, NotFound, Unavailable, UnreadableMedia, VersionGone
from videoevolve.core.live.versions import version_between
from videoevolve.core.media import Cue, Gap, Span
from videoevolve.core.memory.records import OCRText, ScreenText
from videoevolve.library.library import Library


@pytest.fixture
async def library(tmp_path):
    async with scripted_library(tmp_path) as library:
        yield library


@pytest.fixture(params=["embedded", "grpc and redis"])
async def any_library(request, tmp_path):
    async with AsyncExitStack() as stack:
        if request.param == "embedded":
            yield await stack.enter_async_context(scripted_library(tmp_path))
            return
        require_programs("redis-server")
        (tmp_path / "redis").mkdir()
        redis = stack.enter_context(redis_server(tmp_path / "redis", {"appendfsync": "no"}))
        store = {"redis_url": redis.url, "qdrant_url": ":memory:"}
        wiring = await stack.enter_async_context(scripted_wiring(tmp_path / "home", store=store))
        for name in ("frames", "store", "tools"):
            setattr(wiring, name, await stack.enter_async_context(reached(name, getattr(wiring, name))))
        library = Library(wiring.services, wiring.settings, wiring, queued=False)
        stack.push_async_callback(library.close)
        yield library


async def best_hit(library, video_id, query):
    return (await library.search(video_id, query, 3)).hits[0]


async def test_each_segment_can_be_searched_before_the_next_arrives(any_library):
    library = any_library
    feed = await library.live.open("door")
    await record(feed, ["red", "green"])
    assert 5 <= (await best_hit(library, feed.video_id, "green")).start < 10
    await record(feed, ["red"] * 5 + ["blue"])
    assert 35 <= (await best_hit(library, None, "blue")).start < 40
    (video,) = (await library.videos("", 10)).videos
    assert (video.name, video.status, video.duration, video.width, video.gaps) == ("door", "ready", 40, 160, ())
    assert (video.live.origin, video.live.watching, video.file_problem, video.damage) == (ORIGIN, True, None, None)

    await feed.close()
    memory = await library.memory(feed.video_id)
    assert [(macro.id, macro.start, macro.end) for macro in memory.macros] == [("m0", 0, 30), ("m1", 30, 40)]
    events = [(each.start, each.text) for each in memory.documents if each.type == "event"]
    assert events[:2] == [(0, "A red scene"), (5, "A green scene")] and events[-1] == (35, "A blue scene")
    assert not (await library.video(feed.video_id)).live.watching
    assert (await library.doctor()).checks[-1].detail == "2 Macros and 24 keyframes, all indexed"


async def test_keep_drops_footage_keyframes_vectors_and_records_together(any_library):
    library, services = any_library, any_library.services
    feed = await library.live.open("door", keep=60)
    await record(feed, ["yellow", "red"], seconds=30)
    early = await library.catalog.stored(feed.video_id)
    hit = await best_hit(library, feed.video_id, "yellow")
    await record(feed, ["green", "red", "blue", "red"], seconds=30)
    await feed.close()

    assert (await library.video(feed.video_id)).live.start == 120
    memory = await library.memory(feed.video_id)
    assert (memory.root.start, [macro.id for macro in memory.macros]) == (120, ["m4", "m5"])
    assert [each.start for each in await services.frames.segments(feed.video_id, Span(0, 999))] == [120, 150]
    with pytest.raises(NotFound):
        await services.frames.keyframes(feed.video_id, (hit.keyframe_id,))
    with pytest.raises(VersionGone):
        await services.store.get_version(early.published.version_id)
    first = await services.store.get_version((await library.video(feed.video_id)).version_id)
    everything = replace(text_partitions(first)[0], layer="block@0")
    texts = {(each.type, each.text) for each in memory.documents}
    assert await services.store.count_points((everything, replace(everything, embedder="hash-image"))) == (
        len(texts),
        2,
    )
    assert (await best_hit(library, feed.video_id, "red")).start >= 150


async def test_a_drop_out_is_a_gap_with_its_cause(library):
    feed = await library.live.open("door")
    await record(feed, ["red"])
    await feed.report_gap("the camera stalled")
    await feed.report_gap("connection refused")
    (ongoing,) = (await library.video(feed.video_id)).gaps
    assert (ongoing.start, ongoing.reason) == (5, "the camera stalled") and ongoing.end > 5
    await record(feed, ["blue"], at=3600)
    gaps = (Gap(5, 3600, "the camera stalled"),)
    found = await library.search(feed.video_id, "blue", 1)
    assert (found.hits[0].start, found.incomplete[0].gaps) == (3600, gaps)
    assert (await library.video(feed.video_id)).gaps == (await library.memory(feed.video_id)).gaps == gaps
    assert await library.services.frames.frames_at(feed.video_id, (100.0,), Span(0, 4000), 64) == ()


async def test_a_gap_shrinks_when_its_footage_arrives_after_all(library):
    feed = await library.live.open("door")
    await record(feed, ["red"])
    await feed.report_gap("the playlist stalled")
    await record(feed, ["blue"], at=5)
    assert (await library.video(feed.video_id)).gaps == ()


async def test_rubbish_is_refused_and_a_new_size_is_taken(library):
    feed = await library.live.open("door")
    await record(feed, ["red"])
    with pytest.raises(UnreadableMedia):
        await feed.append(b"rubbish" * 999, ORIGIN + 5, 5)
    await record(feed, ["blue"], size=(320, 180))
    video = await library.video(feed.video_id)
    assert (video.duration, video.width) == (10, 320)
    frames = await library.services.frames.frames_at(feed.video_id, (2.0, 7.0), Span(0, 10), 896)
    assert [(frame.time, frame.width, colour_of(frame.jpeg)) for frame in frames] == [(2, 160, "red"), (7, 320, "blue")]


async def test_a_source_goes_on_with_the_segments_that_were_stored_but_not_built(tmp_path):
    async with scripted_library(tmp_path) as library:
        feed = await library.live.open("door")
        await record(feed, ["red"])
        await feed.append(segment("green"), ORIGIN + 5, 5, "offset 2")
        await feed.close(ended=False)
    async with scripted_library(tmp_path) as library:
        feed = await library.live.open("door")
        assert (feed.position, feed.recorded_until) == ("offset 2", ORIGIN + 10)
        with pytest.raises(Conflict):
            await library.live.open("door")
        await record(feed, ["blue"])
        assert [(await best_hit(library, None, colour)).start for colour in ("red", "green", "blue")] == [0, 5, 10]


async def test_the_second_process_to_open_a_source_takes_it_over(tmp_path):
    async with scripted_wiring(tmp_path) as wiring:
        one, other = (Library(wiring.services, wiring.settings, wiring, queued=False) for _ in range(2))
        old = await one.live.open("door")
        await record(old, ["red"])
        new = await other.live.open("door")
        await record(new, ["green"])
        with pytest.raises(Conflict):
            await record(old, ["blue"])
        assert (await other.video(new.video_id)).duration == 10
        await asyncio.gather(one.close(), other.close())


async def test_removing_a_running_source_leaves_nothing(any_library, tmp_path):
    library = any_library
    feed = await library.live.open("door")
    await record(feed, ["red"] * 2)
    await library.remove(feed.video_id)
    with pytest.raises(NotFound):
        await record(feed, ["red"])
    assert not list(tmp_path.rglob(feed.video_id)) and await library.services.store.video_ids() == ()
    again = await library.live.open("door")
    await record(again, ["blue"])
    assert [each.start for each in (await library.search(None, "red", 5)).hits] == [0]


async def test_listeners_get_each_segment_without_waiting_for_descriptions(tmp_path):
    writer, told = StallingWriter(), []
    writer.flowing.clear()
    async with scripted_library(tmp_path, writer=writer) as library:
        library.live.subscribe(told.append)
        feed = await library.live.open("door")
        await record(feed, ["red", "red", "blue"] * 10, seconds=6)
        assert [each.span.end for each in told] == list(range(6, 181, 6))
        assert [[frame.repeat for frame in each.frames] for each in told[:3]] == [
            [False, True, True],
            [True, True, True],
            [False, True, True],
        ]
        assert list(told[2].vectors) == [told[2].frames[0].id] and not told[1].vectors
        recent = await library.services.store.get_base(feed.video_id, told[-1].version_id)
        assert [macro.id for macro in recent.macros] == ["m3", "m4", "m5"]

        writer.flowing.set()
        await feed.close()
        memory = await library.memory(feed.video_id)
        assert [bool(macro.label) for macro in memory.macros] == [True, False, False, False, True, True]
        (notice,) = (await library.video(feed.video_id)).notices
        assert "no time to describe" in notice and "00:30-02:00" in notice


async def test_a_version_stays_as_it_was(library):
    store, feed = library.services.store, await library.live.open("door")
    await record(feed, ["red", "green"])
    version_id = version_between(await library.catalog.stored(feed.video_id), 0, 10)
    before = await store.get_base(feed.video_id, version_id)
    await record(feed, ["blue"] * 6)
    await feed.close()
    assert await store.get_base(feed.video_id, version_id) == before


async def test_a_backlog_is_sampled_less_and_that_is_said(tmp_path):
    async with scripted_library(tmp_path) as library:
        feed = await library.live.open("door")
        await record(feed, ["red"], seconds=30)
        await feed.close(ended=False)
        for start in range(30, 600, 30):
            await library.services.frames.append_segment(feed.video_id, segment("red", 30), start, 30, "")
        feed = await library.live.open("door")
        await feed.caught_up()
        counts = [len(macro.keyframes) for macro in (await library.memory(feed.video_id)).macros]
        assert counts == [15, *[1] * 9, *[3] * 8, 8, 15]
        video = await library.video(feed.video_id)
        assert sum("fell behind" in notice for notice in video.notices) == 3 and not video.live.behind


async def test_a_phrase_that_a_segment_cuts_is_kept_once_and_whole(tmp_path):
    speech = (Cue(1, 3, "Good morning."), Cue(8, 12, "The lantern is lit."), Cue(18, 20, "Goodbye."))

    class CuttingWriter(ScriptedWriter):
        async def transcribe(self, video_id, sound, language, terms=()):
            heard = await super().transcribe(video_id, sound, language, terms)
            cut = (replace(cue, end=sound.end, text="The lan") if cue.end > sound.end else cue for cue in heard.cues)
            return replace(heard, cues=tuple(cut))

    async with scripted_library(tmp_path, writer=CuttingWriter(speech=speech)) as library:
        feed = await library.live.open("talk")
        await record(feed, ["red"] * 4, sound=True)
        assert (await best_hit(library, feed.video_id, "lantern")).type == "transcript"
        await feed.close()
        assert (await library.transcript(feed.video_id)).cues == speech


async def test_text_that_stays_on_screen_is_read_once_and_is_one_record(tmp_path):
    class SignWriter(ScriptedWriter):
        async def read_screen(self, video_id, window):
            await super().read_screen(video_id, window)
            return ScreenText((OCRText("t0", f"Gate {colour_of(window.frames[0].jpeg)}", window.start, window.end),))

    async with scripted_library(tmp_path, writer=(writer := SignWriter())) as library:
        feed = await library.live.open("board")
        await record(feed, ["red", "red", "red", "blue"])
        texts = [each for each in (await library.memory(feed.video_id)).documents if each.type == "ocr"]
        assert [(each.start, each.end, each.text) for each in texts] == [(0, 15, "Gate red"), (15, 20, "Gate blue")]
        assert len(writer.called("read_screen")) == 2


async def test_a_writer_that_fails_is_reported_and_the_source_goes_on(tmp_path):
    writer = ScriptedWriter()
    writer.failures[0] = BadReply("the reply was empty")
    async with scripted_library(tmp_path, writer=writer) as library:
        feed = await library.live.open("door")
        await record(feed, ["red", "blue"], seconds=30)
        await feed.close()
        (notice,) = (await library.video(feed.video_id)).notices
        assert "the reply was empty (00:00-00:30)" in notice
        assert (await best_hit(library, None, "red")).start == 0


async def test_reindex_makes_lost_vectors_again(tmp_path):
    async with scripted_library(tmp_path) as library:
        feed = await library.live.open("door", keep=600)
        await record(feed, ["red", "green", "blue"], seconds=30)
        await feed.close()
    shutil.rmtree(tmp_path / "store" / "vectors")
    async with scripted_library(tmp_path) as library:
        with pytest.raises(BrokenIndex):
            await library.search(feed.video_id, "green", 1)
        await library.reindex(feed.video_id)
        assert (await best_hit(library, feed.video_id, "green")).start == 30


async def test_what_is_stored_stops_growing_and_so_does_the_work_for_a_new_segment(tmp_path):
    async with scripted_library(tmp_path, writer=EndlessWriter(), sampling={"interval": 15}) as library:
        store, frames, sizes, embedded = library.services.store, library.services.frames, [], []
        feed = await library.live.open("door", keep=120)
        for _ in range(4):
            library.services.embedding.calls.clear()
            await record(feed, ["red", "green", "blue"] * 2, seconds=30, sound=True)
            holding = await frames.holding(feed.video_id)
            files = len(list((tmp_path / "media" / feed.video_id / "segments").iterdir()))
            sizes.append((await store.stored_bytes(feed.video_id), holding.keyframes, files))
            embedded.append(sum(len(inputs) for _, inputs in library.services.embedding.calls))
        assert sizes[3] == pytest.approx(sizes[1], rel=0.25) and sizes[3][1:] == (10, 5)
        assert embedded[3] == pytest.approx(embedded[1], rel=0.25)


async def test_footage_waits_for_an_embedder_that_is_away(tmp_path):
    class AbsentEmbedding(HashEmbedding):
        refusals = 2

        async def embed_images(self, model, jpegs):
            if self.refusals:
                self.refusals -= 1
                raise Unavailable("the embedding service is away")
            return await super().embed_images(model, jpegs)

    async with scripted_library(tmp_path, embedding=AbsentEmbedding()) as library:
        feed = await library.live.open("door")
        await record(feed, ["red", "green"])
        assert (await library.video(feed.video_id)).gaps == ()
        assert (await best_hit(library, None, "red")).start == 0


async def test_a_long_drop_out_keeps_growing_and_the_source_stays_watched(library, monkeypatch):
    monkeypatch.setattr("videoevolve.library.live.feed.STALL_SECONDS", -4.95)  # added to the segment's 5 seconds
    monkeypatch.setattr("videoevolve.library.live.feed.HEARTBEAT_SECONDS", 0.0)
    feed = await library.live.open("door")
    await record(feed, ["red"])
    await feed.report_gap("the camera stalled")
    first = (await library.catalog.stored(feed.video_id)).live
    async with asyncio.timeout(60):
        while (live := (await library.catalog.stored(feed.video_id)).live).outages[0].end <= first.outages[0].end:
            await asyncio.sleep(0.05)
    assert live.written > first.written and [gap.reason for gap in live.outages] == ["the camera stalled"]
