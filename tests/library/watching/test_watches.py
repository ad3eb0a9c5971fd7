"""Sources as a library runs them, alone or as one of several gateways."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from pydantic import SecretStr

from tests.scripted.cameras import HlsServer, footage, playlist, running
from tests.scripted.wiring import scripted_wiring
from videoevolve.core.codec import dumps
from videoevolve.core.errors import Busy, Conflict, Forbidden, InputError, NotFound
from videoevolve.library.library import Library
from videoevolve.library.watching.types import WatchRequest, parse_duration

NAMES = [f"{number}.ts" for number in range(6)]
WATCH = {"allowed_hosts": "127.0.0.1", "segment_seconds": 2, "file_idle_seconds": 0.2, "max_sources": 2}


@pytest.fixture
async def wiring(tmp_path):
    async with scripted_wiring(tmp_path / "home", watch=WATCH, server={"lease_seconds": 2}) as wiring:
        yield wiring


@pytest.fixture
def stream(tmp_path):
    """A live playlist that lists the first three of six 2-second segments. `finish` lists them all."""
    pages = {f"/{name}": footage(tmp_path / name, 2, 10 + 2 * n).read_bytes() for n, name in enumerate(NAMES)}
    with running(HlsServer(pages | {"/live.m3u8": playlist(NAMES[:3], ended=False)})) as server:
        server.request = WatchRequest(f"{server.url}/live.m3u8?token=s3cret".replace("//", "//me:s3cret@"), "door")
        server.finish = lambda: server.pages.update({"/live.m3u8": playlist(NAMES)})
        yield server


@asynccontextmanager
async def opened(wiring, *, server=False, shared=False):
    """With `shared`, the library takes its store for one that other gateways use too."""
    store = wiring.settings.store.model_copy(update={"redis_url": SecretStr("shared" if shared else "")})
    library = Library(wiring.services, wiring.settings.model_copy(update={"store": store}), wiring, queued=server)
    try:
        yield library
    finally:
        await library.close()


async def reaches(library, state):
    async with asyncio.timeout(120):
        while (source := (await library.watches.sources()).sources[0]).state != state:
            await asyncio.sleep(0.05)
    return source


async def stored(wiring):
    return b"".join((await wiring.store.list_sources()).values())


async def test_a_file_is_watched_to_its_end_and_a_longer_one_adds_only_what_is_new(wiring, tmp_path):
    data = footage(tmp_path / "first.ts", 8, 10).read_bytes(), footage(tmp_path / "second.ts", 4, 18).read_bytes()
    async with opened(wiring) as library:
        for content, seconds in ((data[0], 8), (data[0] + data[1], 12)):
            (path := tmp_path / "meeting.ts").write_bytes(content)
            await library.watches.start(WatchRequest(str(path), "meeting"))
            video = await library.video((await reaches(library, "ended")).video_id)
            assert (video.name, video.duration, video.gaps) == ("meeting", pytest.approx(seconds), ())
            assert not video.live.watching


async def test_stopping_keeps_the_video_and_forgets_the_password(wiring, stream):
    async with opened(wiring, server=True) as library:
        source = await library.watches.start(stream.request)
        assert "s3cret" not in dumps([source, await reaches(library, "recording")]).decode()
        assert b'"plan":{' in await stored(wiring)
        assert (await library.watches.stop(source.video_id)).state in ("finishing", "ended")
        await reaches(library, "ended")
        assert (await library.video(source.video_id)).duration >= 2
    assert b'"plan":null' in await stored(wiring)


async def test_a_source_of_a_command_is_neither_stored_nor_started_by_a_later_server(wiring, stream):
    async with opened(wiring) as library:
        with pytest.raises(InputError, match="only a server"):
            await library.watches.start(replace(stream.request, detach=True))
        await library.watches.start(stream.request)
        await reaches(library, "recording")
        assert b'"plan":null' in await stored(wiring)
    async with opened(wiring, server=True) as library:
        source = await reaches(library, "interrupted")
        await library.watches.stop(source.video_id)
        await reaches(library, "ended")
        assert not (await library.video(source.video_id)).live.watching


async def test_a_server_s_source_survives_its_restart(wiring, stream):
    async with opened(wiring, server=True) as library:
        await library.watches.start(stream.request, by_owner=False)
        await reaches(library, "recording")
    stream.finish()
    async with opened(wiring, server=True) as library:
        video = await library.video((await reaches(library, "ended")).video_id)
    assert (video.duration, video.gaps) == (pytest.approx(12), ())


async def test_a_source_moves_to_another_gateway_only_when_its_own_has_died(wiring, stream):
    async with opened(wiring, server=True, shared=True) as second:
        async with opened(wiring, server=True, shared=True) as first:
            await first.watches.start(stream.request)
            await reaches(second, "recording")
            await second.watches.start(stream.request)
            await asyncio.sleep(3)
            assert sum(path == "/0.ts" for path, _ in stream.requests) == 1
            record = await wiring.store.list_sources()
        # The first gateway gave up its lease as it closed. One that is killed leaves it behind.
        for video_id, released in (await wiring.store.list_sources()).items():
            await wiring.store.swap_source(video_id, released, record[video_id])
        stream.finish()
        video = await second.video((await reaches(second, "ended")).video_id)
    assert (video.duration, video.gaps) == (pytest.approx(12), ())


async def test_any_gateway_stops_a_source(wiring, stream):
    async with opened(wiring, server=True, shared=True) as first, opened(wiring, server=True, shared=True) as second:
        await second.watches.stop((await first.watches.start(stream.request)).video_id)
        assert (await reaches(second, "ended")).name == "door"


async def test_removing_the_video_ends_its_source(wiring, stream):
    async with opened(wiring, server=True) as library:
        source = await library.watches.start(stream.request)
        await reaches(library, "recording")
        await library.remove(source.video_id)
        assert (await library.watches.sources()).sources == ()
        await library.watches.start(stream.request)
        await reaches(library, "recording")


async def test_a_source_that_turns_us_away_fails(wiring, stream):
    stream.pages["/live.m3u8"] = 401
    async with opened(wiring) as library:
        await library.watches.start(stream.request)
        assert (await reaches(library, "failed")).error == f"{stream.url} answers 401 Unauthorized"


async def test_requests_that_cannot_be_met_are_refused(wiring, stream, tmp_path):
    async with opened(wiring, server=True) as library:
        for request in (WatchRequest(str(tmp_path / "0.ts"), "a"), WatchRequest("rtsp://camera.example/", "a")):
            with pytest.raises(Forbidden):
                await library.watches.start(request, by_owner=False)
        with pytest.raises(NotFound, match="neither a file nor an address") as caught:
            await library.watches.start(WatchRequest("rtsp:/me:s3cret@camera.example/", "a"))
        assert "s3cret" not in str(caught.value)
        for change in ({"name": ""}, {"name": "a/b"}, {"keep": 0.0}, {"alerts": ("",)}):
            with pytest.raises(InputError):
                await library.watches.start(replace(stream.request, **change))
        assert (await library.videos("", 10)).videos == ()

        await library.watches.start(stream.request)
        with pytest.raises(Conflict, match="door is being watched already"):
            await library.watches.start(WatchRequest(f"{stream.url}/other.m3u8", "door"))
        await library.watches.start(replace(stream.request, name="gate"))
        with pytest.raises(Busy, match="max_sources"):
            await library.watches.start(replace(stream.request, name="yard"))


def test_durations_need_a_unit():
    assert [parse_duration(text) for text in ("90m", "24h", "1.5d")] == [5400, 86_400, 129_600]
    with pytest.raises(InputError, match="such as 90m"):
        parse_duration("24")
