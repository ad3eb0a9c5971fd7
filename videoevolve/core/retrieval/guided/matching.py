"""How well a hit fits a phrase, on one scale for pictures and words, and the moments that hits form.

A strength reads like a logit: 0 is borderline, 2 is a clear match. The constants suit the default embedders.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.vocabulary import overlap, stems

UNSEEN = -4.0
"""The strength of what no hit shows."""
PICTURE_SHARE = 0.8
LENGTH_TOLL = 0.005
SAME_MOMENT = 4.5
"""Seconds. Matches this close are one moment, so a single missed sample does not split it."""


@dataclass(frozen=True, slots=True)
class Match:
    hit: Hit
    strength: float


@dataclass(frozen=True, slots=True)
class Moment:
    """A run of matches; `hit` is the best of them."""

    start: float
    end: float
    hit: Hit
    strength: float


def is_said(hit: Hit) -> bool:
    return hit.source in ("speech", "subtitle")


def is_written(hit: Hit) -> bool:
    return hit.source == "screen_text" and bool(hit.text)


def is_seen(hit: Hit) -> bool:
    return hit.source == "description" or hit.type in ("keyframe", "frame")


def is_speck(hit: Hit) -> bool:
    """OCR reads a letter or two in many a texture."""
    return hit.type == "ocr" and sum(map(str.isalnum, hit.text)) < 4


def is_change(hit: Hit) -> bool:
    """A change of state, which names what went before it too."""
    return hit.type == "event" and hit.layer == "base" and hit.start == hit.end


def middle(hit: Hit) -> float:
    return (hit.start + hit.end) / 2


def picture_strength(phrase: str, cosine: float) -> float:
    """Longer phrases score higher on any picture, so more is asked of them."""
    return (cosine - 0.088 - LENGTH_TOLL * min(max(len(stems(phrase)) - 1, 0), 3)) / 0.015


def word_strength(wanted: set[str], text: str, cosine: float) -> float:
    """By meaning, raised by the share of the wanted words that are there."""
    return (cosine - 0.5) / 0.1 + 3 * overlap(wanted, text) ** 2


def weigh(phrase: str, hits: Sequence[Hit]) -> list[Match]:
    """Best first. A picture outweighs its caption, in which a small model may have made things up."""
    wanted = stems(phrase)
    hits = [hit for hit in hits if not is_speck(hit) or overlap(wanted, hit.text)]
    worded = {hit.id: word_strength(wanted, hit.text, hit.semantic or 0.0) for hit in hits}
    captions = [hit for hit in hits if hit.type == "event" and is_seen(hit)]
    weakest = min((hit.visual for hit in hits if hit.visual is not None), default=None)
    matches = []
    for hit in hits:
        strength = worded[hit.id]
        if hit.type == "keyframe":
            over = (worded[caption.id] for caption in captions if caption.start <= hit.start < caption.end)
            strength = max(over, default=strength)
        elif is_change(hit):
            strength -= 1
        # What a Delta saw between two keyframes is in neither of them.
        if weakest is not None and is_seen(hit) and hit.layer == "base":
            picture = picture_strength(phrase, weakest if hit.visual is None else hit.visual)
            strength = PICTURE_SHARE * picture + (1 - PICTURE_SHARE) * max(-2.0, strength)
        matches.append(Match(hit, max(UNSEEN, strength)))
    return sorted(matches, key=lambda match: -match.strength)


def moments(matches: Sequence[Match], drop: float = 1.5) -> list[Moment]:
    """Best first. Each grows from its best match through the neighbours that are at most `drop` weaker."""
    found: list[Moment] = []
    for seed in matches:
        if any(moment.start <= middle(seed.hit) <= moment.end for moment in found):
            continue
        start, end = seed.hit.start, seed.hit.end
        strong = (match.hit for match in matches if match.strength >= seed.strength - drop)
        near = [hit for hit in strong if is_said(hit) == is_said(seed.hit)]
        for hit in sorted(near, key=lambda hit: hit.start):
            if hit.start <= end + SAME_MOMENT:
                end = max(end, hit.end)
        for hit in sorted(near, key=lambda hit: -hit.end):
            if hit.end >= start - SAME_MOMENT:
                start = min(start, hit.start)
        if not any(moment.start <= end and start <= moment.end for moment in found):
            found.append(Moment(start, end, seed.hit, seed.strength))
    return found


def log_shares(scores: Sequence[float]) -> list[float]:
    """Log-softmax."""
    top = max(scores)
    total = top + math.log(sum(math.exp(score - top) for score in scores))
    return [score - total for score in scores]
