"""What release e6f1367 stored opens whole and answers. format_1/make.py tells what the committed files hold."""

import io
import json
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import zipfile
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import redis

from tests.cli.test_data_folder import fill, mounted
from tests.scripted.embedding import HashEmbedding
from tests.scripted.engine import ScriptedEngine
from tests.scripted.gateway import search_then_answer
from tests.scripted.redis import redis_server
from tests.scripted.wiring import scripted_wiring
from tests.scripted.writer import ScriptedWriter
from videoevolve import Client
from videoevolve.core.codec import dumps
from videoevolve.core.construction.indexing import missing_vectors
from videoevolve.core.errors import InputError
from videoevolve.core.memory.versions import load_memory
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.videos import LIBRARY, Job
from videoevolve.library.ingest import Ingest
from videoevolve.library.library import Library
from videoevolve.settings import load_settings

ROOT = Path(__file__).parents[2]
SAMPLES = Path(__file__).with_name("format_1")
ISLAND, SUBTITLED = "11a829e564b34e75a22af81b0b88685b", "17afb93bf7c118f669e6c9e03a01941f"
STOPPED, QUEUED = "ce057d95c0fa87fa223222af99e1b6b7", "27c946bdcd090a0fe54b2e806a1a8952"

MIGRATE_UNTIL_KILLED = """
import os, signal, sys
from pathlib import Path
import videoevolve.services.store.migration, videoevolve.services.store.redis
from videoevolve.services.store.service import StoreService
from videoevolve.settings import StoreSettings

folder, url, last = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
store, steps = StoreService(StoreSettings(redis_url=url), folder), 0

def step(frame, event, function):
    global steps
    if event in ("c_call", "c_return") and function.__name__ in ("execute", "executemany", "sendall", "recv"):
        steps += 1
        if steps == last:
            os.kill(os.getpid(), signal.SIGKILL)

sys.setprofile(step)
store.records
sys.setprofile(None)
print(steps)
"""
"""Opens a store and prints how many steps that took. A step is the start or the end of a call to the database."""


class SampleEmbedding(HashEmbedding):
    """Has the names and widths of the models that embedded the samples."""

    def __init__(self):
        super().__init__(
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "google/siglip2-base-patch16-224"
        )

    async def embed_documents(self, model, texts):
        return widened(await super().embed_documents(model, texts), 384)

    async def embed_queries(self, model, texts):
        return widened(await super().embed_queries(model, texts), 384)

    async def embed_images(self, model, jpegs):
        return widened(await super().embed_images(model, jpegs), 768)

    async def embed_captions(self, model, texts):
        return widened(await super().embed_captions(model, texts), 768)


def widened(vectors, width):
    return np.pad(vectors, ((0, 0), (0, width - vectors.shape[1])))


def exported_manifest(name):
    with zipfile.ZipFile(SAMPLES / f"{name}.zip") as archive:
        return json.loads(archive.read("memory.json"))


def holds_all_of(new, old):
    """Whether today's JSON has every value that format 1 wrote."""
    if isinstance(old, dict):
        return all(holds_all_of(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


class OldLibrary:
    def __init__(self, home, redis_url=""):
        self.home, self.redis_url = home, redis_url
        self.settings = {"store": {"redis_url": redis_url}}

    @asynccontextmanager
    async def opened(self):
        """With a Writer that goes by the names of the one that wrote the samples."""
        recipe, writer = exported_manifest("island")["memory"]["base"]["recipe"], ScriptedWriter()
        writer.card = replace(writer.card, writer=recipe["writer"], speech=recipe["speech"])
        models = {"writer": writer, "embedding": SampleEmbedding(), "engine": ScriptedEngine(search_then_answer)}
        async with scripted_wiring(self.home, **models, retrieval={"policy": "agent"}, **self.settings) as wiring:
            library = Library(wiring.services, wiring.settings, wiring, queued=False)
            try:
                yield library
            finally:
                await library.close()

    def migrate(self, killed_at_step=0):
        command = [sys.executable, "-c", MIGRATE_UNTIL_KILLED, self.home / "store", self.redis_url, str(killed_at_step)]
        return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)

    def rows(self):
        if not self.redis_url:
            with closing(sqlite3.connect(self.home / "store" / "records.sqlite")) as database:
                return {(table, key): value for table, key, value in database.execute("SELECT * FROM records")}
        with redis.Redis.from_url(self.redis_url) as client:
            tables = client.scan_iter(_type="hash")
            return {(table, key): value for table in tables for key, value in client.hgetall(table).items()}


@contextmanager
def unpacked(store, folder):
    with tarfile.open(SAMPLES / f"{store}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    if store == "folder":
        yield OldLibrary(folder / "home")
    else:
        with redis_server(folder / "redis", {"appendonly": "no"}) as server:
            yield OldLibrary(folder / "home", server.url)


@pytest.fixture(params=["folder", "redis"])
def old(request, tmp_path):
    with unpacked(request.param, tmp_path) as library:
        yield library


async def published_memory(library, video_id, namespace=LIBRARY):
    store = library.services.store
    version = await store.get_version((await store.get_video(namespace, video_id)).published.version_id)
    return version, await load_memory(store, version)


async def test_it_opens_whole_and_answers_without_the_writer(old):
    async with old.opened() as library:
        services = library.services
        videos = (await library.videos("", 10)).videos
        assert {video.name for video in videos} == {"island.mp4", "subtitled.mp4", "stopped.mp4", "queued.mp4"}
        for video_id, name in ((ISLAND, "island"), (SUBTITLED, "subtitled")):
            version, memory = await published_memory(library, video_id)
            assert holds_all_of(json.loads(dumps(memory)), exported_manifest(name)["memory"])
            assert await missing_vectors(services.store, version, memory) == 0
            keyframe_ids = tuple(keyframe.id for macro in memory.base.macros for keyframe in macro.keyframes)
            assert len(await services.frames.keyframes(video_id, keyframe_ids)) == 20
            answer = await library.ask(video_id, Question("How long is the [crossing from the north pier]?"), None)
            assert "north pier" in answer.citations[0].text.lower()
        assert (await published_memory(library, ISLAND, "eval-sample"))[1].delta is None
        assert [call for call in services.writer.calls if call[0] != "read_text"] == []
        assert not any(method == "embed_images" for method, _ in services.embedding.calls)


def test_it_answers_with_the_real_embedders(old):
    """The query shares no word with the passage, and the stored vectors of the keyframes find the lighthouse."""
    with Client(settings=load_settings(home=old.home, **old.settings)) as client:
        assert "Dogs are not allowed" in client.search("Darf ich meinen Hund mitbringen?", "subtitled.mp4").hits[0].text
        assert "4172" in client.search("gate code", "island.mp4").hits[0].text
        best = client.search("a striped tower by the sea", "island.mp4").hits[0]
        assert best.start < 24 and best.end >= 16 and best.visual is not None


async def test_texts_that_have_no_vectors_get_them_on_first_use(tmp_path):
    with unpacked("folder", tmp_path) as old:
        shutil.rmtree(next((old.home / "store" / "vectors").glob("*minilm*")))
        async with old.opened() as library:
            assert (await library.doctor()).checks[-1].ok
            best = (await library.search(None, "crossing from the north pier", 1)).hits[0]
            assert "north pier" in best.text.lower() and best.semantic > 0.3


async def test_adding_it_again_builds_nothing_and_a_rebuild_keeps_its_subtitles_and_notes(old, tmp_path):
    sample = (ROOT / "examples" / "island.mp4").read_bytes()
    (tmp_path / "subtitled.mp4").write_bytes(sample + b"\0\0\0\x09free\0")
    async with old.opened() as library:
        services, (version, memory) = library.services, await published_memory(library, SUBTITLED)
        cues = memory.base.transcript.cues
        blocks = [f"00:00:{cue.start:06.3f} --> 00:00:{cue.end:06.3f}\n{cue.text}" for cue in cues]
        (tmp_path / "words.vtt").write_text("\n\n".join(["WEBVTT", *blocks]))
        late = "01:00:00.000 --> 01:00:01.000\nToday's reader gives a notice of this cue."
        (tmp_path / "beside.vtt").write_text("\n\n".join(["WEBVTT", *blocks, late]))
        beside = await library.add(tmp_path / "subtitled.mp4", tmp_path / "beside.vtt", "", None, "beside")
        assert beside.subtitles_problem is None
        for file, subtitles in (
            (ROOT / "examples" / "island.mp4", None),
            (tmp_path / "subtitled.mp4", tmp_path / "words.vtt"),
        ):
            assert (await library.add(file, subtitles, "", None)).status == "ready"
        assert ((await published_memory(library, SUBTITLED))[0], services.writer.calls) == (version, [])

        await Ingest(services, library.settings).run(Job("rebuild", SUBTITLED, kind="rebuild"))
        _, rebuilt = await published_memory(library, SUBTITLED)
        assert {method for method, *_ in services.writer.calls} <= {"read_screen", "group"}
        assert (rebuilt.base.transcript.cues, rebuilt.base.key) == (cues, memory.base.key)
        assert [macro.notes.events for macro in rebuilt.base.macros] == [it.notes.events for it in memory.base.macros]


async def test_a_queued_job_and_a_stopped_build_go_on(old):
    async with old.opened() as library:
        services, ingest = library.services, Ingest(library.services, library.settings)
        job = await services.store.claim("worker", 30.0, 0.0)
        assert (job.video_id, len(job.subtitles.cues)) == (QUEUED, 5)
        assert (await ingest.run(job)).progress.status == "ready"

        assert (await library.search(STOPPED, "boat", 1)).hits
        services.writer.calls.clear()
        await ingest.run(replace(job, video_id=STOPPED))
        assert [window.start for _, window, _ in services.writer.called("write_macro")] == [30]
        assert "boat" in (await published_memory(library, STOPPED))[1].base.macros[0].notes.summary


@pytest.mark.parametrize("store", ["folder", "redis"])
def test_a_migration_that_is_killed_again_and_again_ends_as_an_undisturbed_one(tmp_path, store):
    with unpacked(store, tmp_path / "undisturbed") as old:
        before = old.rows()
        steps = int(old.migrate().stdout)
        after = old.rows()
    chance, halfway = random.Random(17), 0
    for trial in range(6):
        with unpacked(store, tmp_path / str(trial)) as old:
            assert old.migrate(chance.randint(1, steps)).returncode == -signal.SIGKILL
            halfway += old.rows() not in (before, after)
            while (ending := old.migrate(chance.randint(1, steps)).returncode) == -signal.SIGKILL:
                pass
            assert (ending, old.rows()) == (0, after)
    assert halfway >= 3


async def test_a_damaged_row_does_not_stop_the_migration_of_the_others(tmp_path):
    with unpacked("folder", tmp_path) as old:
        with closing(sqlite3.connect(old.home / "store" / "records.sqlite")) as database, database:
            database.execute("UPDATE records SET value = ? WHERE tab = ?", (b'{"id": "cut', f"bases:{ISLAND}"))
        async with old.opened() as library:
            assert (await published_memory(library, SUBTITLED))[1].base.subtitles is not None


async def test_a_read_only_backup_is_listed_searched_and_exported(tmp_path):
    with mounted(tmp_path / "backup", "-t", "tmpfs", "tmpfs") as backup, unpacked("folder", backup) as old:
        subprocess.run(["mount", "-o", "remount,ro", backup], check=True)
        async with old.opened() as library:
            assert (await library.video(ISLAND)).status == "ready"
            hits = (await library.search(SUBTITLED, "crossing from the north pier", 3)).hits
            assert any("north pier" in hit.text for hit in hits)
            await library.export(SUBTITLED, tmp_path / "saved.zip")
    async with OldLibrary(tmp_path / "home").opened() as library:
        await library.import_(tmp_path / "saved.zip", False)
        assert (await published_memory(library, SUBTITLED))[1].base.subtitles is not None


async def test_on_a_full_disk_it_opens_as_it_is_and_migrates_once_there_is_room(tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=16m", "tmpfs") as disk, unpacked("folder", disk) as old:
        fill(disk, leaving=2**16)
        async with old.opened() as library:
            assert (await library.video(SUBTITLED)).status == "ready"
            assert not (await published_memory(library, SUBTITLED))[1].base.segments
        (disk / "filler").unlink()
        async with old.opened() as library:
            assert (await published_memory(library, SUBTITLED))[1].base.segments


async def test_on_a_disk_without_a_free_byte_a_video_can_be_exported_and_removed(tmp_path):
    with mounted(tmp_path / "disk", "-t", "tmpfs", "-o", "size=16m", "tmpfs") as disk, unpacked("folder", disk) as old:
        fill(disk)
        with Client(settings=load_settings(home=old.home)) as client:
            client.export_memory(SUBTITLED, tmp_path / "saved.zip")
            client.remove(SUBTITLED)
        (disk / "filler").unlink()
        async with old.opened() as library:
            assert {video.id for video in (await library.videos("", 10)).videos} == {ISLAND, STOPPED, QUEUED}
    async with OldLibrary(tmp_path / "home").opened() as library:
        await library.import_(tmp_path / "saved.zip", False)
        assert (await published_memory(library, SUBTITLED))[1].base.subtitles is not None


async def test_another_speech_model_does_not_have_its_notes_written_again(tmp_path):
    with unpacked("folder", tmp_path) as old:
        async with old.opened() as library:
            writer, (_, memory) = library.services.writer, await published_memory(library, ISLAND)
            writer.card = replace(writer.card, speech="newer", reads_cues=True)
            cues = memory.base.transcript.cues
            writer.speech = [replace(cue, text=re.sub(r"[A-Za-z]{5,}", "other", cue.text)) for cue in cues]
            await Ingest(library.services, library.settings).run(Job("rebuild", ISLAND, kind="rebuild"))
            assert writer.called("transcribe") and not writer.called("write_macro")


@pytest.mark.parametrize(("name", "has_subtitles"), [("island", False), ("subtitled", True)])
async def test_an_export_imports_whole_and_exports_again(tmp_path, name, has_subtitles):
    async with OldLibrary(tmp_path / "home").opened() as library:
        video = await library.import_(SAMPLES / f"{name}.zip", False)
        _, memory = await published_memory(library, video.id)
        old = exported_manifest(name)["memory"]
        assert holds_all_of(json.loads(dumps(memory.base)), old["base"] | {"id": memory.base.id})
        assert has_subtitles or holds_all_of(json.loads(dumps(memory.delta.visits)), old["delta"]["visits"])
        assert (memory.base.subtitles is not None) == has_subtitles
        assert "north pier" in (await library.search(video.id, "north pier", 1)).hits[0].text.lower()
        await library.export(video.id, tmp_path / "again.zip")
        assert (await library.import_(tmp_path / "again.zip", True)).version_id == video.version_id


async def test_an_export_whose_records_were_changed_is_refused(tmp_path):
    with zipfile.ZipFile(SAMPLES / "island.zip") as source, zipfile.ZipFile(packed := io.BytesIO(), "w") as changed:
        for name in source.namelist():
            data = source.read(name)
            changed.writestr(name, data.replace(b"North Pier", b"South Pier") if name == "memory.json" else data)
    (tmp_path / "changed.zip").write_bytes(packed.getvalue())
    async with OldLibrary(tmp_path / "home").opened() as library:
        with pytest.raises(InputError, match="changed after"):
            await library.import_(tmp_path / "changed.zip", False)
