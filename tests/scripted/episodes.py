"""Small memories to ask questions of, and an agent that follows a script."""

import json

import numpy as np

from tests.scripted.engine import ScriptedEngine
from tests.scripted.memories import base_of, video_of
from tests.scripted.videos import make_video
from tests.scripted.writer import COLOURS
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.memory.versions import Memory
from videoevolve.core.videos import LIBRARY, Job
from videoevolve.library.ingest import Ingest


async def written_memory(services, duration=90.0, draft=False, coverage=1.0, **records):
    """The version id of a memory with these records (see `base_of`) and no video."""
    video = await services.store.add_video(video_of(duration=duration))
    memory = Memory(base_of(video, **records))
    return (await index_memory(services, memory, ttl=600, draft=draft, coverage=coverage)).id


async def filmed_memory(wiring, folder, colours=("red", "green", "blue"), seconds=10, **job):
    """The version id of a video that shows each colour for so many seconds."""

    def draw(time):
        return np.full((96, 160, 3), COLOURS[colours[int(time // seconds)]], np.uint8)

    media = await wiring.frames.link(make_video(folder / "colours.mp4", seconds * len(colours), draw=draw))
    ingest = Ingest(wiring.services, wiring.settings)
    await ingest.register(media, "colours.mp4", LIBRARY)
    return (await ingest.run(Job("job", media.id, **job))).published.version_id


def act(name, **arguments):
    return json.dumps({"reason": "", "action": {"name": name, **arguments}})


def playing(*replies, **card):
    """An engine that gives these replies in turn, and the last one from then on."""
    left = list(replies)
    return ScriptedEngine(lambda _: left.pop(0) if len(left) > 1 else left[0], **card)
