"""BM25 over any choice of layers, with statistics from those layers alone."""

import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import regex
from numpy.typing import NDArray
from Stemmer import Stemmer

K1, B = 1.2, 0.75

UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
RUNS = regex.compile(rf"([{UNSPACED}]+)|([^{UNSPACED}]+)")
HAN, MARKS = regex.compile(r"\p{Han}"), regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}])\p{M}+")
# Soft hyphens, stress marks, and Arabic's optional vowels and stretching are dropped; its digits become ASCII.
FOLDED = dict.fromkeys([0xAD, 0x301, 0x640, *range(0x64B, 0x653), 0x670]) | {
    zero + digit: str(digit) for zero in (0x660, 0x6F0) for digit in range(10)
}
ARTICLE = regex.compile(r"^(?:ال(?=..)|[وف]?(?:[بك]?ال|لل)(?=...))")
"""Arabic's stemmer misses it after a conjunction, and stems some words differently with it and without."""
STEMMERS = {"CYRILLIC": "russian", "ARABIC": "arabic", "LATIN": "english"}
STOP_WORDS = frozenset(
    """a about an and are as at be been being but by did do does for from had has have he her his how i if in into is
    it its of on or s she so some that the their them then there these they this those to was we were what when where
    which while who why with you""".split()  # noqa: SIM905
)
GERMAN_WORDS = frozenset(
    """aber auch auf aus bei das dass dem der des ein eine einem einen einer es für haben ich im ist mit nach nicht
    noch oder sich sie sind über und vom von werden wie wir wird zu zum zur""".split()  # noqa: SIM905
)
"""A text that has one also gets German stems. On English they would join `corner` with `corn`."""


def terms(text: str, keep_stop_words: bool = True, may_be_german: bool = False) -> list[int]:
    """Hashes of stems, and of pairs of characters in scripts that do not space their words."""
    words = WORD.findall(unicodedata.normalize("NFKC", text).casefold().translate(FOLDED))
    words = [word for word in words if keep_stop_words or word not in STOP_WORDS]
    found = [term for word in words for term in _word_terms(word)]
    if may_be_german or not GERMAN_WORDS.isdisjoint(words):
        found += map(_german_term, words)
    return found


class Postings:
    """Where each term occurs in one layer's rows."""

    def __init__(self, texts: Sequence[str]) -> None:
        found = [terms(text) for text in texts]
        self.lengths = np.array([len(row) for row in found], np.int32)
        rows = np.repeat(np.arange(len(found)), self.lengths)
        self._terms, numbers = np.unique(
            np.array([term for row in found for term in row], np.int64), return_inverse=True
        )
        width = max(len(found), 1)
        pairs, counts = np.unique(numbers * width + rows, return_counts=True)
        self._rows, self._counts = (pairs % width).astype(np.int32), counts.astype(np.float32)
        self._offsets = np.searchsorted(pairs // width, np.arange(len(self._terms) + 1))
        self.documents, self.words = int(np.count_nonzero(self.lengths)), int(self.lengths.sum())

    def find(self, term: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The rows that have it, and how often."""
        place = int(self._terms.searchsorted(term))
        known = place < len(self._terms) and self._terms[place] == term
        span = slice(*self._offsets[place : place + 2]) if known else slice(0)
        return self._rows[span], self._counts[span]


def bm25(query: str, layers: Sequence[tuple[Postings, NDArray[np.intp]]]) -> list[NDArray[np.float64]]:
    """A score for every row of each layer, 0 for no match. A layer comes with the rows that are hidden in it."""
    documents = sum(layer.documents - np.count_nonzero(layer.lengths[hidden]) for layer, hidden in layers)
    words = sum(layer.words - int(layer.lengths[hidden].sum()) for layer, hidden in layers)
    scores = [np.zeros(len(layer.lengths)) for layer, _ in layers]
    for term in dict.fromkeys(terms(query, keep_stop_words=False, may_be_german=True) or terms(query)):
        matches = []
        for layer, hidden in layers:
            rows, counts = layer.find(term)
            shown = ~np.isin(rows, hidden, kind="table") if len(hidden) and len(rows) else slice(None)
            matches.append((rows[shown], counts[shown]))
        if not (holders := sum(len(rows) for rows, _ in matches)):
            continue
        rarity = np.log1p((documents - holders + 0.5) / (holders + 0.5))
        for (layer, _), (rows, counts), total in zip(layers, matches, scores, strict=True):
            if len(rows):
                norm = K1 * (1 - B + B * layer.lengths[rows] * (documents / words))
                total[rows] += rarity * counts * (K1 + 1) / (counts + norm)
    return scores


@lru_cache(maxsize=100_000)
def _word_terms(word: str) -> tuple[int, ...]:
    found: list[str] = []
    for unspaced, spaced in RUNS.findall(word):
        if unspaced:
            pairs = [unspaced[place : place + 2] for place in range(len(unspaced) - 1)]
            found += [*pairs, *HAN.findall(unspaced)] if pairs else [unspaced]
        else:
            plain = unicodedata.normalize("NFC", MARKS.sub("", unicodedata.normalize("NFD", spaced)))
            language = STEMMERS.get(unicodedata.name(plain[0], "").partition(" ")[0])
            found.append(_stemmer(language).stemWord(ARTICLE.sub("", plain)) if language else plain)
    return tuple(map(hash, found))


@lru_cache(maxsize=100_000)
def _german_term(word: str) -> int:
    return hash(("german", _stemmer("german").stemWord(word)))


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language)
