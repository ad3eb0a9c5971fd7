"""Finding the places where sampling has made text too small to read."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from videoevolve.services.writer.pictures import FAINT, Picture, PixelBox, blobs, merged_boxes
from videoevolve.services.writer.text_recogniser import TextBox

READABLE_HEIGHT = 16
"""The height of the smallest line that is read reliably, in pixels and with the detector's padding."""
MIN_WIDTH = 12
"""The narrowest patch, in pixels, that may be fine print."""
MIN_FILL = 0.3
"""The least share of its box that a patch of fine print fills."""
MIN_TEXTURE = 5.0
"""Along a row of fine print, neighbouring pixels differ by this many grey levels on average. A ruled line does not."""
PLAIN_GROUND = 4.0
"""Four fifths of the ground around fine print lie within this many grey levels of its median."""
REACH = (21, 61)
"""Strokes within this height and width of one another are one block."""
MAX_REGIONS = 4
"""More regions than this are merged into one."""


def small_text(picture: Picture, found: Sequence[TextBox]) -> list[PixelBox]:
    """The blocks of fine strokes that hold text which is too small to read, given what the detector `found`.

    The detector misses some lines that are a few pixels high, and all lower ones. So dense strokes on a plain ground
    count as text too, and whatever strokes lie near such text belong to its block.
    """
    import cv2

    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    thin = np.ones((3, 3), np.uint8)
    contrast = cv2.max(cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, thin), cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, thin))
    strokes = cv2.morphologyEx((contrast > FAINT).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8))
    is_ground = cv2.dilate(strokes, np.ones((3, 3), np.uint8)) == 0
    for piece in found:
        piece.box.of(strokes)[:] = piece.box.height < READABLE_HEIGHT

    def looks_written(count: int, box: PixelBox) -> bool:
        if box.height < 2 or box.width < MIN_WIDTH or count < MIN_FILL * box.area:
            return False
        if np.abs(np.diff(box.of(grey).astype(np.int16))).mean(axis=1).max() < MIN_TEXTURE:
            return False
        around = box.grown(4, picture)
        ground = around.of(grey)[around.of(is_ground)]
        return ground.size > 0 and bool(np.quantile(np.abs(ground - np.median(ground)), 0.8) < PLAIN_GROUND)

    small = [piece.box for piece in found if piece.box.height < READABLE_HEIGHT]
    small += [box for count, box in blobs(strokes) if looks_written(count, box)]
    blocks = blobs(cv2.dilate(strokes, np.ones(REACH, np.uint8))) if small else []
    return [block for _, block in blocks if any(map(block.overlaps, small))]


def regions_around(blocks: Sequence[PixelBox], lines: Sequence[PixelBox], picture: Picture) -> list[PixelBox]:
    """A few separate boxes that hold all the `blocks`, and cut through none of the text `lines`."""
    regions = merged_boxes([block.grown(4, picture) for block in blocks], lines, picture)
    return regions if len(regions) <= MAX_REGIONS else merged_boxes([reduce(PixelBox.joined, regions)], lines, picture)
