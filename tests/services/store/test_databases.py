"""What only the files and servers behind the store can show: crashes, full disks, leftovers and formats."""

import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from tests.scripted.memories import video_of
from tests.scripted.redis import redis_server
from tests.scripted.server import ScriptedServer
from videoevolve.core.errors import DiskFull, TechnicalError, Unavailable, UnknownFormat
from videoevolve.core.ports.store import Partition
from videoevolve.core.videos import LIBRARY, Job
from videoevolve.services.store.sqlite import SqliteRecords
from videoevolve.settings import StoreSettings

CRASHES = int(os.environ.get("TEST_STORE_CRASHES", "3"))
PRELUDE = """
import asyncio, json, pathlib, sys
from videoevolve.services.store.service import StoreService
from videoevolve.settings import StoreSettings
store = StoreService(StoreSettings(), pathlib.Path(sys.argv[1]))
"""
WRITER = """
import itertools, numpy
from tests.scripted.memories import video_of
from videoevolve.core.ports.store import Partition

async def main():
    video = await store.add_video(video_of())
    for number in itertools.count(int(sys.argv[2])):
        passing = await store.add_video(video_of("passing"))
        keys = tuple(f"{number}/{i}" for i in range(40))
        for each in (video, passing):
            vectors = numpy.full((40, 64), number + 1, numpy.float32)
            await store.put_points(Partition("text", each.id, "base"), keys, ("event",) * 40, vectors)
        await store.put_part(video.id, "base", str(number), b"x" * 50_000)
        print(number, flush=True)
        await store.delete_video(passing.id)

asyncio.run(main())
"""


def everything_in(folder):
    return b"".join(path.read_bytes().strip(b"\0") for path in folder.rglob("*") if path.is_file())


def test_listing_imports_no_database_client(tmp_path):
    script = PRELUDE + "asyncio.run(store.list_videos('library', '', 9)); print(json.dumps(list(sys.modules)))"
    imported = json.loads(subprocess.check_output([sys.executable, "-c", script, tmp_path]))
    assert not {"redis", "qdrant_client", "qdrant_edge"} & set(imported)


async def test_a_killed_process_loses_nothing_acknowledged_and_leaves_nothing_half_written(opened, tmp_path):
    video, acknowledged = video_of(), []
    partition = Partition("text", video.id, "base")
    for crash in range(CRASHES):
        command = [sys.executable, "-c", PRELUDE + WRITER, tmp_path / "store", str(100 * crash)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            acknowledged += [int(writer.stdout.readline()) for _ in range(2)]
            await asyncio.sleep(0.007 * crash % 0.06)
            writer.kill()
            acknowledged += map(int, writer.stdout)

        async with opened() as store:
            await store.collect()
            tried = tuple(f"{number}/{i}" for number in range(100 * crash + 100) for i in range(40))
            present = set(tried).difference(await store.missing_points(partition, tried))
            found = await store.nearest((partition,), ("event",), np.eye(1, 64, dtype=np.float32), len(tried))
            parts = await store.get_parts(video.id, "base")
            assert present >= {f"{number}/{i}" for number in acknowledged for i in range(40)}
            assert dict(zip(found.keys, found.scores, strict=True)) == {
                key: int(key.split("/")[0]) + 1 for key in present
            }
            assert set(parts) >= set(map(str, acknowledged)) and set(parts.values()) == {b"x" * 50_000}
            assert await store.problems() == ()


async def test_a_deleted_video_cannot_be_read_from_the_files(opened, filler, tmp_path):
    vector = np.random.default_rng(0).random(64, np.float32)
    traces = (b"confidential", vector[:8].tobytes())
    async with opened() as store:
        video, put = await store.add_video(video_of("confidential")), filler(store)
        await put.version(video, "confidential words " * 2000)
        await store.cache_put(video.id, "key", b"confidential reply")
        await put.partition(video, "base", a=("event", *vector))
        before = everything_in(tmp_path)
        await store.delete_video(video.id)
        after = everything_in(tmp_path)

    assert [(trace in before, trace in after) for trace in traces] == [(True, False)] * 2


async def test_a_newer_format_is_refused(opened, tmp_path):
    async with opened() as store:
        await store.add_video(video_of())
    with closing(sqlite3.connect(tmp_path / "store/records.sqlite")) as database, database:
        database.execute("UPDATE records SET value = ? WHERE key = 'format'", (b"99",))

    async with opened() as store:
        with pytest.raises(UnknownFormat, match="upgrade"):
            await store.list_videos(LIBRARY, "", 9)


async def test_a_damaged_file_is_named(opened, tmp_path):
    (tmp_path / "records.sqlite").write_bytes(b"not a database" * 100)
    async with opened(folder=tmp_path) as store:
        with pytest.raises(TechnicalError, match=r"records\.sqlite"):
            await store.video_ids()


def test_a_full_sqlite_file_is_named_and_unharmed(tmp_path):
    with closing(SqliteRecords(tmp_path / "records.sqlite")) as records:
        records.transact(lambda change: change.rows.update({("t", "old"): b"kept"}))
        records._run("PRAGMA max_page_count = 20")
        with pytest.raises(DiskFull):
            records.transact(lambda change: change.rows.update({("t", "old"): None, ("t", "big"): b"x" * 2**20}))
        assert records.rows("t") == {"old": b"kept"}


async def test_a_second_user_of_the_embedded_vectors_is_told_so(opened, filler):
    async with opened() as first, opened() as second:
        partition = await filler(first).partition(await first.add_video(video_of()), "base", a=("event", 1, 0))
        assert len(await second.video_ids()) == 1
        with pytest.raises(Unavailable, match="another process"):
            await filler(second).keys(partition)


async def test_redis_keeps_records_and_jobs_through_a_crash(opened, filler, tmp_path):
    with redis_server(tmp_path / "redis") as server:
        async with opened(StoreSettings(redis_url=server.url)) as store:
            video, put = await store.add_video(video_of()), filler(store)
            version, partition = await put.version(video), await put.partition(video, "base", a=("event", 1, 0))
            for name in ("running", "waiting"):
                await store.enqueue(Job(name, video.id), 9)
            await store.claim("a", 60, 0)

            server.kill()
            with pytest.raises(Unavailable, match="Redis"):
                await store.get_version(version.id)
            server.start()

            assert (await store.get_version(version.id), await put.keys(partition)) == (version, ["a"])
            assert await store.heartbeat("a", "running")
            assert (await store.claim("b", 60, 0)).id == "waiting"
            assert await store.problems() == ()


async def test_redis_forgets_a_deleted_video_on_disk_too(opened, tmp_path):
    with redis_server(tmp_path / "redis", {"aof-use-rdb-preamble": "no"}) as server:
        async with opened(StoreSettings(redis_url=server.url)) as store:
            video = await store.add_video(video_of("confidential"))
            await store.enqueue(Job("job", video.id), 9)
            await store.put_part(video.id, "base", "m0", b"confidential")
            assert b"confidential" in everything_in(server.folder)
            await store.delete_video(video.id)
        while server.client.info()["aof_rewrite_in_progress"] or len(list(server.folder.rglob("*.aof"))) > 2:
            await asyncio.sleep(0.02)

        assert b"confidential" not in everything_in(server.folder)
        assert {key.split(b":")[1] for key in server.client.scan_iter()} == {b"meta", b"revision", b"queue"}


async def test_two_stores_can_share_a_redis(opened, tmp_path):
    with redis_server(tmp_path / "redis", {"appendfsync": "no"}) as server:
        settings = StoreSettings(redis_url=server.url)
        async with opened(settings) as first, opened(settings) as second:
            video = await first.add_video(video_of())
            await asyncio.gather(*((first, second)[n % 2].enqueue(Job(str(n), video.id), 99) for n in range(30)))
            assert len({(await second.claim("a", 60, 0)).id for _ in range(30)}) == 30


async def test_a_full_redis_is_named_and_can_be_emptied(opened, tmp_path):
    with redis_server(tmp_path / "redis") as server:
        async with opened(StoreSettings(redis_url=server.url)) as store:
            video = await store.add_video(video_of())
            await store.put_part(video.id, "base", "m0", b"kept")
            server.client.config_set("maxmemory", 1)
            with pytest.raises(DiskFull):
                await store.put_part(video.id, "base", "m1", b"refused")
            assert await store.get_parts(video.id, "base") == {"m0": b"kept"}
            await store.delete_video(video.id)
            assert await store.video_ids() == ()


async def test_a_redis_that_may_lose_records_is_reported(opened, tmp_path):
    with redis_server(tmp_path / "redis", {"appendonly": "no", "maxmemory-policy": "allkeys-lru"}) as server:
        async with opened(StoreSettings(redis_url=server.url)) as store:
            evicts, forgets = await store.problems()
    assert "noeviction" in evicts and "appendonly" in forgets


async def test_a_deletion_that_qdrant_missed_is_finished_later(opened, filler):
    async with opened() as store:
        video = await store.add_video(video_of())
        partition = await filler(store).partition(video, "base", a=("event", 1, 0))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        async with opened(StoreSettings(qdrant_url=f"http://127.0.0.1:{silent.getsockname()[1]}")) as store:
            with pytest.raises(Unavailable, match="Qdrant"):
                await store.delete_video(video.id)
            assert await store.video_ids() == ()

    async with opened() as store:
        assert await filler(store).keys(partition) == ["a"]
        await store.collect()
        assert await filler(store).keys(partition) == []


async def test_no_proxy_reads_plain_http_to_qdrant(opened, monkeypatch):
    with ScriptedServer() as qdrant, ScriptedServer() as proxy:
        qdrant.routes["/collections"] = lambda _: {"result": {"collections": []}}
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        async with opened(StoreSettings(qdrant_url=qdrant.url.removesuffix("/v1"))) as store:
            assert await store.problems() == ()
    assert qdrant.requests and not proxy.requests
