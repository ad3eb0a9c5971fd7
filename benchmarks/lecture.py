"""A generated lecture: slides that gain a line at a time, and optionally a moving speaker and a voice."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import inputs_folder
from tests.scripted.speech import narration
from tests.scripted.videos import make_video

SIZE = (1280, 720)
SLIDE_SECONDS, LINES = 50, 5
WORDS = "energy river market signal protein orbit budget climate circuit harvest lattice voltage glacier theorem"


def lecture(seconds: int, *, speaker: bool) -> Path:
    path = inputs_folder() / f"lecture-{seconds}-{'speaker' if speaker else 'slides'}.mp4"
    if not path.exists():
        partial = path.with_name(f"partial-{path.name}")
        if speaker:
            make_video(partial, seconds, 5, SIZE, _with_speaker, _voice, options={"preset": "ultrafast"})
        else:
            make_video(partial, seconds, 1, SIZE, _slide_at, gop=10, options={"preset": "ultrafast"})
        partial.rename(path)
    return path


def _slide_at(time: float) -> np.ndarray:
    return _slide(int(time // SLIDE_SECONDS), 1 + int(time % SLIDE_SECONDS * LINES // SLIDE_SECONDS))


@lru_cache(maxsize=1)
def _slide(number: int, lines: int) -> np.ndarray:
    draw = np.random.default_rng(number)
    picture = np.full((SIZE[1], SIZE[0], 3), 250, np.uint8)
    picture[:110] = (30, 60, 120)
    title = f"{number + 1}. {' and '.join(draw.choice(WORDS.split(), 2)).capitalize()}"
    cv2.putText(picture, title, (50, 75), cv2.FONT_HERSHEY_SIMPLEX, 1.6, (255, 255, 255), 3, cv2.LINE_AA)
    for bar, height in enumerate(draw.integers(40, 220, 5).tolist() if number % 2 else ()):
        cv2.rectangle(picture, (930 + 60 * bar, 400 - height), (970 + 60 * bar, 400), (220, 120, 40), -1)
    for line in range(lines):
        text = f"{' '.join(draw.choice(WORDS.split(), 4)).capitalize()}: {draw.integers(1000)}"
        cv2.putText(picture, text, (60, 200 + 90 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (20, 20, 20), 2, cv2.LINE_AA)
    return picture


def _with_speaker(time: float) -> np.ndarray:
    picture = _slide_at(time).copy()
    inset = np.random.default_rng(round(time * 5)).integers(110, 122, (220, 300, 3), np.uint8)
    x = round(150 + 35 * np.sin(time * 0.7) + 15 * np.sin(time * 1.9))
    cv2.ellipse(inset, (x, 220), (80, 90), 0, 0, 360, (40, 50, 90), -1)
    cv2.circle(inset, (x, 95), 45, (225, 180, 150), -1)
    picture[-240:-20, -320:-20] = inset
    return picture


def _voice(times: np.ndarray) -> np.ndarray:
    """The demo's narration, over and over."""
    return np.resize(narration(), len(times))
