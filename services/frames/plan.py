"""Chooses, from the index alone, which pictures to decode."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from videoevolve.core.media import Gap, Sampling, Span
from videoevolve.services.frames.index import Index
from videoevolve.services.frames.timeline import SECOND, micros

ROUNDING = 500
"""Matroska rounds times to milliseconds, so a picture this much after a time still counts as shown at it."""


class Shot(NamedTuple):
    """A picture to decode: a time at which it is on screen, its packet, and the keyframe to start from."""

    time: int
    packet: int
    anchor: int


def cells(span: Span, interval: float) -> Iterator[tuple[int, int]]:
    """The start and end of each sampling interval in the span, in microseconds."""
    start, end, step = micros(span.start), micros(span.end), max(1, micros(interval))
    return ((edge, min(edge + step, end)) for edge in range(start, end, step))


def sample_shots(index: Index, gaps: Sequence[Gap], span: Span, sampling: Sampling) -> list[Shot]:
    """One picture for each sampling interval of the span that has any."""
    cheapest = sampling.mode == "cheapest"
    return [shot for cell in cells(span, sampling.interval) if (shot := shot_in(index, gaps, *cell, cheapest))]


def shots_at(index: Index, gaps: Sequence[Gap], times: Sequence[float], span: Span, slack: float) -> list[Shot]:
    """The picture on screen at each time, or the cheapest within `slack` seconds of it. None is listed twice."""
    start, end = micros(span.start), micros(span.end)
    shots: dict[int, Shot] = {}
    for time in sorted(min(max(micros(time), start), end) for time in filter(math.isfinite, times)):
        if slack > 0 and start < end:
            shot = shot_in(index, gaps, max(start, time - micros(slack)), min(end, time + micros(slack)), True)
        else:
            shot = _shot_at(index, gaps, time)
        if shot and shot.time <= end + ROUNDING:
            shots.setdefault(shot.packet, shot._replace(time=min(max(shot.time, start), end)))
    return sorted(shots.values())


def shot_in(index: Index, gaps: Sequence[Gap], start: int, end: int, cheapest: bool) -> Shot | None:
    """The picture that stands for an interval: its first, or with `cheapest` the one that costs least to decode.

    The cheapest is a keyframe, or else the one that the decoder reaches first. If no new picture appears in the
    interval's first half, the one that is still on screen from before is taken.
    """
    first = index.first_from(start)
    rows = index.shown[first : index.first_from(end)]
    for gap in gaps:
        if micros(gap.start) < end and micros(gap.end) > start:
            rows = rows[(rows["time"] < micros(gap.start)) | (rows["time"] >= micros(gap.end))]
    if cheapest and (keys := np.flatnonzero(rows["packet"] == rows["anchor"])).size:
        return Shot(*rows[keys[0]].item())
    held_over = not len(rows) or rows["time"][0] - start > (end - start) // 2
    if held_over and first and not _crosses(gaps, int(index.shown["time"][first - 1]), start):
        return Shot(*index.shown[first - 1].item())._replace(time=start)
    if not len(rows):
        return None
    return Shot(*rows[rows["packet"].argmin() if cheapest else 0].item())


def _shot_at(index: Index, gaps: Sequence[Gap], time: int) -> Shot | None:
    """The picture on screen at a time, or the first picture if the time is before it. None inside a gap.

    A picture that has been on screen for over a second is labelled with the time asked for.
    """
    shot = Shot(*index.shown[max(0, index.first_from(time + ROUNDING + 1) - 1)].item())
    if _crosses(gaps, shot.time, max(shot.time, time)):
        return None
    return shot._replace(time=time) if time - shot.time > SECOND else shot


def _crosses(gaps: Sequence[Gap], start: int, end: int) -> bool:
    return any(micros(gap.start) <= end and micros(gap.end) > start for gap in gaps)
