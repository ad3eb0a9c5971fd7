"""The world's scenes as video files, with their question files."""

import json
from functools import cache
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.trainer.world.scenes import MACROS, WorldScene

FPS = 2
SIZE = (288, 32)
FONT_SIZE = 20


def write_set(path: Path, scenes: list[WorldScene]) -> None:
    """Writes the videos, and last their question file at `path`, which marks the set as complete."""
    if path.exists():
        return
    (path.parent / path.stem).mkdir(parents=True, exist_ok=True)
    rows = []
    for index, scene in enumerate(scenes):
        video = f"{path.stem}/{path.stem}-{index:04}.mp4"
        _render(scene, path.parent / video)
        rows += [{"id": f"{video}:{fact.subject}", "video": video, **fact.question} for fact in scene.facts]
    path.with_suffix(".tmp").write_text("".join(json.dumps(row) + "\n" for row in rows))
    path.with_suffix(".tmp").replace(path)


def _render(scene: WorldScene, path: Path) -> None:
    with av.open(str(path), "w") as container:
        # Lossless, so that one sign is always the same picture and OCR reads it once.
        stream = container.add_stream("libx264", FPS, {"qp": "0", "preset": "ultrafast", "g": "20", "threads": "1"})
        stream.width, stream.height = SIZE
        for index in range(int(MACROS * MACRO_SECONDS * FPS)):
            frame = av.VideoFrame.from_ndarray(_picture(scene.text_at(index / FPS)), format="yuv420p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


@cache
def _picture(text: str) -> NDArray[np.uint8]:
    image = Image.new("RGB", SIZE, "white")
    centre, font = (SIZE[0] / 2, SIZE[1] / 2), ImageFont.load_default(FONT_SIZE)
    ImageDraw.Draw(image).text(centre, text.replace(" ", "  "), "black", font, anchor="mm")
    return av.VideoFrame.from_ndarray(np.asarray(image), format="rgb24").to_ndarray(format="yuv420p").astype(np.uint8)
