"""BM25 over any choice of layers, with statistics from those layers alone."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray
from Stemmer import Stemmer

K1, B = 1.2, 0.75

Counts = NDArray[np.unsignedinteger]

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
    if not keep_stop_words:
        words = [word for word in words if word not in STOP_WORDS]
    found = list(chain.from_iterable(map(_word_terms, words)))
    if may_be_german or not GERMAN_WORDS.isdisjoint(words):
        found += map(_german_term, words)
    return found


@dataclass(frozen=True, slots=True)
class Postings:
    """Where each term occurs in one layer. A term's `rows` and `counts` run from its offset to the next."""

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
        pairs, counts = np.unique(numbers * width + np.repeat(np.arange(len(found)), lengths), return_counts=True)
        offsets = np.searchsorted(pairs // width, np.arange(len(distinct) + 1))
        return cls(distinct, *map(narrowed, (offsets, pairs % width, counts, lengths)))

    def find(self, term: int) -> tuple[NDArray[np.intp], Counts]:
        """The rows that have it, and how often."""
        place = int(self.terms.searchsorted(term))
        known = place < len(self.terms) and self.terms[place] == term
        span = slice(self.offsets[place], self.offsets[place + 1]) if known else slice(0)
        return self.rows[span].astype(np.intp), self.counts[span]


def narrowed(numbers: NDArray[np.intp]) -> Counts:
    """In the fewest bytes that hold them all."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def bm25(query: str, layers: Sequence[tuple[Postings, NDArray[np.intp]]]) -> list[NDArray[np.float64]]:
    """A score for every row of each layer, 0 for no match. A layer comes with the rows that are hidden in it."""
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
        if not (holders := sum(np.count_nonzero(sizes) for _, _, sizes, _ in matches)):
            continue
        rarity = np.log1p((documents - holders + 0.5) / (holders + 0.5))
        for rows, counts, sizes, total in matches:
            norm = K1 * (1 - B + B * sizes * (documents / words))
            total[rows] += rarity * counts * (K1 + 1) / (counts + norm)
    for total, (_, hidden) in zip(scores, layers, strict=True):
        total[hidden] = 0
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
    return tuple(map(_hash, found))


@lru_cache(maxsize=100_000)
def _german_term(word: str) -> int:
    return _hash("german " + _stemmer("german").stemWord(word))


def _hash(term: str) -> int:
    """The same in every process, since indexes are stored."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language)
