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

    `terms` has the hash of each distinct term, sorted. The rows that hold term i, and how often each does, are in
    `rows` and `counts` from `offsets[i]` to `offsets[i + 1]`. `lengths` has each row's number of terms.
    """

    terms: NDArray[np.int64]
    offsets: Counts
    rows: Counts
    counts: Counts
    lengths: Counts

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        terms_by_row = [terms(text) if text else () for text in texts]
        lengths = np.array([len(row) for row in terms_by_row], np.intp)
        occurrences = np.fromiter(chain.from_iterable(terms_by_row), np.int64)
        distinct, term_numbers = np.unique(occurrences, return_inverse=True)
        row_numbers = np.repeat(np.arange(len(texts)), lengths)
        # Each occurrence is coded as one number, term * width + row, so that one sort groups and counts them all.
        width = max(len(texts), 1)
        pairs, counts = np.unique(term_numbers * width + row_numbers, return_counts=True)
        offsets = np.searchsorted(pairs // width, np.arange(len(distinct) + 1))
        return cls(distinct, *map(in_smallest_type, (offsets, pairs % width, counts, lengths)))

    def find(self, term: int) -> tuple[NDArray[np.intp], Counts]:
        """The rows that have this term, and how often each has it."""
        place = int(self.terms.searchsorted(term))
        known = place < len(self.terms) and self.terms[place] == term
        span = slice(self.offsets[place], self.offsets[place + 1]) if known else slice(0)
        return self.rows[span].astype(np.intp), self.counts[span]


def in_smallest_type(numbers: NDArray[np.intp]) -> Counts:
    """The numbers in the smallest integer type that holds them all."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def bm25(query: str, layers: Sequence[tuple[Postings, NDArray[np.intp]]]) -> list[NDArray[np.float64]]:
    """A score for every row of each layer, with 0 for no match.

    Each layer comes with its hidden rows: those that a Delta replaces. They score 0 and count in no statistic.
    """
    lengths = [postings.lengths.copy() for postings, _ in layers]
    for layer_lengths, (_, hidden) in zip(lengths, layers, strict=True):
        layer_lengths[hidden] = 0
    document_count = sum(map(np.count_nonzero, lengths))
    total_length = sum(int(layer_lengths.sum()) for layer_lengths in lengths)
    scores = [np.zeros(len(layer_lengths)) for layer_lengths in lengths]
    # Stop words count only in a query that has no other words.
    query_terms = terms(query, keep_stop_words=False, may_be_german=True) or terms(query)
    for term in dict.fromkeys(query_terms):
        matches = []
        for (postings, _), layer_lengths, layer_scores in zip(layers, lengths, scores, strict=True):
            rows, counts = postings.find(term)
            if len(rows):
                matches.append((rows, counts, layer_lengths[rows], layer_scores))
        document_frequency = sum(np.count_nonzero(row_lengths) for _, _, row_lengths, _ in matches)
        if not document_frequency:
            continue
        idf = np.log1p((document_count - document_frequency + 0.5) / (document_frequency + 0.5))
        for rows, counts, row_lengths, layer_scores in matches:
            norm = K1 * (1 - B + B * row_lengths * (document_count / total_length))
            layer_scores[rows] += idf * counts * (K1 + 1) / (counts + norm)
    for layer_scores, (_, hidden) in zip(scores, layers, strict=True):
        layer_scores[hidden] = 0
    return scores
