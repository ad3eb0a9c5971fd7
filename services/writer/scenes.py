"""Sorts a window's frames into scenes by their pixels, so that a slow model describes each scene only once.

A scene is a set of frames that look alike: one shot, or several shots that return to one camera angle. In front of a
fixed camera small changes matter, so there each state of the picture is a scene, and so is each small thing that passes
through. All comparisons are made on thumbnails.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.media import Frame
from videoevolve.services.writer.pictures import NOISE, Picture, PixelBox, blobs, decode_picture, difference
from videoevolve.services.writer.text_recogniser import TextBoxes

THUMB_WIDTH, THUMB_HEIGHT = 192, 108
SAME_LOOK = 0.42
"""Frames whose `_look_distances`, from 0 to 1, are within this belong to one scene."""

# The limits below are shares of the picture's pixels.
STILL = 0.02
"""Less than this changes from one frame to the next when nothing moves."""
SAME_STATE = 0.04
"""With a fixed camera, frames that differ by less than this show the same state."""
CALM = 0.08
"""Footage is calm if its frames usually differ from the next by less than this."""
SAME_SUBJECT = 0.16
"""In calm footage, a larger change than this is another subject in front of the same background."""
SMALLEST_THING = 0.002
"""The smallest patch that counts as a thing."""
INSET_AREA = 0.12
"""The largest moving patch on a slide that is taken for the presenter's camera."""
NO_EDGES, FEW_EDGES = 0.004, 0.015
"""A picture with fewer edge pixels than the first is blank. Below the second, it needs a solid shape to count."""


@dataclass(frozen=True, slots=True)
class Scene:
    """Frames that look alike, by their indices in the window."""

    members: tuple[int, ...]
    shown: int
    """The member that is described."""
    fixed: bool = False
    """Whether the camera does not move."""
    variant: bool = False
    """Whether this is a departure from the usual picture in front of the same background."""
    box: PixelBox | None = None
    """Where the thing is, if the scene is a small thing that passes through."""

    def shots(self) -> list[tuple[int, int]]:
        """The first and last index of each run of consecutive members."""
        runs = [list(run) for _, run in groupby(enumerate(self.members), key=lambda pair: pair[1] - pair[0])]
        return [(run[0][1], run[-1][1]) for run in runs]


def find_scenes(frames: Sequence[Frame], readings: Sequence[TextBoxes]) -> list[Scene]:
    """The window's scenes, in order of first appearance. `readings` is what OCR found in each frame.

    Frames with nothing to describe, such as blank ones and slides of plain text, belong to no scene.
    """
    if not frames:
        return []
    thumbs, sources = _thumbnails(frames)
    texts = [_text_mask(frame, reading) for frame, reading in zip(frames, readings, strict=True)]
    looks = _look_distances(thumbs)
    inset = _always_moving(thumbs) if any(frame.ticks for frame in frames) else np.zeros_like(texts[0])
    bare = [_is_bare(thumb, _slide_parts(thumb, text, inset)) for thumb, text in zip(thumbs, texts, strict=True)]

    def scene(members: list[int], distances: NDArray[Any], fixed: bool, variant: bool = False) -> list[Scene]:
        """The scene of these frames, shown by the most typical one. The list is empty if all are bare."""
        full = [i for i in members if not bare[i]]
        typical = min(full, key=lambda i: distances[i, full].sum(), default=None)
        return [] if typical is None else [Scene(tuple(full), sources[typical], fixed, variant)]

    def changed(i: int, j: int) -> float:
        """The share of pixels that differ between two frames, text aside."""
        return float((difference(thumbs[i], thumbs[j]) & ~(texts[i] | texts[j])).mean())

    scenes = []
    for alike in _clusters(list(range(len(frames))), looks, SAME_LOOK):
        steps = np.array([changed(i, j) for i, j in pairwise(alike)])
        fixed = len(steps) > 1 and bool((steps < STILL).mean() >= 1 / 3)
        if not fixed and (len(steps) < 3 or np.median(steps) > CALM):
            scenes += scene(alike, looks, fixed=False)
            continue
        changes = np.zeros_like(looks)
        changes[np.ix_(alike, alike)] = [[changed(i, j) for j in alike] for i in alike]
        states = _clusters(alike, changes, SAME_STATE if fixed else SAME_SUBJECT)
        moving = _always_moving([thumbs[i] for i in alike])
        for rank, state in enumerate(sorted(states, key=len, reverse=True)):
            scenes += scene(state, changes, fixed, variant=rank > 0)
            if fixed:
                scenes += _passing_things(state, thumbs, texts, moving, frames)
    return sorted(scenes, key=lambda each: each.members[0])


def _thumbnails(frames: Sequence[Frame]) -> tuple[list[Picture], list[int]]:
    """A thumbnail of each frame, and the index of the frame that it was made from.

    A frame that repeats the one before it shares that one's thumbnail.
    """
    import cv2

    thumbs: list[Picture] = []
    sources: list[int] = []
    for index, frame in enumerate(frames):
        if frame.repeat and not frame.ticks and thumbs:
            thumbs.append(thumbs[-1])
            sources.append(sources[-1])
        else:
            size = (THUMB_WIDTH, THUMB_HEIGHT)
            thumbs.append(cv2.resize(decode_picture(frame.jpeg), size, interpolation=cv2.INTER_AREA))
            sources.append(index)
    return thumbs, sources


def _text_mask(frame: Frame, reading: TextBoxes) -> Picture:
    """A thumbnail-sized mask of where the frame has text."""
    mask = np.zeros((THUMB_HEIGHT, THUMB_WIDTH), np.uint8)
    for piece in reading:
        piece.box.scaled(THUMB_WIDTH / frame.width, THUMB_HEIGHT / frame.height).grown(2, mask).of(mask)[:] = 1
    return mask


def _slide_parts(thumb: Picture, text: Picture, moving: Picture) -> Picture:
    """A mask of the parts of a slide that are not illustrations: text, coloured bars and the presenter's inset."""
    import cv2

    if not text.any():
        return text
    mask = text.copy()
    stands_out = (np.abs(thumb - np.median(thumb, axis=(0, 1))).max(axis=2) > NOISE).astype(np.uint8)
    for _, box in blobs(stands_out):
        if box.area <= INSET_AREA * mask.size and box.of(moving).any():
            box.grown(2, mask).of(mask)[:] = 1
    steps = difference(thumb[:, 2:], thumb[:, :-2]) & ~mask[:, 1:-1]
    plain_rows = np.asarray(steps.sum(axis=1, keepdims=True) == 0, np.uint8)
    return np.asarray(mask | cv2.dilate(plain_rows, np.ones((3, 1), np.uint8)))


def _is_bare(thumb: Picture, text: Picture) -> bool:
    """Whether the picture is blank, only text, or an empty surface with a few thin marks.

    Asked to describe such a picture, a model invents its content.
    """
    edges = (difference(thumb[2:, 2:], thumb[:-2, :-2]) & ~text[1:-1, 1:-1]).mean()
    if not NO_EDGES <= edges < FEW_EDGES:
        return bool(edges < NO_EDGES)
    stands_out = np.abs(thumb - np.median(thumb, axis=(0, 1))).max(axis=2) > 2 * NOISE
    return bool(_solid(stands_out.astype(np.uint8) & ~text).mean() < SMALLEST_THING)


def _solid(mask: Picture) -> Picture:
    """The mask without its specks and thin lines."""
    import cv2

    solid: Picture = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return solid


def _look_distances(thumbs: Sequence[Picture]) -> NDArray[Any]:
    """A matrix of how different each two thumbnails look, from 0 to 1.

    It is mostly the Hellinger distance of their colour histograms, and partly where their light and dark parts lie.
    """
    import cv2

    colours, layouts = [], []
    for thumb in thumbs:
        lab = cv2.cvtColor(thumb, cv2.COLOR_BGR2Lab)
        counts = np.reshape(cv2.calcHist([lab], [0, 1, 2], None, [10, 32, 32], [0, 256] * 3), (10, 32, 32))
        for axis in (1, 2):  # smooth over neighbouring hues, so that a slight tint is no new colour
            counts = 0.6 * counts + 0.2 * (np.roll(counts, 1, axis) + np.roll(counts, -1, axis))
        colours.append(np.sqrt(counts.ravel() / counts.sum()))
        light = cv2.resize(lab[..., 0], (16, 9), interpolation=cv2.INTER_AREA).ravel().astype(float)
        layouts.append((light - light.mean()) / np.sqrt(light.size * (light.var() + 9)))

    def apart(rows: list[NDArray[Any]]) -> NDArray[Any]:
        return np.array([np.linalg.norm(np.array(rows) - row, axis=1) for row in rows])

    return np.asarray(0.65 * apart(colours) / np.sqrt(2) + 0.35 * apart(layouts) / 2)


def _clusters(members: list[int], distances: NDArray[Any], limit: float) -> list[list[int]]:
    """Clusters the members by average linkage, joining the nearest two clusters while they are within `limit`."""
    # Each row is a cluster, with a 1 for each of its members.
    clusters = np.eye(len(distances))[members]
    while len(clusters) > 1:
        weights = clusters / clusters.sum(axis=1, keepdims=True)
        between = weights @ distances @ weights.T + np.diag([np.inf] * len(clusters))
        first, second = np.unravel_index(between.argmin(), between.shape)
        if between[first, second] > limit:
            break
        clusters[first] += clusters[second]
        clusters = np.delete(clusters, second, axis=0)
    return [np.flatnonzero(row).tolist() for row in clusters]


def _always_moving(thumbs: Sequence[Picture]) -> Picture:
    """A mask of the parts that never keep still, such as a speaker, a clock or a tree in the wind."""
    import cv2

    flickers = np.sum([difference(first, second) for first, second in pairwise(thumbs)], axis=0)
    mask: Picture = cv2.dilate((flickers >= max(4, len(thumbs) / 3)).astype(np.uint8), np.ones((5, 5), np.uint8))
    return mask


def _passing_things(
    state: list[int], thumbs: Sequence[Picture], texts: Sequence[Picture], moving: Picture, frames: Sequence[Frame]
) -> list[Scene]:
    """A scene for each run of frames in which something differs from the usual picture of this state.

    Text and the parts that never keep still are ignored.
    """
    if len(state) < 3:
        return []
    usual = np.median([thumbs[i] for i in state], axis=0).astype(np.uint8)
    masks = [difference(thumbs[i], usual) for i in state]
    text = np.max([texts[i] for i in state], axis=0)
    found: dict[int, tuple[int, PixelBox]] = {}
    for index, mask in zip(state, masks, strict=True):
        solid = _solid(mask & ~text)
        things = [(n, box) for n, box in blobs(solid) if n >= SMALLEST_THING * mask.size and not box.of(moving).any()]
        if things:
            found[index] = max(things, key=lambda thing: thing[0])
    scenes = []
    for first, last in Scene(tuple(found), 0).shots():
        best = max(range(first, last + 1), key=lambda i: found[i][0])
        box = found[best][1].scaled(frames[best].width / THUMB_WIDTH, frames[best].height / THUMB_HEIGHT)
        scenes.append(Scene(tuple(range(first, last + 1)), best, fixed=True, variant=True, box=box))
    return scenes
