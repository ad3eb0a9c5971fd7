"""Multiple choice. Each option gets a score on the scale of a log-probability, and the hits that back it."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from videoevolve.core.media import Span
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.local_choice import choose_at, choose_on_topic, read_options
from videoevolve.core.retrieval.guided.matching import UNSEEN, Match, Moment, log_shares, middle, moments
from videoevolve.core.retrieval.guided.places import NEAR, named_span
from videoevolve.core.retrieval.vocabulary import stems

SHARPNESS = 1.5
CANDIDATES = 6
"""How many of a phrase's best moments may be the one that is meant."""
NEIGHBOUR_SECONDS = 12.0
"""A gap this long between two moments makes it e times less likely that one follows the other."""


async def choose(case: Case) -> Verdict:
    wording, options = case.wording, case.question.options
    span = named_span(case)
    ranked = wording.extreme and not (span and span.end == span.start)
    if span and span.end - span.start <= NEAR and not (ranked or wording.negated):
        return await choose_at(case, span)
    scenes = wording.channel == "any" and median(len(stems(option)) for option in options) >= 2
    follows = bool(wording.anchor) and wording.relation != "during"
    if not (scenes or ranked or wording.negated or (follows and not wording.topic)) and (
        wording.topic or wording.anchor or wording.channel != "any" or wording.form == "summary"
    ):
        return await choose_on_topic(case, span)

    lead = wording.anchor or ("" if ranked or wording.negated else wording.topic)
    slots = case.inquiry.slots_left // (len(options) + bool(lead))
    led = await case.search(lead, slots=slots) if lead else []
    found = [_inside(await case.search(option, wording.channel, slots), span) for option in options]
    if not any(found):
        return Verdict("The memory holds nothing that bears on these options.", abstained=True)
    if follows and led and not wording.negated:
        return _neighbour(moments(led)[:CANDIDATES], found, wording.relation == "after")
    best = [matches[0].strength if matches else UNSEEN for matches in found]
    if wording.negated:
        absent = int(np.argmin(best))
        others = [matches[0].hit for place, matches in enumerate(found) if matches and place != absent]
        return Verdict("", others, absent, examined=case.coverage)
    if ranked:
        return _extreme([moments(matches)[:CANDIDATES] for matches in found], wording.extreme == "first")
    return await _present(case, led, found)


def _inside(matches: list[Match], span: Span | None) -> list[Match]:
    return [match for match in matches if not span or span.start <= middle(match.hit) <= span.end]


async def _present(case: Case, topic: Sequence[Match], found: Sequence[Sequence[Match]]) -> Verdict:
    """The option that the video shows best, with a lead for being where the question's topic is."""
    places = [moment for moment in moments(topic)[:CANDIDATES] if moment.strength > 0]

    def score(match: Match) -> float:
        near = (min(place.strength, 3) for place in places if place.start - 6 <= middle(match.hit) <= place.end + 6)
        return match.strength + max(near, default=0.0)

    best = [max(matches, key=score, default=None) for matches in found]
    scores = np.array([score(match) if match else UNSEEN for match in best])
    read, _ = await read_options(case, topic)
    chosen = int(np.argmax(scores + read))
    match = best[chosen]
    return Verdict("", [match.hit] if match else [], chosen)


def _extreme(found: Sequence[Sequence[Moment]], first: bool) -> Verdict:
    """The option most likely to come first (or last), given that each may be at any of its candidate moments."""
    sign = 1 if first else -1
    beliefs: list[list[tuple[float, float, Moment]]] = []
    for candidates in found:
        # Where a thing clearly recurs, only its first (or last) showing counts.
        clear = [each for each in candidates if each.strength >= max(2.0, candidates[0].strength - 0.5)]
        extreme = min(clear, key=lambda each: sign * each.start, default=None)
        kept = [each for each in candidates if each is extreme or each not in clear]
        shares = log_shares([SHARPNESS * each.strength for each in kept]) if kept else []
        beliefs.append(
            [(sign * middle(each.hit), math.exp(share), each) for each, share in zip(kept, shares, strict=True)]
        )

    def chance(place: int, time: float) -> float:
        rivals = (belief for other, belief in enumerate(beliefs) if other != place and belief)
        return math.prod(sum(share for when, share, _ in belief if when >= time) for belief in rivals)

    chances = [[share * chance(place, time) for time, share, _ in belief] for place, belief in enumerate(beliefs)]
    chosen = int(np.argmax([sum(each) if each else -1 for each in chances]))
    own = beliefs[chosen][int(np.argmax(chances[chosen]))][2]
    others = [candidates[0].hit for place, candidates in enumerate(found) if candidates and place != chosen]
    return Verdict("", [own.hit, *others], chosen)


def _neighbour(anchors: Sequence[Moment], found: Sequence[Sequence[Match]], after: bool) -> Verdict:
    """The anchor's moment and the option are chosen together, so that each settles doubt about the other."""
    pairs = []
    for place, matches in enumerate(found):
        for anchor in anchors:
            for match in matches:
                time, peak = middle(match.hit), middle(anchor.hit)
                gap = time - anchor.end if after else anchor.start - time
                if time > peak if after else time < peak:
                    penalty = max(0.0, gap - 8) / NEIGHBOUR_SECONDS if gap > 0 else 1.5
                    pairs.append((anchor.strength + match.strength - penalty, place, match.hit, anchor.hit))
    if not pairs:
        side = "after" if after else "before"
        return Verdict(f"None of the options was found {side} that moment.", [anchors[0].hit], abstained=True)
    _, chosen, *hits = max(pairs, key=lambda pair: pair[0])
    return Verdict("", hits, chosen)
