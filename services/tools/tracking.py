"""Following detected objects from picture to picture, on a fixed camera."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise

import cv2
import numpy as np
import trackpy

from videoevolve.core.media import Frame
from videoevolve.core.ports.reading import Detections
from videoevolve.core.retrieval.evidence import Box

trackpy.ignore_logging()  # it would print a line for each picture to standard output

TRACKED_SCORE = 0.8
"""The detector's score from which a box is followed."""
FARTHEST_STEP = 0.5
"""How far, as a share of the picture's size, an object may move between two pictures and be the same one."""
MISSED_PICTURES = 1
"""How many pictures in a row an object may be missed in and keep its track."""
MOST_TRACKED = 8
"""A label is not tracked if a picture has more of it than this. Linking a crowd takes exponential time."""
STILL_LEVELS = 12
"""Two pictures have the same view where at least half of their pixels differ by fewer grey levels than this."""
STILL_SHARE = 0.8
"""The share of neighbouring pictures that must have the same view. Changes of exposure account for the rest."""


def tracked(frames: Sequence[Frame], found: Sequence[Detections]) -> list[Detections]:
    """The same detections with track numbers, or without them if the camera moves or the video has cuts.

    Trackers for full frame rates rely on an object's boxes overlapping. These pictures are seconds apart, so trackpy
    links the boxes by the distance between their centres.
    """
    if not _is_fixed(frames):
        return list(found)
    boxes = [list(each.boxes) for each in found]
    numbers = count(1)
    for label in sorted({box.label for row in boxes for box in row if box.score >= TRACKED_SCORE}):
        places = [
            [at for at, box in enumerate(row) if box.label == label and box.score >= TRACKED_SCORE] for row in boxes
        ]
        if max(map(len, places)) > MOST_TRACKED:
            continue
        centres = [_centres([row[at] for at in own]) for row, own in zip(boxes, places, strict=True)]
        tracks: dict[int, int] = {}
        links = trackpy.link_iter(
            centres, FARTHEST_STEP, memory=MISSED_PICTURES, adaptive_stop=0.01, link_strategy="recursive"
        )
        for row, own, (_, linked) in zip(boxes, places, links, strict=True):
            for at, particle in zip(own, linked, strict=True):
                if particle not in tracks:
                    tracks[particle] = next(numbers)
                row[at] = replace(row[at], track=tracks[particle])
    return [Detections(tuple(row)) for row in boxes]


def _centres(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([((box.left + box.right) / 2, (box.top + box.bottom) / 2) for box in boxes]).reshape(-1, 2)


def _is_fixed(frames: Sequence[Frame]) -> bool:
    """Whether the camera stays still over these pictures."""
    greys = (cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_4) for frame in frames)
    thumbnails = (cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA).astype(int) for grey in greys)
    still = [np.median(abs(one - other)) < STILL_LEVELS for one, other in pairwise(thumbnails)]
    return bool(np.mean(still) >= STILL_SHARE)
