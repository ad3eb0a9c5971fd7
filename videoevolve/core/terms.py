"""Text as the terms that keyword search compares: stems, or pairs of characters in scripts without spaces."""

import hashlib
import unicodedata
from functools import cache, lru_cache
from itertools import chain

import regex
from Stemmer import Stemmer

UNSPACED = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
RUNS = regex.compile(rf"([{UNSPACED}]+)|([^{UNSPACED}]+)")
HAN, MARKS = regex.compile(r"\p{Han}"), regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}])\p{M}+")
# Soft hyphens, stress marks, and Arabic's optional vowels and stretching are dropped; its digits become ASCII.
FOLDED = dict.fromkeys([0xAD, 0x301, 0x640, *range(0x64B, 0x653), 0x670]) | {
    zero + digit: str(digit) for zero in (0x660, 0x6F0) for digit in range(10)
}
ARTICLE = regex.compile(r"^(?:ال(?=..)|[وف]?(?:[بك]?ال|لل)(?=...))")
"""Arabic's definite article, with any conjunction or preposition before it.

It is removed before stemming. The stemmer misses it after a conjunction, and stems some words differently with it.
"""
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
"""Common German words. Only a text with one of them also gets German stems, which would join `corner` with `corn`."""


def folded(text: str) -> str:
    """The text without the differences that no search heeds, such as case and the width of characters."""
    return unicodedata.normalize("NFKC", text).casefold().translate(FOLDED)


def terms(text: str, keep_stop_words: bool = True, may_be_german: bool = False) -> list[int]:
    """The text's terms, as hashes. With `may_be_german`, German stems are added whatever its words."""
    words = WORD.findall(folded(text))
    if not keep_stop_words:
        words = [word for word in words if word not in STOP_WORDS]
    found = list(chain.from_iterable(map(_word_terms, words)))
    if may_be_german or not GERMAN_WORDS.isdisjoint(words):
        found += map(_german_term, words)
    return found


def key_terms(text: str) -> set[int]:
    """The terms of a text's words, less its stop words unless it has no others."""
    return set(terms(text, keep_stop_words=False) or terms(text))


def share_held(wanted: set[int], text: str) -> float:
    """The share of these terms that a text has."""
    return len(wanted.intersection(terms(text, may_be_german=True))) / len(wanted) if wanted else 0.0


def exact_words(text: str) -> list[str]:
    """The words as they are spelled, without case or punctuation. In scripts without spaces, each character is one."""
    runs = RUNS.findall(" ".join(WORD.findall(folded(text))))
    return [word for unspaced, spaced in runs for word in (unspaced or spaced.split())]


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
    """A hash that is the same in every process, since indexes are stored."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


@cache
def _stemmer(language: str) -> Stemmer:
    return Stemmer(language)
