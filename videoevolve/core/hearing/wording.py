"""Whether two texts are the same speech, although a recogniser or a subtitler wrote each in its own way."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import regex

from videoevolve.core.media import Cue

TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w--\p{Han}--\p{Hiragana}--\p{Katakana}]+", regex.V1)
"""A word, or one character of a script that writes no spaces."""

REPEAT_SHARE = 0.5


def tokens(cues: Iterable[Cue]) -> list[str]:
    return [token for cue in cues for token in TOKEN.findall(cue.text.casefold())]


def shared_wording(cues: Sequence[Cue], others: Sequence[Cue]) -> float:
    """The share of the cues' word pairs that occur in the others. A single word counts by itself."""
    words, other_words = tokens(cues), tokens(others)
    if len(words) < 2:
        return float(bool(words) and words[0] in other_words)
    known = set(pairwise(other_words))
    return sum(pair in known for pair in pairwise(words)) / (len(words) - 1)


class CueIndex:
    """Finds the cues near a time."""

    BUCKET_SECONDS = 30

    def __init__(self, cues: Iterable[Cue]) -> None:
        self._buckets: dict[int, list[Cue]] = {}
        for cue in sorted(cues, key=lambda cue: cue.start):
            self._buckets.setdefault(int(cue.start // self.BUCKET_SECONDS), []).append(cue)

    def near(self, start: float, end: float, margin: float) -> list[Cue]:
        first, last = (int(time // self.BUCKET_SECONDS) for time in (start - margin, end + margin))
        candidates = (cue for bucket in range(first - 1, last + 1) for cue in self._buckets.get(bucket, ()))
        return [cue for cue in candidates if cue.start < end + margin and cue.end > start - margin]

    def repeats(self, cue: Cue, margin: float) -> bool:
        """Whether the indexed cues say the same as this one, within `margin` seconds of it."""
        return shared_wording([cue], self.near(cue.start, cue.end, margin)) >= REPEAT_SHARE
