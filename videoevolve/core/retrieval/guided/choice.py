"""Multiple choice. Each option gets a score on the scale of a log-probability, and the hits that back it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.local_choice import choose_at, choose_on_topic, describe_scenes, read_options
from videoevolve.core.retrieval.guided.matching import UNSEEN, Match, Moment, log_shares, middle, moments, weigh
from videoevolve.core.retrieval.guided.places import NEAR, inside, named_span, searched
from videoevolve.core.retrieval.guided.sequence import choose_order, orders

SHARPNESS = 1.5
CANDIDATES = 6
"""How many of a phrase's best moments may be the one that is meant."""
NEIGHBOUR_SECONDS = 12.0
"""A gap this long between two moments makes it e times less likely that one follows the other."""


async def choose(case: Case) -> Verdict:
    wording, span = case.wording, named_span(case)
    if sequences := orders(case.question):
        return await choose_order(case, sequences)
    if span and (span.start == 0 if wording.extreme == "first" else wording.extreme and span.end == case.duration):
        span = None  # the first from the start on is the first of all, however far in it comes
    ranked = wording.extreme and not (span and span.end == span.start)
    if span and span.end - span.start <= NEAR and not (ranked or wording.negated):
        return await choose_at(case, span)
    follows = bool(wording.anchor) and wording.relation != "during"
    scenes = describe_scenes(case.question.options)
    stand_alone = wording.channel == "any" and (scenes or not (wording.topic or wording.relation == "during"))
    if not (stand_alone or ranked or wording.negated):
        return await choose_on_topic(case, span)

    lead = wording.anchor or ("" if ranked or wording.negated else wording.topic)
    slots = case.inquiry.slots_left // (len(case.question.options) + bool(lead))
    led = await case.search(lead, slots=slots) if lead else []
    found = [inside(matches, span) for matches in await _search_options(case, slots)]
    if not any(found):
        return Verdict("The memory holds nothing that bears on these options.", abstained=True)
    if wording.negated:
        absent = int(np.argmin([matches[0].strength if matches else UNSEEN for matches in found]))
        others = [matches[0].hit for place, matches in enumerate(found) if matches and place != absent]
        return Verdict("", others, absent, examined=searched(case, span))
    if follows and led:
        return _neighbour(moments(led)[:CANDIDATES], found, wording.relation == "after")
    if ranked:
        return _extreme([moments(matches)[:CANDIDATES] for matches in found], wording.extreme == "first")
    return await _present(case, led, found)


async def _search_options(case: Case, slots: int) -> list[list[Match]]:
    """Each option's matches. With fewer slots than options they share one search, and only words are weighed."""
    options, channel = case.question.options, case.wording.channel
    if slots:
        return [await case.search(option, channel, slots) for option in options]
    hits = [match.hit for match in await case.search(" ".join(options), channel, 1)]
    if not hits:
        return []
    cosines = await case.judges.meanings(options, [hit.text for hit in hits])
    return [
        weigh(
            option, [replace(hit, semantic=float(cosine), visual=None) for hit, cosine in zip(hits, row, strict=True)]
        )
        for option, row in zip(options, cosines, strict=True)
    ]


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
