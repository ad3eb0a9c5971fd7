"""The world's videos and questions.

Each Macro shows one sign. Two state a fact (`CITY ROME`), two say nothing, and one is a cue (`WATCH STAR`). Two more
facts flash up in the cue's Macro, each once and between two Base samples, in the third that the cue's mark stands for.
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from videoevolve.core.clock import timestamp
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.rewards import LETTERS

MACROS = 5
FPS = 2
SIZE = (224, 48)
FACTS = {
    "DOOR": ("RED", "BLUE", "GREEN", "BLACK", "WHITE", "PINK"),
    "PET": ("CAT", "DOG", "FISH", "BIRD", "HORSE", "RABBIT"),
    "FRUIT": ("APPLE", "PEAR", "PLUM", "LEMON", "GRAPE", "MANGO"),
    "METAL": ("GOLD", "TIN", "LEAD", "STEEL", "BRASS", "COPPER"),
    "CITY": ("ROME", "PARIS", "LIMA", "CAIRO", "DELHI", "BERN"),
}
EXIT = "EXIT"
"""The subject of the question that asks when its sign is shown, not what it says."""
CUE, MARKS = "WATCH", ("STAR", "MOON", "SUN")
MAY_FLASH = ("DOOR", "PET", "FRUIT", "METAL")
MAY_STAND = ("FRUIT", "METAL", "CITY", EXIT)
FILLERS = ("HALL EMPTY", "ROAD CLEAR", "SHOP OPEN")
SIGNS = (
    *(f"{subject} {word}" for subject, words in {**FACTS, CUE: MARKS, EXIT: ("HERE",)}.items() for word in words),
    *FILLERS,
)


@dataclass(frozen=True, slots=True)
class WorldScene:
    """`flashes` are by the time of the Base sample that each follows; `subjects` are those asked about."""

    signs: tuple[str, ...]
    flashes: tuple[tuple[int, str], ...]
    subjects: tuple[str, ...]

    def text_at(self, time: float) -> str:
        flashing = (text for sample, text in self.flashes if sample < time < sample + 2)
        return next(flashing, self.signs[int(time // MACRO_SECONDS)])


def draw_scene(random: Random) -> WorldScene:
    flashed = random.sample(MAY_FLASH, 2)
    standing = random.sample([subject for subject in MAY_STAND if subject not in flashed], 2)
    facts = [f"{subject} {random.choice(FACTS.get(subject, ('HERE',)))}" for subject in flashed + standing]
    third = random.randrange(3)
    cue = f"{CUE} {MARKS[third]}"
    signs = random.sample([cue, *facts[2:], *random.sample(FILLERS, 2)], MACROS)
    start = int(signs.index(cue) * MACRO_SECONDS) + 10 * third
    flashes = zip(random.sample(range(start, start + 10, 2), 2), facts[:2], strict=True)
    return WorldScene(tuple(signs), tuple(flashes), tuple(sorted(flashed + standing)))


def shuffle_cues(scene: WorldScene, random: Random) -> WorldScene:
    """The same flashes, under signs that say nothing of where they are."""
    signs = [sign.split() for sign in random.sample(scene.signs, MACROS)]
    return replace(scene, signs=tuple(f"{a} {random.choice(MARKS) if b in MARKS else b}" for a, b in signs))


def question(scene: WorldScene, subject: str) -> dict[str, object]:
    if subject == EXIT:
        text, right = "When is the exit sign shown?", scene.signs.index("EXIT HERE")
        options = [f"from {timestamp(macro * MACRO_SECONDS)}" for macro in range(MACROS)]
    else:
        shown = {*scene.signs, *(text for _, text in scene.flashes)}
        right = next(index for index, value in enumerate(FACTS[subject]) if f"{subject} {value}" in shown)
        text, options = f"What does the video say of the {subject.lower()}?", [v.lower() for v in FACTS[subject]]
    return {"question": text, "options": options, "answer": LETTERS[right], "capability": subject.lower()}


def write_set(folder: Path, name: str, scenes: list[WorldScene]) -> None:
    """The videos, and last their question file, which marks the set as complete."""
    path = folder / f"{name}.jsonl"
    if path.exists():
        return
    (folder / name).mkdir(parents=True, exist_ok=True)
    rows = []
    for index, scene in enumerate(scenes):
        video = f"{name}/{name}-{index:04}.mp4"
        _render(scene, folder / video)
        rows += [{"id": f"{video}:{one}", "video": video, **question(scene, one)} for one in scene.subjects]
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
    centre = (SIZE[0] / 2, SIZE[1] / 2)
    ImageDraw.Draw(image).text(centre, text.replace(" ", "  "), "black", ImageFont.load_default(24), anchor="mm")
    return av.VideoFrame.from_ndarray(np.asarray(image), format="rgb24").to_ndarray(format="yuv420p").astype(np.uint8)
