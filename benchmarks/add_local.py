"""`add` with the local models, against the same models on every sampled frame, one at a time.

`add` is timed as a whole command, with its start and its loading of models. The other is timed on an excerpt, with
its models already loaded, and scaled to the video's length.
"""

import asyncio
import math
import tempfile
import time
from pathlib import Path

from benchmarks.harness import PROGRAM, Row, run_alone
from benchmarks.lecture import lecture
from videoevolve.core.generation import Message, Part, Prompt
from videoevolve.core.media import Frame, Span
from videoevolve.engines import open_engine
from videoevolve.services.writer.captions import CAPTION_TOKENS
from videoevolve.services.writer.prompts import CAPTION
from videoevolve.settings import load_settings
from videoevolve.wiring import wire

REEL = Path(__file__).parents[2] / "shared/media/reel/reel.mp4"
EXCERPT_FRAMES = 8


def measure() -> list[Row]:
    videos = {"a 10-minute lecture": lecture(600, speaker=True)} | ({"the reel": REEL} if REEL.exists() else {})
    added = {name: run_alone(PROGRAM, "add", path) for name, path in videos.items()}
    rows = []
    for name, (duration, naive) in zip(videos, asyncio.run(_every_frame(list(videos.values()))), strict=True):
        seconds, gigabytes = added[name]
        note = f"{seconds:.0f} s against {naive:.0f} s"
        rows += [
            Row(f"`add`, local models, {name}: against every frame", [naive / seconds], note=note),
            Row(f"`add`, local models, {name}: time", [seconds / duration], "of its length"),
            Row(f"`add`, local models, {name}: peak memory", [gigabytes], "GB"),
        ]
    return rows


async def _every_frame(paths: list[Path]) -> list[tuple[float, float]]:
    """Each video's duration, and the seconds that captions, OCR, vectors and speech would take on all of it."""
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(home=Path(home))
        engine = open_engine(settings.models.writer)
        async with wire(settings) as wiring:

            async def look(frame: Frame) -> float:
                started = time.perf_counter()
                message = Message("user", (Part(jpeg=frame.jpeg), Part(CAPTION)))
                caption = await engine.sample(Prompt((message,), max_tokens=CAPTION_TOKENS))
                (text,) = await wiring.writer.read_text((frame,))
                await wiring.embedding.embed_images(settings.embedding.image_model, (frame.jpeg,))
                await wiring.embedding.embed_documents(settings.embedding.model, (f"{caption.text} {text}",))
                return time.perf_counter() - started

            async def listen(video_id: str) -> float:
                """Seconds of work for a second of sound, from the second stretch: the first loads the model."""
                sounds = wiring.frames.sound(video_id, 0.0, "")
                await wiring.writer.transcribe(video_id, await anext(sounds), "")
                sound, started = await anext(sounds), time.perf_counter()
                await wiring.writer.transcribe(video_id, sound, "")
                await sounds.aclose()
                return (time.perf_counter() - started) / (sound.end - sound.start)

            results = []
            for path in paths:
                media = await wiring.frames.link(path)
                times = tuple(media.duration * (i + 0.5) / (EXCERPT_FRAMES + 1) for i in range(EXCERPT_FRAMES + 1))
                span, edge = Span(0.0, media.duration), settings.sampling.long_edge
                _, *seconds = [await look(each) for each in await wiring.frames.frames_at(media.id, times, span, edge)]
                frames = math.ceil(media.duration / settings.sampling.interval)
                speech = await listen(media.id) * media.duration if media.has_sound else 0.0
                results.append((media.duration, sum(seconds) / len(seconds) * frames + speech))
        await engine.close()
        return results
