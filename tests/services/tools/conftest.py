"""A 90-second video of six colours, with a memory written by hand, behind the tools in either wiring."""

from dataclasses import replace

import numpy as np
import pytest

from tests.scripted.embedding import HashEmbedding
from tests.scripted.memories import base_of, video_of
from tests.scripted.remote import WIRINGS, reached
from tests.scripted.videos import make_video
from tests.scripted.writer import COLOURS, ScriptedWriter
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.media import Cue, Sampling
from videoevolve.core.memory.hierarchy import macro_spans
from videoevolve.core.memory.records import Keyframe
from videoevolve.core.memory.versions import Memory
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.services.frames.service import FrameService
from videoevolve.services.store.service import StoreService
from videoevolve.services.tools.service import ToolService
from videoevolve.settings import StoreSettings

SCENES = ("red", "green", "blue", "yellow", "cyan", "magenta")
NOTES = {
    "events": [
        (0, 15, "A dog chases a ball."),
        (15, 30, "A chef slices onions."),
        (30, 45, "A dog sleeps."),
        (45, 60, "A train leaves the station."),
        (60, 75, "A dog sleeps."),
    ],
    "texts": [(46, 50, "PLATFORM 9")],
    "entities": [(30, "conductor")],
    "cues": [Cue(20, 23, "The password is swordfish.")],
}


class Bench:
    def __init__(self, services, clip):
        self.services, self.tools, self.store, self.clip = services, services.tools, services.store, clip

    async def index(self, base, delta=None):
        return (await index_memory(self.services, Memory(base, delta), ttl=60)).id

    async def written(self, name="talk", duration=90.0, **notes):
        """The Base of a video that has no file."""
        return base_of(await self.store.add_video(video_of(name, duration)), **notes)

    async def filmed(self, **changes):
        frames = self.services.frames
        media = await frames.link(self.clip)
        video = await self.store.add_video(replace(video_of(), id=media.id, media=media))
        windows = frames.sample(media.id, Sampling(mode="exact"), macro_spans(media.duration))
        keyframes = [Keyframe(each.id, each.time, each.repeat) async for window in windows for each in window.frames]
        return base_of(video, keyframes=keyframes, **NOTES | changes)

    async def call(self, version_id, tool, raw_frames=64, **arguments):
        return await self.tools.call(version_id, ToolCall(tool, **arguments), raw_frames)

    async def ids(self, version_id, tool, **arguments):
        return [hit.id for hit in (await self.call(version_id, tool, **arguments)).hits]


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    def draw(time):
        return np.full((96, 160, 3), COLOURS[SCENES[int(time // 15)]], np.uint8)

    return make_video(tmp_path_factory.mktemp("tools") / "colours.mp4", 90, fps=2, draw=draw)


@pytest.fixture(params=WIRINGS)
async def bench(request, tmp_path, colours):
    store = StoreService(StoreSettings(), tmp_path / "store")
    frames, embedding, reader = FrameService(tmp_path / "media"), HashEmbedding(), ScriptedWriter(texts=[(7, 8, "GO")])
    clip = tmp_path / "colours.mp4"
    clip.write_bytes(colours.read_bytes())
    async with reached("tools", ToolService(store, embedding, frames, reader), request.param) as tools:
        yield Bench(Services(frames, reader, embedding, store, tools, None), clip)
    await store.close()


@pytest.fixture
async def version(bench):
    return await bench.index(await bench.filmed())
