"""Frames and windows made from arrays, for tests of the Writer."""

import cv2
import numpy as np

from videoevolve.core.media import Frame, Window
from videoevolve.core.ports.writer import Observation


def frame(picture, time, repeat=False):
    jpeg = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
    return Frame(f"k{time:g}", float(time), picture.shape[1], picture.shape[0], jpeg, repeat)


def window(draw, start=0, end=30):
    """A frame every two seconds; one that equals the one before it is a repeat."""
    times = range(start, end, 2)
    pictures = [draw(time) for time in times]
    repeats = [i > 0 and np.array_equal(picture, pictures[i - 1]) for i, picture in enumerate(pictures)]
    return Window(float(start), float(end), tuple(map(frame, pictures, times, repeats)))


def observation(frames, *, known=(), cues=(), focus=("general",), may_repair=True):
    return Observation(frames[0].time, frames[-1].time + 1, tuple(frames), cues, focus, known, 256, may_repair)


def scenery(colour, size=(320, 180)):
    """A picture that is mostly one colour, with enough in it to describe."""
    blocks = np.random.default_rng(sum(colour) + colour[0]).uniform(0.5, 1, (9, 16, 1))
    return cv2.resize((blocks * colour).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)


def lettered(picture, text, x, y, scale=0.9):
    return cv2.putText(picture.copy(), text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 2, cv2.LINE_AA)
