"""Marks the pictures of a window that show nothing new, so that they need not be sent to a model.

Pictures are compared block by block, so a small figure or one digit counts as a change however still the rest is. The
thresholds adapt to the video's noise.

Two kinds of change do not make a picture new. One is a small patch that differs in nearly every sample, such as a clock
or a gauge. The other is a presenter's camera in the corner of a slide, which is looked at again only every few samples.
Such repeats are marked as ticking, so that OCR still reads them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from videoevolve.services.frames.picture import Picture

BLOCK = 8
"""The side of a block, in pixels."""
CLOCK_AREA = 0.015
"""The largest share of the picture that a clock may take."""
CLOCK_SAMPLES = 8
"""The fewest steps from sample to sample in which a clock or an inset can be recognised."""
INSET_AREA = 0.1
"""The largest share of the picture that a presenter's inset may take."""
INSET_REPEATS = 4
"""The most repeats in a row in which a presenter's inset may move."""
PLAIN_SHARE = 0.6
"""A picture is a slide if at least this share of it is flat colour. A camera's picture has far less."""

Blocks = NDArray[np.bool_]
"""One flag for each block of a picture."""


class Scale(NamedTuple):
    """The thresholds of one comparison, in levels of 255.

    The noise is the difference that all but `share` of the blocks stay under. A block has changed if it exceeds that
    noise by `margin`. A change to much of the picture would raise the noise itself, so exceeding a ceiling counts too.
    The ceiling rises between the two `ceilings` as the median difference goes from 0 to `noisy`.
    """

    samples: int  # along the edge of a block
    margin: int
    share: float
    ceilings: tuple[int, int]
    noisy: int


DETAIL = Scale(samples=BLOCK // 2, margin=22, share=0.003, ceilings=(30, 80), noisy=6)
"""The comparison that finds thin strokes. A digit changes a few blocks, while a keyframe disturbs all the text."""
FAINTEST = 6
"""The margin of `DETAIL` above the noise, in a window that has almost none."""
COLOUR = Scale(samples=1, margin=4, share=0.05, ceilings=(8, 14), noisy=3)
"""The comparison of mean colours over four blocks, in which a faint figure stands out from the noise."""


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    """A picture with its noise averaged down at two scales."""

    detail: Picture
    colour: Picture

    @classmethod
    def of(cls, picture: Picture) -> "Look":
        height, width = picture.shape[:2]
        whole = cv2.copyMakeBorder(picture, 0, -height % BLOCK, 0, -width % BLOCK, cv2.BORDER_REFLECT)
        detail = _shrunk(whole, BLOCK // DETAIL.samples)
        return cls(detail, cv2.blur(_shrunk(detail, DETAIL.samples), (2, 2)))


class Mark(NamedTuple):
    """The values of `Frame.repeat` and `Frame.ticks`."""

    repeat: bool
    ticks: bool = False


def mark_repeats(looks: Sequence[Look]) -> list[Mark]:
    """A mark for each picture. It is compared with the last one that was no repeat, so slow change adds up."""
    if len({look.detail.shape for look in looks}) != 1:  # sizes differ, so only a picture sampled twice is a repeat
        return [Mark(bool(place) and look is looks[place - 1]) for place, look in enumerate(looks)]
    detail = _detail_scale(looks)

    def changes(before: Look, after: Look) -> Blocks:
        return _changed(detail, before.detail, after.detail) | _changed(COLOUR, before.colour, after.colour)

    steps = [changes(before, after) for before, after in pairwise(looks)]
    clock, tick = _clock(steps)
    inset = _inset(steps, looks[0])
    marks, kept = [Mark(False)], 0
    for place, step in enumerate(steps, 1):
        changed = step if kept == place - 1 else changes(looks[kept], looks[place])
        repeat = not (changed & ~clock).any() and bool(changed.sum() <= tick)
        in_inset = inset is not None and place - kept <= INSET_REPEATS and not (changed & ~inset).any()
        repeat = repeat or in_inset
        marks.append(Mark(repeat, ticks=repeat and (bool(clock.any()) or inset is not None)))
        if not repeat:
            kept = place
    return marks


def _shrunk(picture: Picture, times: int) -> Picture:
    return np.asarray(cv2.resize(picture, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA))


def _detail_scale(looks: Sequence[Look]) -> Scale:
    """The thresholds for thin strokes in this window. They are lower if at most two steps show any noise."""
    peaks = sorted(cv2.norm(before.detail, after.detail, cv2.NORM_INF) for before, after in pairwise(looks))
    return DETAIL._replace(margin=min(DETAIL.margin, round(peaks[-3]) + FAINTEST)) if len(peaks) > 2 else DETAIL


def _changed(scale: Scale, before: Picture, after: Picture) -> Blocks:
    """Which blocks differ between two pictures."""
    difference, step = cv2.absdiff(before, after), scale.samples
    channels = cv2.dilate(difference, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    peaks = np.maximum.reduce(cv2.split(channels))
    ceiling = np.interp(np.median(difference[::step, ::step]), (0, scale.noisy), scale.ceilings)
    return np.asarray(peaks > min(ceiling, scale.margin + np.quantile(peaks, 1 - scale.share)))


def _inset(steps: list[Blocks], look: Look) -> Blocks | None:
    """The blocks of a presenter's inset, or None: one small rectangle that keeps moving on a plain, still picture."""
    if len(steps) < CLOCK_SAMPLES:
        return None
    changes = np.sum(steps, axis=0)
    _, parts = cv2.connectedComponents(cv2.dilate((changes >= 3).astype(np.uint8), np.ones((3, 3), np.uint8)))
    busiest = parts.flat[changes.argmax()]
    left, top, width, height = cv2.boundingRect((parts == busiest).astype(np.uint8))
    inset = np.zeros_like(steps[0])
    inset[max(0, top - 2) : top + height + 2, max(0, left - 2) : left + width + 2] = True
    keeps_moving = busiest and np.mean([(step & inset).any() for step in steps]) >= 0.8
    if not keeps_moving or not 2 * CLOCK_AREA < inset.mean() <= INSET_AREA:
        return None
    is_flat = cv2.morphologyEx(look.detail, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).max(axis=2) <= 1
    return inset if is_flat.mean() >= PLAIN_SHARE else None


def _clock(steps: list[Blocks]) -> tuple[Blocks, float]:
    """The blocks of a ticking clock, and the most of them that one tick changes. Covering the clock changes more."""
    if len(steps) >= CLOCK_SAMPLES:
        busy = (np.mean(steps, axis=0) >= 0.8).astype(np.uint8)
        clock = cv2.dilate(busy, np.ones((3, 3), np.uint8)).astype(bool)
        if 0 < clock.mean() <= CLOCK_AREA:
            return clock, 1.5 * float(np.median([(step & clock).sum() for step in steps]))
    return np.zeros((1, 1), bool), 0
