"""Where the topic changes: kernel change-point detection over statements, solved exactly by dynamic programming.

A chapter scores by how alike its statements are, in meaning and in their rarer words. Each boundary has a price,
which a pause, a new slide, or words that open or close a section bring down.
"""

import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.chapters.statements import Statement
from videoevolve.core.media import Vectors

Scores = NDArray[np.float64]

OPENINGS = (
    "In this video, we will learn how to do something new.",
    "Today I am going to talk about a new topic.",
    "Hello and welcome.",
    "Let's move on to the next topic.",
    "In this section we will look at the basics.",
    "The next item on the agenda.",
)
CLOSINGS = (
    "Thanks for watching.",
    "So that is how it is done.",
    "In the next video we will learn more about it.",
    "That is all for today, see you next time.",
    "To sum up, that is what we have learned.",
    "I hope this was useful; try it yourself.",
)
"""Typical last words of a topic. They are matched by meaning, so they work in any language that the embedder has."""

# These weights were chosen on the tuning recordings of `benchmarks/chapters.py`, which reports on others.
MEANING_SHARE = 0.7
"""The share of two statements' likeness that comes from their vectors. The rest comes from the words they share."""
PRICE, PRICE_GROWTH = 0.9, 0.18
"""The cost of adding a boundary: `PRICE`, plus `PRICE_GROWTH` times the logarithm of the number of statements."""
PAUSE_BONUS, SIGNPOST_BONUS, SLIDE_BONUS = 0.6, 0.7, 0.6
SIGNPOST_COSINES = (0.4, 0.65)
"""A signpost is a sentence that opens or closes a topic. Its strength rises from 0 to 1 between these cosines."""
PAUSE_RANGE = (1.0, 4.0)

SAME_MEANING = 0.95
"""Two neighbouring chapters with at least this cosine are merged."""
MIN_SECONDS = 25.0
MAX_STATEMENTS = 300
"""The longest chapter. It keeps the search linear in the recording's length."""
SLIDE_REACH = 6.0
WORD_BUCKETS = 2048
STEM_CHARS = 6
WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\u3040-\u9fff]{3,})")
"""Scripts that are written without spaces count by pairs of characters."""


class Topics:
    """Divides a recording's statements into chapters.

    `vectors` has a row for each statement, and `signposts` has one for each of the openings and then of the closings.
    """

    def __init__(
        self, statements: Sequence[Statement], vectors: Vectors, signposts: Vectors, slide_changes: Sequence[float]
    ) -> None:
        self._starts = np.array([statement.start for statement in statements])
        self._end = max(statement.end for statement in statements)
        self._weights = np.array([statement.weight for statement in statements])
        self._vectors = vectors
        self._features = _features(statements, vectors)
        self._features *= self._weights[:, None]
        self._bonuses = _pause_bonuses(statements) + _signpost_bonuses(statements, vectors, signposts)
        self._bonuses += _slide_bonuses(self._starts, slide_changes)

    def chapter_starts(self) -> list[int]:
        """The index of each chapter's first statement, beginning with 0."""
        count = len(self._starts)
        gains = self._bonuses - PRICE - PRICE_GROWTH * math.log(count)
        gains[0] = 0.0
        edges = np.r_[0.0, self._starts[1:], self._end]
        weights = np.r_[0.0, self._weights.cumsum()]
        best, previous = np.zeros(count + 1), np.zeros(count + 1, int)
        cohesion = np.zeros(count)
        """For each statement, the sum of all likenesses within the chapter from it to the present `end`."""
        for end in range(1, count + 1):
            first = max(0, end - MAX_STATEMENTS)
            likeness = self._features[first:end] @ self._features[end - 1]
            cohesion[first:end] += 2 * likeness[::-1].cumsum()[::-1] - likeness[-1]
            scores = best[first:end] + gains[first:end] + cohesion[first:end] / (weights[end] - weights[first:end])
            scores -= 1e6 * (edges[end] - edges[first:end] < MIN_SECONDS)
            best[end], previous[end] = scores.max(), first + scores.argmax()
        starts = [int(previous[count])]
        while starts[-1]:
            starts.append(int(previous[starts[-1]]))
        return self._without_repeats(starts[::-1])

    def _without_repeats(self, starts: list[int]) -> list[int]:
        """The starts, without those between chapters that say the same, which only chance has set."""
        meanings = np.add.reduceat(self._vectors * self._weights[:, None], starts)
        _normalise(meanings)
        cosines = (meanings[:-1] * meanings[1:]).sum(axis=1)
        return [0, *(start for start, cosine in zip(starts[1:], cosines, strict=True) if cosine < SAME_MEANING)]

    def best_start_near(self, time: float, reach: float, earliest: float, latest: float) -> float:
        """The start, within `reach` of `time`, that best divides the range from `earliest` to `latest` in two."""
        first, end = np.searchsorted(self._starts, (earliest, latest))
        near = [place for place in range(first + 1, end) if abs(self._starts[place] - time) < reach]

        def score(place: int) -> float:
            sides = (slice(first, place), slice(place, end))
            cohesion = sum(np.square(self._features[side].sum(0)).sum() / self._weights[side].sum() for side in sides)
            return float(cohesion + self._bonuses[place])

        return float(self._starts[max(near, key=score)]) if near else time


def _features(statements: Sequence[Statement], vectors: Vectors) -> Vectors:
    """Rows whose dot products are the statements' likenesses. They are made in place, since there may be very many."""
    features = np.zeros((len(vectors), vectors.shape[1] + WORD_BUCKETS), np.float32)
    meaning, words = features[:, : vectors.shape[1]], features[:, vectors.shape[1] :]
    meaning[:] = vectors
    _add_words(words, statements)
    for part, share in ((meaning, MEANING_SHARE), (words, 1 - MEANING_SHARE)):
        _normalise(part)
        part -= part.mean(axis=0)  # without what all share, a recording on one subject still has parts
        _normalise(part)
        part *= math.sqrt(share)
    return features


def _normalise(rows: NDArray[np.floating]) -> None:
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-4)[:, None]


def _add_words(rows: Vectors, statements: Sequence[Statement]) -> None:
    """Adds hashed word stems, weighted by their rarity. A word that occurs once joins nothing and is left out."""
    stems = [{"".join(word)[:STEM_CHARS] for word in WORD.findall(each.text.casefold())} for each in statements]
    spread = Counter(stem for each in stems for stem in each)
    for row, each in zip(rows, stems, strict=True):
        for stem in sorted(each):
            if spread[stem] > 1:
                row[zlib.crc32(stem.encode()) % WORD_BUCKETS] += math.log(len(statements) / spread[stem])


def _pause_bonuses(statements: Sequence[Statement]) -> Scores:
    """A bonus for a boundary at each pause. A change between speech and silence counts as a full one."""
    bonuses = np.zeros(len(statements))
    for place in range(1, len(statements)):
        before, after = statements[place - 1], statements[place]
        if before.spoken and after.spoken:
            bonuses[place] = np.interp(after.start - before.end, PAUSE_RANGE, (0.0, PAUSE_BONUS))
        elif before.spoken != after.spoken:
            bonuses[place] = PAUSE_BONUS
    return bonuses


def _signpost_bonuses(statements: Sequence[Statement], vectors: Vectors, signposts: Vectors) -> Scores:
    """A bonus for a boundary at an opening or after a closing, and a penalty for one at a closing."""
    cosines = vectors @ signposts.T * np.array([[statement.spoken] for statement in statements])
    opens = np.interp(cosines[:, : len(OPENINGS)].max(axis=1), SIGNPOST_COSINES, (0.0, 1.0))
    closes = np.interp(cosines[:, len(OPENINGS) :].max(axis=1), SIGNPOST_COSINES, (0.0, 1.0))
    return np.asarray(SIGNPOST_BONUS * (opens + np.r_[0.0, closes[:-1]] - closes / 2))


def _slide_bonuses(starts: Scores, slide_changes: Sequence[float]) -> Scores:
    bonuses = np.zeros(len(starts))
    for change in slide_changes:
        distances = np.abs(starts - change)
        if distances.min() <= SLIDE_REACH:
            bonuses[distances.argmin()] = SLIDE_BONUS
    return bonuses
