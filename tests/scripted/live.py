"""A library with scripted models, and the segments of a made-up camera."""

from collections import deque
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.scripted.videos import make_video
from tests.scripted.wiring import scripted_wiring
from tests.scripted.writer import COLOURS, ScriptedWriter
from videoevolve.core.memory.records import OCRText, ScreenText
from videoevolve.library.library import Library

ORIGIN = 1_700_000_000.0


class EndlessWriter(ScriptedWriter):
    """Reads a new text in every window, and remembers none of its calls."""

    def __init__(self):
        super().__init__()
        self.calls = deque(maxlen=1)

    async def read_screen(self, video_id, window):
        return ScreenText((OCRText("t0", f"Counter {window.start:.0f}", window.start, window.end),))


@cache
def segment(colour="red", seconds=5, size=(160, 96), sound=None, fps=2):
    """The bytes of a Matroska file of one colour."""
    picture = np.full((size[1], size[0], 3), COLOURS[colour], np.uint8)
    with TemporaryDirectory() as folder:
        return make_video(Path(folder, "s.mkv"), seconds, fps, size, lambda _: picture, sound).read_bytes()


async def record(feed, colours, seconds=5, at=None, **options):
    """Append a segment of each colour from `at` seconds on, and let the build keep up."""
    for colour in colours:
        started = feed.recorded_until or ORIGIN if at is None else ORIGIN + at
        await feed.append(segment(colour, seconds, **options), started, seconds)
        await feed.caught_up()
        at = None


@asynccontextmanager
async def scripted_library(home, **parts):
    async with scripted_wiring(home, **parts) as wiring:
        library = Library(wiring.services, wiring.settings, wiring, queued=False)
        try:
            yield library
        finally:
            await library.close()
