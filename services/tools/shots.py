"""`list_shots`: where the picture cuts, as far as the stored keyframes show it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from videoevolve.core.media import Frame, Span
from videoevolve.core.memory.records import Keyframe
from videoevolve.core.ports import Frames
from videoevolve.core.retrieval.evidence import MAX_SHOTS, Hit, ToolCall, ToolResult
from videoevolve.services.tools import arguments
from videoevolve.services.tools.views import View

MAX_COMPARED = 900
"""The most distinct keyframes that one call reads."""
READ_AT_ONCE = 100
THUMBNAIL = (32, 18)
BLACK = 10
OTHER_COLOURS = 0.45
"""The Bhattacharyya distance between two colour histograms from which the pictures are of different shots."""
OTHER_LAYOUT, SHIFTED_COLOURS = 0.3, 0.25
"""A second test for a cut: thumbnails correlate less than the first number, and colours differ by the second."""


@dataclass(frozen=True, slots=True)
class Appearance:
    """A picture's colours, which movement changes little, and its coarse layout, which lighting changes little."""

    histogram: NDArray[np.float32]
    thumbnail: NDArray[np.uint8]

    @classmethod
    def of(cls, frame: Frame) -> Self:
        picture = cv2.imdecode(np.frombuffer(frame.jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_4)
        assert picture is not None
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        # Black bars around the picture would make any two shots alike.
        left, top, width, height = cv2.boundingRect((grey > BLACK).astype(np.uint8))
        inside = np.s_[top : top + height, left : left + width] if width else np.s_[:, :]
        histogram = cv2.calcHist([picture[inside]], [0, 1, 2], None, [6, 6, 6], [0, 256] * 3)
        return cls(histogram, cv2.resize(grey[inside], THUMBNAIL, interpolation=cv2.INTER_AREA))


def is_cut(before: Appearance, after: Appearance) -> bool:
    colours = cv2.compareHist(before.histogram, after.histogram, cv2.HISTCMP_BHATTACHARYYA)
    layout = cv2.matchTemplate(before.thumbnail, after.thumbnail, cv2.TM_CCOEFF_NORMED).item()
    return bool(colours >= OTHER_COLOURS or (colours >= SHIFTED_COLOURS and layout < OTHER_LAYOUT))


async def list_shots(frames: Frames, view: View, call: ToolCall) -> ToolResult:
    """A hit for each shot, under the id of a keyframe from its middle."""
    span = arguments.optional_span(call, view.base.root.duration)
    samples = view.keyframes(span.start, span.end)
    if not samples:
        return ToolResult(note="No stored picture lies in that range.")
    places = [place for place, keyframe in enumerate(samples) if not (keyframe.repeat and place)]
    compared, unread = places[:MAX_COMPARED], places[MAX_COMPARED:]
    looks = await _appearances(frames, view.version.video_id, [samples[place] for place in compared])
    cuts = [place for place, pair in zip(compared[1:], pairwise(looks), strict=True) if is_cut(*pair)]
    edges = [0, *cuts, unread[0] if unread else len(samples)][: MAX_SHOTS + 1]
    hits = tuple(_shot(view, samples, first, last, span) for first, last in pairwise(edges))
    note = (
        f"Cuts are found between stored pictures {view.base.recipe.sampling.interval:g} s apart, so their times are "
        "that rough. A brief shot or a cut between similar pictures, such as slides, can be missed, and fast "
        "movement can look like a cut."
    )
    if edges[-1] < len(samples):
        note += f" The list stops at {hits[-1].end:g} s: call again from there for the rest."
    return ToolResult(hits, note=note)


async def _appearances(frames: Frames, video_id: str, keyframes: Sequence[Keyframe]) -> list[Appearance]:
    looks: list[Appearance] = []
    for first in range(0, len(keyframes), READ_AT_ONCE):
        batch = await frames.keyframes(video_id, tuple(each.id for each in keyframes[first : first + READ_AT_ONCE]))
        looks += await asyncio.to_thread(list, map(Appearance.of, batch))
    return looks


def _shot(view: View, samples: Sequence[Keyframe], first: int, last: int, span: Span) -> Hit:
    """The shot of the samples from `first` up to `last`. Its edges lie halfway to the samples on either side."""
    start = (samples[first - 1].time + samples[first].time) / 2 if first else span.start
    end = (samples[last - 1].time + samples[last].time) / 2 if last < len(samples) else span.end
    if last == len(samples):  # an unfinished memory has no pictures of the rest
        end = min(end, samples[-1].time + 2 * view.base.recipe.sampling.interval)
    middle = view.document(samples[(first + last) // 2].id)
    return replace(view.hit(middle, ""), start=round(start, 3), end=round(end, 3))
