"""Weighted reciprocal-rank fusion (A.2), in which a keyframe and a record of the same moment back each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.retrieval.evidence import Preset

RRF_K = 60
LEXICAL, SEMANTIC, VISUAL = range(3)
WEIGHTS: dict[Preset, tuple[float, float, float]] = {
    "balanced": (1.0, 1.0, 2.0),
    "lexical": (3.0, 1.0, 0.5),
    "semantic": (1.0, 3.0, 0.5),
    "visual": (0.25, 0.5, 3.0),
}
"""Of BM25, text vectors and keyframe vectors. `balanced` gives pictures as much say as words."""

INSTANT = 1e-3
"""The length of a record that has only a time."""

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Pool:
    """What the channels found, a row each. `scores` has a column for each channel, NaN where it did not find it."""

    videos: Places
    starts: Floats
    ends: Floats
    pictures: Flags
    overviews: Flags
    scores: Floats
    unpictured: Flags
    """Of a video with no keyframe vectors, which must not lose to the others for that."""

    def overlaps(self, rows: Places, others: Places, margin: float = 0.0) -> Flags:
        """Whether each of `rows` is within `margin` seconds of each of `others`."""
        starts, ends = self.starts, np.maximum(self.ends, self.starts + INSTANT) + margin
        rows = rows[:, None]
        near: Flags = (starts[rows] < ends[others]) & (starts[others] < ends[rows])
        near &= self.videos[rows] == self.videos[others]
        return near


@dataclass(frozen=True, slots=True)
class Fusion:
    """For each row and channel, `backers` has the row whose rank it took (its own, or -1 for none)."""

    scores: Floats
    backers: Places
    ranks: Floats


def rank(scores: Floats) -> Floats:
    """1 for the highest, the same for equals, and infinite for NaN."""
    found = ~np.isnan(scores)
    ranks = np.full(len(scores), np.inf)
    ranks[found] = 1 + np.unique(-scores[found], return_inverse=True)[1]
    return ranks


def fuse(pool: Pool, weights: tuple[float, float, float]) -> Fusion:
    """Σ w / (60 + rank). A record takes the rank of its best keyframe, and a keyframe those of its best records.

    An overview spans several moments, so it neither gives nor takes.
    """
    own = np.stack([rank(column) for column in pool.scores.T], axis=1)
    ranks = own.copy()
    backers = np.where(np.isfinite(own), np.arange(len(own))[:, None], -1)
    pictures, records = np.flatnonzero(pool.pictures), np.flatnonzero(~pool.pictures & ~pool.overviews)
    if len(pictures) and len(records):
        together = pool.overlaps(records, pictures)
        for channel, takers, givers, linked in (
            (VISUAL, records, pictures, together),
            (LEXICAL, pictures, records, together.T),
            (SEMANTIC, pictures, records, together.T),
        ):
            offered = np.where(linked, own[givers, channel], np.inf)
            ranks[takers, channel] = best = offered.min(axis=1)
            backers[takers, channel] = np.where(np.isfinite(best), givers[offered.argmin(axis=1)], -1)
    scores = (np.array(weights) / (RRF_K + ranks)).sum(axis=1)
    if len(pictures):
        scores[pool.unpictured] *= sum(weights) / (weights[LEXICAL] + weights[SEMANTIC])
    return Fusion(scores, backers, ranks)


def best_first(pool: Pool, fusion: Fusion) -> Places:
    """Among equals, records come before pictures, and earlier before later."""
    return np.lexsort((pool.starts, pool.videos, pool.pictures, -fusion.scores))


def distinct_moments(pool: Pool, fusion: Fusion, count: int, margin: float) -> list[int]:
    """The best rows that share no backer and are `margin` seconds apart. Overviews give way to finer rows."""
    everything = np.arange(len(pool.starts))
    overviews = np.flatnonzero(pool.overviews)
    left = np.ones(len(everything), bool)
    left[overviews] = ~pool.overlaps(overviews, np.flatnonzero(~pool.overviews)).any(axis=1)
    chosen: list[int] = []
    for row in best_first(pool, fusion):
        if left[row] and len(chosen) < count:
            chosen.append(int(row))
            backers = fusion.backers[row][fusion.backers[row] >= 0]
            left &= ~pool.overlaps(np.array([row]), everything, margin)[0]
            left &= ~np.isin(fusion.backers, backers).any(axis=1)
    return chosen
