"""Marks the pictures of a window that show nothing new.

The test is local, so that a small figure or one digit counts however still the rest is, and its thresholds follow
the noise. The only change that it overlooks is a clock's: a small patch that differs in nearly every sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from videoevolve.services.frames.picture import Picture

BLOCK = 8
DETAIL_LIMITS = (20, 40)
"""What a thin stroke must change by, of 255, where the median difference is 0, and where it is `NOISY` or more."""
COLOUR_LIMITS = (8, 14)
"""The same for the mean colour of four blocks."""
NOISY = 3
CLOCK_AREA = 0.015
CLOCK_SAMPLES = 8

Blocks = NDArray[np.bool_]


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    """A picture with its noise averaged down at two scales."""

    detail: Picture
    colour: Picture

    @classmethod
    def of(cls, picture: Picture) -> "Look":
        height, width = picture.shape[:2]
        whole = cv2.copyMakeBorder(picture, 0, -height % BLOCK, 0, -width % BLOCK, cv2.BORDER_REFLECT)
        colour = cv2.resize(whole, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)
        return cls(cv2.blur(cv2.cvtColor(whole, cv2.COLOR_BGR2GRAY), (3, 3)), cv2.blur(colour, (2, 2)))


def mark_repeats(looks: Sequence[Look]) -> list[bool]:
    """Each picture is held against the last one not marked, so that slow change adds up."""
    if len({look.detail.shape for look in looks}) != 1:
        return [bool(place) and look is looks[place - 1] for place, look in enumerate(looks)]
    steps = [_changed(before, after) for before, after in pairwise(looks)]
    clock, tick = _clock(steps)
    marks, kept = [False], 0
    for place, step in enumerate(steps, 1):
        changed = step if kept == place - 1 else _changed(looks[kept], looks[place])
        marks.append(not (changed & ~clock).any() and bool(changed.sum() <= tick))
        kept = kept if marks[-1] else place
    return marks


def _changed(before: Look, after: Look) -> Blocks:
    detail = cv2.absdiff(before.detail, after.detail)
    colour = cv2.absdiff(before.colour, after.colour)
    peaks = cv2.dilate(detail, np.ones((BLOCK, BLOCK), np.uint8), anchor=(0, 0))[::BLOCK, ::BLOCK]
    detail_limit = np.interp(np.median(detail[::BLOCK, ::BLOCK]), (0, NOISY), DETAIL_LIMITS)
    colour_limit = np.interp(np.median(colour), (0, NOISY), COLOUR_LIMITS)
    return np.asarray((peaks > detail_limit) | (colour > colour_limit).any(axis=2))


def _clock(steps: list[Blocks]) -> tuple[Blocks, float]:
    """The blocks of a ticking clock, and how many of them a tick may change; something that covers it changes more."""
    if len(steps) >= CLOCK_SAMPLES:
        busy = (np.mean(steps, axis=0) >= 0.8).astype(np.uint8)
        clock = cv2.dilate(busy, np.ones((3, 3), np.uint8)).astype(bool)
        if 0 < clock.mean() <= CLOCK_AREA:
            return clock, 1.5 * float(np.median([(step & clock).sum() for step in steps]))
    return np.zeros((1, 1), bool), 0
