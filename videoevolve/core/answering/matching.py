"""How well a hit fits a described scene, on one scale for pictures and words, and the moments that hits form.

A strength reads like log-odds: 0 is borderline, and 2 is a clear match. The constants suit the default embedders.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.terms import key_terms, share_held

UNSEEN = -4.0
"""The strength of what no hit shows."""
BORDERLINE_PICTURE, PICTURE_STEP = 0.088, 0.015
"""The cosine of a phrase and a picture that has strength 0, and the rise in it that adds 1."""
BORDERLINE_TEXT, TEXT_STEP = 0.5, 0.1
"""The same for a phrase and a text."""
WORD_ALLOWANCE = 0.005
"""A longer phrase has a higher cosine with any picture, by about this much for each of its first few words."""
PICTURE_SHARE = 0.8
"""How much of a scene's strength comes from its picture. The rest is from its caption, which may be invented."""
SAME_MOMENT = 4.5
"""Matches within this many seconds are one moment, so a single missed sample does not split it."""
MOMENT_DROP = 1.5
"""A moment takes in the neighbouring matches that are at most this much weaker than its best."""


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


def middle(hit: Hit) -> float:
    return (hit.start + hit.end) / 2


def picture_strength(phrase: str, cosine: float) -> float:
    """The strength of a picture that has this cosine with the phrase."""
    further_words = min(max(len(key_terms(phrase)) - 1, 0), 3)
    return (cosine - BORDERLINE_PICTURE - WORD_ALLOWANCE * further_words) / PICTURE_STEP


def text_strength(phrase: str, text: str, cosine: float) -> float:
    """The strength of a text that has this cosine with the phrase, raised by the words that they share."""
    return (cosine - BORDERLINE_TEXT) / TEXT_STEP + 3 * share_held(key_terms(phrase), text) ** 2


def has_the_words(phrase: str, text: str) -> bool:
    """Whether a text has most of a phrase's words."""
    return share_held(key_terms(phrase), text) > 0.6


def matches_well(phrase: str, hit: Hit) -> bool:
    """Whether a search's hit fits its query by its picture, or by its words, better than borderline."""
    by_picture = hit.visual is not None and picture_strength(phrase, hit.visual) >= 1
    return by_picture or has_the_words(phrase, hit.text) or text_strength(phrase, hit.text, hit.semantic or 0.0) >= 0


def weigh(phrase: str, hits: Sequence[Hit]) -> list[Match]:
    """The hits of a search for this phrase with their strengths, best first."""
    by_text = {hit.id: text_strength(phrase, hit.text, hit.semantic or 0.0) for hit in hits}
    captions = [hit for hit in hits if hit.type == "event" and hit.source == "description"]
    weakest = min((hit.visual for hit in hits if hit.visual is not None), default=None)
    matches = []
    for hit in hits:
        strength = by_text[hit.id]
        if hit.type == "keyframe":
            own = (by_text[caption.id] for caption in captions if caption.start <= hit.start < caption.end)
            strength = max(own, default=strength)
        elif hit.type == "event" and hit.layer == "base" and hit.start == hit.end:
            strength -= 1  # a change of state, which also names what went before it
        # What a Delta saw between two keyframes is in neither of them.
        is_pictured = hit.type == "keyframe" or (hit.source == "description" and hit.layer == "base")
        if weakest is not None and is_pictured:
            picture = picture_strength(phrase, weakest if hit.visual is None else hit.visual)
            strength = PICTURE_SHARE * picture + (1 - PICTURE_SHARE) * max(-2.0, strength)
        matches.append(Match(hit, max(UNSEEN, strength)))
    return sorted(matches, key=lambda match: -match.strength)


def moments(matches: Sequence[Match]) -> list[Moment]:
    """Groups the matches into moments, best first. Each grows outwards from its best match."""
    found: list[Moment] = []
    for seed in matches:
        if any(moment.start <= middle(seed.hit) <= moment.end for moment in found):
            continue
        start, end = seed.hit.start, seed.hit.end
        strong = (match.hit for match in matches if match.strength >= seed.strength - MOMENT_DROP)
        near = [hit for hit in strong if bool(hit.sentences) == bool(seed.hit.sentences)]
        for hit in sorted(near, key=lambda hit: hit.start):
            if hit.start <= end + SAME_MOMENT:
                end = max(end, hit.end)
        for hit in sorted(near, key=lambda hit: -hit.end):
            if hit.end >= start - SAME_MOMENT:
                start = min(start, hit.start)
        if not any(moment.start <= end and start <= moment.end for moment in found):
            found.append(Moment(start, end, seed.hit, seed.strength))
    return found


def showings(matches: Sequence[Match]) -> list[Moment]:
    """The moments that fit about as well as the best, in order of time."""
    found = moments(matches)
    clear = [each for each in found if each is found[0] or each.strength >= max(1.0, found[0].strength - 1)]
    return sorted(clear, key=lambda each: each.start)
