"""Makes the files beside it: what release e6f1367, which wrote format 1, stores of examples/island.mp4.

Run it once, from a checkout of that release, with its default models and with `redis-server` and GNU tar installed:

    PYTHONPATH=. python /path/to/make.py

- folder.tar.xz is a data folder with SQLite and Qdrant Edge.
- redis.tar.xz is a data folder whose records are in Redis, with Redis's dump as redis/dump.rdb.
- island.zip and subtitled.zip are exports.

Each library holds the same four videos. They are the sample with different padding, which gives each its own id.
- island.mp4 was uploaded. It has recognised speech and a Delta, and an evaluation's namespace holds it too.
- subtitled.mp4 was added where it lay, with subtitles. Its file is gone.
- stopped.mp4 has a build that stopped after one of its two Macros, and a draft.
- queued.mp4 has a job in the queue, with subtitles.
"""

import asyncio
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.scripted.redis import redis_server
from videoevolve.core.errors import Unavailable
from videoevolve.core.videos import LIBRARY, Job
from videoevolve.engines import open_engine
from videoevolve.services.gateway import ingest as ingest_module
from videoevolve.services.gateway.archive import export_memory
from videoevolve.services.writer.service import WriterService
from videoevolve.settings import load_settings
from videoevolve.wiring import wire

HERE = Path(__file__).parent
WORK = Path("/tmp/videoevolve-sample")
SAMPLE = Path("examples/island.mp4").read_bytes()
SUBTITLES = b"""1
00:00:01,000 --> 00:00:06,000
Welcome to Puffin Island. This short guide will help you plan your visit.

2
00:00:09,000 --> 00:00:14,000
The ferry leaves from the north pier, and the crossing takes twenty minutes.

3
00:00:17,000 --> 00:00:22,000
The lighthouse was built in 1874. You can climb it on Sundays.

4
00:00:25,000 --> 00:00:29,500
You may stay the night, but bring your own water. Dogs are not allowed.

5
00:00:33,000 --> 00:00:38,000
Before you set off, please make a note of these details. Enjoy your trip.
"""


class RememberingEngine:
    """The copies show the same pictures, so the model is asked about each picture once."""

    def __init__(self, engine):
        self.describe, self._engine, self._replies = engine.describe, engine, {}

    async def sample(self, prompt):
        if prompt not in self._replies:
            self._replies[prompt] = await self._engine.sample(prompt)
        return self._replies[prompt]


class StoppingWriter(WriterService):
    """Once `stop` is set, it fails on the second Macro, after the first is in a draft."""

    stop = False

    async def write_macro(self, video_id, window, cues, duration):
        if self.stop and window.start > 0:
            while not await self._has_draft_with_notes(video_id):
                await asyncio.sleep(0.2)
            raise Unavailable("the model server stopped")
        return await super().write_macro(video_id, window, cues, duration)

    async def _has_draft_with_notes(self, video_id):
        draft_id = (await self.store.get_video(LIBRARY, video_id)).draft_id
        return draft_id and (await self.store.get_version(draft_id)).coverage > 0


def padded(count):
    """The sample, followed by an MP4 `free` box."""
    return SAMPLE + (8 + count).to_bytes(4) + b"free" + bytes(count)


async def chunks(data):
    yield data


async def fill(settings, engine, embedding):
    async with wire(settings) as wiring:
        wiring.writer = writer = StoppingWriter(settings.writer, engine, wiring.store)
        wiring.embedding = embedding
        writer.store = store = wiring.store
        frames, ingest = wiring.frames, ingest_module.Ingest(wiring.services, settings)

        island = await ingest.register(await frames.upload(chunks(SAMPLE)), "island.mp4", LIBRARY)
        island = await ingest.run(Job("island", island.id, strategy="uniform"))
        await ingest.register(island.media, "island.mp4", "eval-sample")
        await ingest.run(Job("evaluation", island.id, "eval-sample"))

        (WORK / "subtitled.mp4").write_bytes(padded(1))
        subtitled = await ingest.register(await frames.link(WORK / "subtitled.mp4"), "subtitled.mp4", LIBRARY)
        subtitles = await frames.parse_subtitles("island.srt", SUBTITLES, subtitled.media.duration)
        subtitled = await ingest.run(Job("subtitled", subtitled.id, subtitles=subtitles))

        writer.stop = True
        stopped = await ingest.register(await frames.upload(chunks(padded(2))), "stopped.mp4", LIBRARY)
        with suppress(Unavailable):
            await ingest.attempt(Job("stopped", stopped.id, subtitles=subtitles))

        queued = await ingest.register(await frames.upload(chunks(padded(3))), "queued.mp4", LIBRARY)
        await store.enqueue(Job("queued", queued.id, subtitles=subtitles), 10)

        for video in (island, subtitled):
            await export_memory(wiring.services, video, HERE / video.name.replace(".mp4", ".zip"))


def pack(folder):
    options = ["--sparse", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--xz"]
    subprocess.run(["tar", *options, "-cf", HERE / f"{folder.name}.tar.xz", "-C", folder, "."], check=True)


async def main():
    WORK.mkdir()
    ingest_module.DRAFT_SECONDS, ingest_module.DRAFT_SHARE = 0.0, 1e9  # a draft after every Macro
    settings = load_settings(home=WORK / "folder" / "home")
    engine = open_engine(settings.models.writer)
    remembering = RememberingEngine(engine)
    async with wire(settings) as models:
        await fill(settings, remembering, models.embedding)
        pack(WORK / "folder")
        with redis_server(WORK / "redis" / "redis", {"appendonly": "no", "rdbcompression": "no"}) as server:
            settings = load_settings(home=WORK / "redis" / "home", store={"redis_url": server.url})
            await fill(settings, remembering, models.embedding)
            server.client.save()
        pack(WORK / "redis")
    await engine.close()
    shutil.rmtree(WORK)


if __name__ == "__main__":
    asyncio.run(main())
