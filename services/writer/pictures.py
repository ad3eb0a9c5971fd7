"""Pixels for the Writer: decoding, boxes, and where two pictures differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.errors import InputError

Picture = NDArray[np.uint8]
"""Height by width by blue, green and red; or a mask of ones and zeros."""

NOISE = 24
"""Two pixels that differ by up to this many of 255 levels count as unchanged."""
TEXT_MARGIN = 16
"""The pixels left around text when a part of a picture is cut out for OCR."""
FAINT = 12
"""The faintest readable stroke differs from its background by this many levels."""


@dataclass(frozen=True, slots=True, order=True)
class PixelBox:
    """A rectangle in a picture. `right` and `bottom` are the first column and row outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    def of(self, picture: Picture) -> Picture:
        """The part of the picture inside the box, as a view that can be written to."""
        return picture[self.top : self.bottom, self.left : self.right]

    def overlaps(self, other: "PixelBox") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def joined(self, other: "PixelBox") -> "PixelBox":
        """The smallest box that holds both."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        return PixelBox(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def grown(self, margin: int, picture: Picture) -> "PixelBox":
        """The box with a margin on each side, kept inside the picture."""
        right, bottom = min(picture.shape[1], self.right + margin), min(picture.shape[0], self.bottom + margin)
        return PixelBox(max(0, self.left - margin), max(0, self.top - margin), right, bottom)

    def moved(self, across: int, down: int) -> "PixelBox":
        return PixelBox(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def scaled(self, across: float, down: float) -> "PixelBox":
        left, top = int(self.left * across), int(self.top * down)
        return PixelBox(left, top, int(np.ceil(self.right * across)), int(np.ceil(self.bottom * down)))


def decode_picture(jpeg: bytes) -> Picture:
    import cv2

    picture: Picture | None = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if picture is None:
        raise InputError("A frame is not a readable picture")
    return picture


def encode_picture(picture: Picture) -> bytes:
    import cv2

    return bytes(cv2.imencode(".jpg", picture)[1])


def difference(first: Picture, second: Picture, noise: int = NOISE) -> Picture:
    """A mask of the pixels that differ by more than noise."""
    import cv2

    blue, green, red = cv2.split(cv2.absdiff(first, second))
    mask: Picture = (cv2.max(cv2.max(blue, green), red) > noise).astype(np.uint8)
    return mask


def blobs(mask: Picture) -> list[tuple[int, PixelBox]]:
    """The pixel count and the box of each connected part of a mask."""
    import cv2

    stats = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    return [(count, PixelBox(x, y, x + width, y + height)) for x, y, width, height, count in stats]


def marked_bands(picture: Picture, step: int) -> list[PixelBox]:
    """The horizontal bands of a picture that have marks, and so may hold text. The rest is blank.

    Each band's sides are multiples of `step`, as far as the picture's size allows.
    """

    def widened(marked: NDArray[np.intp], limit: int) -> tuple[int, int]:
        """A range around the marked rows or columns, with a margin, whose length is a multiple of `step`."""
        first, end = int(marked[0]), int(marked[-1]) + 1
        length = min(limit, math.ceil((end - first + 2 * TEXT_MARGIN) / step) * step)
        start = min(max(0, (first + end - length) // 2), limit - length)
        return start, start + length

    height, width = picture.shape[:2]
    marks = difference(picture[:, 2:], picture[:, :-2], FAINT)
    marks[:, 3:-3] |= difference(picture[:, 8:], picture[:, :-8], FAINT)  # strokes out of focus have no sharp edge
    rows = np.flatnonzero(marks.any(axis=1))
    if not len(rows):
        return []
    band_starts = np.flatnonzero(np.diff(rows) > 2 * TEXT_MARGIN + step) + 1
    bands = []
    for run in np.split(rows, band_starts):
        top, bottom = widened(run, height)
        left, right = widened(np.flatnonzero(marks[run[0] : run[-1] + 1].any(axis=0)) + 1, width)
        bands.append(PixelBox(left, top, right, bottom))
    return bands


def changed_boxes(before: Picture, after: Picture, lines: Sequence[PixelBox]) -> list[PixelBox]:
    """Separate boxes around every change, grown so that none cuts through one of the text `lines`."""
    import cv2

    mask = difference(cv2.blur(before, (2, 2)), cv2.blur(after, (2, 2)))
    # Wider than tall, to join the words of a line.
    reach = np.ones((2 * TEXT_MARGIN + 1, 4 * TEXT_MARGIN + 1), np.uint8)
    return merged_boxes([box for _, box in blobs(cv2.dilate(mask, reach))], lines, after)


def merged_boxes(boxes: Sequence[PixelBox], lines: Sequence[PixelBox], picture: Picture) -> list[PixelBox]:
    """The boxes, joined where they overlap and grown so that none cuts through one of the text `lines`."""
    pending, outside = list(boxes), list(lines)
    done: list[PixelBox] = []
    while pending:
        box = pending.pop()
        cut = [line for line in outside if line.overlaps(box)]
        met = [other for other in done if box.overlaps(other)]
        if not cut and not met:
            done.append(box)
            continue
        outside = [line for line in outside if line not in cut]
        done = [other for other in done if other not in met]
        for other in [*(line.grown(4, picture) for line in cut), *met]:
            box = box.joined(other)
        pending.append(box)
    return done
