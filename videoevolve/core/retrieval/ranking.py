"""Weighted reciprocal-rank fusion (A.2), in which a keyframe and a record of the same moment back each other."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.retrieval.evidence import Preset

LEXICAL, SEMANTIC, VISUAL = range(3)
WEIGHTS: dict[Preset, tuple[float, float, float]] = {
    "balanced": (1.0, 1.0, 1.0),
    "lexical": (3.0, 1.0, 0.5),
    "semantic": (1.0, 3.0, 0.5),
    "visual": (0.5, 0.5, 2.0),
}
"""Of BM25, text vectors and keyframe vectors."""
RRF_K, SHARP_K = 60, 3
BM25_STANDOUT = 0.25
"""Makes a BM25 score, which already measures rarity, comparable with `standout`."""
SEEN_TWICE = 0.5
"""A description or on-screen text says again what its keyframe shows. Speech does not."""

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
    seen: Flags
    """Records of what is seen, in a video whose keyframes have vectors."""

    def overlaps(self, rows: Places, others: Places, margin: float = 0.0) -> Flags:
        """Whether each of `rows` is within `margin` seconds of each of `others`."""
        starts, ends = self.starts, np.maximum(self.ends, self.starts + INSTANT) + margin
        rows = rows[:, None]
        near: Flags = (starts[rows] < ends[others]) & (starts[others] < ends[rows])
        near &= self.videos[rows] == self.videos[others]
        return near


@dataclass(frozen=True, slots=True)
class Fusion:
    """For each row and channel, the vote that it got and the row that earned it: itself, another, or -1."""

    votes: Floats
    backers: Places

    @property
    def scores(self) -> Floats:
        total: Floats = self.votes.sum(axis=1)
        return total

    def leader(self, row: int) -> int:
        """The picture or the record that did most for a row."""
        votes = np.where(self.backers[row] >= 0, self.votes[row], -np.inf)
        by_picture = votes[VISUAL] >= self.votes[row, :VISUAL].sum()
        return int(self.backers[row, VISUAL if by_picture else votes[:VISUAL].argmax()])


def _levels(scores: Floats) -> Floats:
    return np.unique(scores[~np.isnan(scores)])


def ranks(scores: Floats) -> Floats:
    """Down each column, 1 for the highest, the same for equals, and NaN for NaN."""
    above = np.array([_levels(column).searchsorted(column) for column in -scores.T]).T
    return np.where(np.isnan(scores), np.nan, 1 + above)


def standout(scores: Floats) -> Floats:
    """How far each score is above the channel's last, in units of the average such distance."""
    levels = _levels(scores)
    lifts: Floats = (scores - levels[0]) / (levels - levels[0]).mean() if len(levels) > 1 else scores * 0
    return lifts


def plain_votes(pool: Pool, preset: Preset) -> Floats:
    """w / (60 + rank), for channels that rank the same records."""
    votes: Floats = np.array(WEIGHTS[preset]) / (RRF_K + ranks(pool.scores))
    return votes


def sharp_votes(pool: Pool, preset: Preset) -> Floats:
    """w · standout / (3 + rank), for pictures beside words.

    A query is usually about only one of the two, and the other's ranking is then noise. With equal weights and a
    constant of 60, that noise would outvote a clear best match.
    """
    lexical, semantic, visual = pool.scores.T
    clarity = np.stack([BM25_STANDOUT * lexical, standout(semantic), standout(visual)], axis=1)
    votes: Floats = clarity * WEIGHTS[preset] / (SHARP_K + ranks(pool.scores))
    votes[pool.seen] *= SEEN_TWICE
    return votes


def fuse(pool: Pool, own: Floats) -> Fusion:
    """A record also takes the vote of its best keyframe, and a keyframe those of its best records.

    An overview spans several moments, so it neither gives nor takes.
    """
    own = np.where(np.isnan(own), -1.0, own)
    votes = own.copy()
    backers = np.repeat(np.arange(len(own))[:, None], own.shape[1], axis=1)
    pictures, records = np.flatnonzero(pool.pictures), np.flatnonzero(~pool.pictures & ~pool.overviews)
    if len(pictures) and len(records):
        votes[records, VISUAL] = votes[pictures, :VISUAL] = -1.0
        which, other = np.divmod(np.flatnonzero(pool.overlaps(records, pictures)), len(pictures))
        records, pictures = records[which], pictures[other]
        for channel, takers, givers in (
            (VISUAL, records, pictures),
            (LEXICAL, pictures, records),
            (SEMANTIC, pictures, records),
        ):
            offered = own[givers, channel]
            np.maximum.at(votes[:, channel], takers, offered)
            best = offered == votes[takers, channel]
            backers[takers, channel] = len(own)
            np.minimum.at(backers[:, channel], takers[best], givers[best])
    return Fusion(votes.clip(0), np.where(votes < 0, -1, backers))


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
