"""BM25 keyword search over any choice of layers, with statistics from those layers alone.

A layer is the documents of one Base or one Delta, and a row is a document's place in its layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.terms import terms

K1, B = 1.2, 0.75
"""BM25's usual parameters: how fast repeats of a term stop counting, and how much a document's length matters."""

Counts = NDArray[np.unsignedinteger]


@dataclass(frozen=True, slots=True)
class Postings:
    """The inverted index of one layer.

    `terms` is sorted. The rows that hold term i, and how often each does, are in `rows` and `counts` from `offsets[i]`
    to `offsets[i + 1]`. `lengths` has each row's number of terms.
    """

    terms: NDArray[np.int64]
    offsets: Counts
    rows: Counts
    counts: Counts
    lengths: Counts

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        found = [terms(text) if text else () for text in texts]
        lengths = np.array([len(row) for row in found], np.intp)
        distinct, numbers = np.unique(np.fromiter(chain.from_iterable(found), np.int64), return_inverse=True)
        width = max(len(found), 1)
        # Each occurrence is coded as one number, term * width + row, so that one sort groups and counts them all.
        pairs, counts = np.unique(numbers * width + np.repeat(np.arange(len(found)), lengths), return_counts=True)
        offsets = np.searchsorted(pairs // width, np.arange(len(distinct) + 1))
        return cls(distinct, *map(narrowed, (offsets, pairs % width, counts, lengths)))

    def find(self, term: int) -> tuple[NDArray[np.intp], Counts]:
        """The rows that have this term, and how often each has it."""
        place = int(self.terms.searchsorted(term))
        known = place < len(self.terms) and self.terms[place] == term
        span = slice(self.offsets[place], self.offsets[place + 1]) if known else slice(0)
        return self.rows[span].astype(np.intp), self.counts[span]


def narrowed(numbers: NDArray[np.intp]) -> Counts:
    """The numbers in the smallest integer type that holds them all."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def bm25(query: str, layers: Sequence[tuple[Postings, NDArray[np.intp]]]) -> list[NDArray[np.float64]]:
    """A score for every row of each layer, with 0 for no match.

    Each layer comes with its hidden rows: those that a Delta replaces. They score 0 and count in no statistic.
    """
    lengths = [layer.lengths.copy() for layer, _ in layers]
    for shown, (_, hidden) in zip(lengths, layers, strict=True):
        shown[hidden] = 0
    documents, words = sum(map(np.count_nonzero, lengths)), sum(int(shown.sum()) for shown in lengths)
    scores = [np.zeros(len(shown)) for shown in lengths]
    for term in dict.fromkeys(terms(query, keep_stop_words=False, may_be_german=True) or terms(query)):
        matches = []
        for (layer, _), shown, total in zip(layers, lengths, scores, strict=True):
            rows, counts = layer.find(term)
            if len(rows):
                matches.append((rows, counts, shown[rows], total))
        holders = sum(np.count_nonzero(sizes) for _, _, sizes, _ in matches)  # the documents that have the term
        if not holders:
            continue
        rarity = np.log1p((documents - holders + 0.5) / (holders + 0.5))
        for rows, counts, sizes, total in matches:
            norm = K1 * (1 - B + B * sizes * (documents / words))
            total[rows] += rarity * counts * (K1 + 1) / (counts + norm)
    for total, (_, hidden) in zip(scores, layers, strict=True):
        total[hidden] = 0
    return scores
