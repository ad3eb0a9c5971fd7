"""Merges the rankings of three search channels by weighted reciprocal-rank fusion (the paper's A.2).

The channels are BM25, text vectors and keyframe vectors. Each gives a vote to every row that it found, and a row's
score is the sum of its votes. A keyframe and a record of the same moment also share their votes.
"""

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
"""For each preset, the weights of BM25, text vectors and keyframe vectors."""
RRF_K, SHARP_K = 60, 3
"""The constant that is added to a rank, in `plain_votes` and in `sharp_votes`."""
BM25_STANDOUT = 0.25
"""The factor that brings a BM25 score to the scale of `standout`."""
SEEN_TWICE = 0.5
"""The weight of a description or of screen text, which only repeats what its keyframe already votes for."""

INSTANT = 1e-3
"""The length in seconds that is given to a record which has only a time."""

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Pool:
    """The documents that any channel found, as parallel arrays with one row for each.

    `pictures` marks the keyframes, and `overviews` the summaries of whole Macros. `scores` has a column for each
    channel, with NaN where that channel did not find the row.
    """

    videos: Places
    starts: Floats
    ends: Floats
    pictures: Flags
    overviews: Flags
    scores: Floats
    seen: Flags
    """Marks the records that describe what is seen, in a video whose keyframes have vectors."""

    def overlaps(self, rows: Places, others: Places, margin: float = 0.0) -> Flags:
        """A matrix of whether each of `rows` is within `margin` seconds of each of `others`, in the same video."""
        starts, ends = self.starts, np.maximum(self.ends, self.starts + INSTANT) + margin
        rows = rows[:, None]
        near: Flags = (starts[rows] < ends[others]) & (starts[others] < ends[rows])
        near &= self.videos[rows] == self.videos[others]
        return near


@dataclass(frozen=True, slots=True)
class Fusion:
    """The vote of each row in each channel, and its backer: the row that earned that vote, or -1 for no vote."""

    votes: Floats
    backers: Places

    @property
    def scores(self) -> Floats:
        total: Floats = self.votes.sum(axis=1)
        return total

    def leader(self, row: int) -> int:
        """The row, be it a picture or a record, that earned most of this row's score."""
        votes = np.where(self.backers[row] >= 0, self.votes[row], -np.inf)
        by_picture = votes[VISUAL] >= self.votes[row, :VISUAL].sum()
        return int(self.backers[row, VISUAL if by_picture else votes[:VISUAL].argmax()])


def _levels(scores: Floats) -> Floats:
    return np.unique(scores[~np.isnan(scores)])


def ranks(scores: Floats) -> Floats:
    """The rank of each score in its column. The highest is 1, equal scores share a rank, and NaN stays NaN."""
    above = np.array([_levels(column).searchsorted(column) for column in -scores.T]).T
    return np.where(np.isnan(scores), np.nan, 1 + above)


def standout(scores: Floats) -> Floats:
    """How far each score is above its channel's lowest, divided by the average of those distances."""
    levels = _levels(scores)
    lifts: Floats = (scores - levels[0]) / (levels - levels[0]).mean() if len(levels) > 1 else scores * 0
    return lifts


def plain_votes(pool: Pool, preset: Preset) -> Floats:
    """The paper's votes, weight / (60 + rank). They suit channels that all rank the same records."""
    votes: Floats = np.array(WEIGHTS[preset]) / (RRF_K + ranks(pool.scores))
    return votes


def sharp_votes(pool: Pool, preset: Preset) -> Floats:
    """Votes of weight · standout / (3 + rank), for a search over both pictures and words.

    A query is usually about only one of the two, and the other's ranking is then noise. Under `plain_votes` that noise
    would outvote a clear best match.
    """
    lexical, semantic, visual = pool.scores.T
    clarity = np.stack([BM25_STANDOUT * lexical, standout(semantic), standout(visual)], axis=1)
    votes: Floats = clarity * WEIGHTS[preset] / (SHARP_K + ranks(pool.scores))
    votes[pool.seen] *= SEEN_TWICE
    return votes


def fuse(pool: Pool, own: Floats) -> Fusion:
    """Shares the rows' `own` votes between keyframes and the records that overlap them in time.

    A record takes the visual vote of its best keyframe, and a keyframe takes the best text votes of its records. An
    overview spans several moments, so it neither gives nor takes.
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
            # The backer is the first row that offered the winning vote.
            best = offered == votes[takers, channel]
            backers[takers, channel] = len(own)
            np.minimum.at(backers[:, channel], takers[best], givers[best])
    return Fusion(votes.clip(0), np.where(votes < 0, -1, backers))


def best_first(pool: Pool, fusion: Fusion) -> Places:
    """The rows by falling score. In a tie, records come before pictures, and earlier before later."""
    return np.lexsort((pool.starts, pool.videos, pool.pictures, -fusion.scores))


def distinct_moments(pool: Pool, fusion: Fusion, count: int, margin: float) -> list[int]:
    """The best `count` rows that share no backer and lie `margin` seconds apart.

    An overview is left out if any finer row overlaps it.
    """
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
