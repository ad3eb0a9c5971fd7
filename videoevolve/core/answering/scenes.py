"""Questions about scenes: when a described one is shown, and which of several is there, missing, first or next.

Each scene is searched for by its description. `matching.py` gives every hit a strength, and groups hits into moments.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean, median

from videoevolve.core.answering.candidates import Candidate, best_place, log_odds, sigmoid, softmax, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.matching import UNSEEN, Match, Moment, has_the_words, middle, moments, showings, weigh
from videoevolve.core.answering.phrasing import listed_ranges
from videoevolve.core.clock import timestamp
from videoevolve.core.retrieval.evidence import Hit, NodeType
from videoevolve.core.terms import exact_words, key_terms, share_held

SHARPNESS = 1.5
"""The factor that turns a difference between two options' strengths into log-odds."""
RIVAL_MOMENTS = 6
"""How many of a phrase's best moments may be the one that is meant."""
SCENE_REACH = 8.0
"""Seconds from the end of a moment within which a match counts as following it directly."""
NEIGHBOUR_SECONDS = 12.0
"""Each further gap of this length makes it e times less likely that one moment follows the other."""
MISREADING = 0.05
"""The chance that is kept for a common reading of a question, even where its wording seems to rule that out."""
SEPARATOR = re.compile(r"\s*(?:-+>|[→>;,])\s*")
LABEL = re.compile(r"(?<!\w)\(?(\d|[a-h])[).]|([①-⑨])")


async def find_scene(context: Context, scope: Scope, phrase: str, slots: int = 2) -> list[Match]:
    """The matches for a described scene, best first.

    With two slots to spend, keyframes get a search of their own, which places the scene to the frame.
    """
    worded: list[NodeType] = ["event", "ocr", "transcript"]
    searches: list[list[NodeType]] = [["keyframe"], worded] if slots > 1 else [["keyframe", *worded]]
    hits = [hit for types in searches for hit in await context.search(phrase, types)]
    return [match for match in weigh(phrase, hits) if scope.holds(match.hit)]


async def time_of_scene(context: Context, scope: Scope) -> list[Candidate]:
    """When, and how many times, the question's subject is shown."""
    form, order = context.intent.form, context.intent.order
    everything = await find_scene(context, scope, context.subject)
    matches = [match for match in everything if match.hit.type == "keyframe" or match.hit.source == "description"]
    if not matches or context.intent.absence > 0.5:
        return []
    found = showings(matches)
    # Where even the last hit matches well, the search was too short to have found every showing.
    is_cut = matches[-1].strength > 0 and len(matches) > 40
    scores = {"strength": min(matches[0].strength, 4.0), "doubtful": math.log(len(found)), "cut": float(is_cut)}
    # The image model reads too, so a slide that only names a thing looks like a picture of it.
    texts = [match.hit for match in everything if match.hit.source == "screen_text" and match.hit.type != "keyframe"]
    shown = [hit.text for hit in texts if hit.start <= matches[0].hit.start <= hit.end]
    scores["only_named"] = share_held(key_terms(context.subject), " ".join(shown))
    # Where speech or screen text has most of the question's words, it may ask for a time that they state.
    worded = (match.hit.text for match in everything if match.hit.source != "description")
    scores["told"] = float(any(has_the_words(scope.text, text) for text in worded))
    examined = context.state.remembered
    ranges = listed_ranges([(each.start, each.end) for each in found])
    cited = [replace(each.hit, start=each.start, end=each.end) for each in found]
    often = Candidate("scene_count", f"{len(found)} separate times: {ranges}.", cited, scores, str(len(found)))
    when = Candidate("scene_time", f"At {ranges}.", cited, scores, timestamp(found[0].start))
    if max(order.first, order.last) > 0.5:
        hit = cited[0 if order.first > order.last else -1]
        when = Candidate("scene_time", f"At {timestamp(hit.start)}.", [hit], scores, timestamp(hit.start))
    return [replace(when, trust=trust(form.when)), replace(often, trust=trust(form.times), examined=examined)]


async def option_from_scenes(context: Context, scope: Scope) -> list[Candidate]:
    """Chooses among options that describe scenes, by searching for each.

    The question may ask which is present, absent, first, last or next to another scene. Each such reading proposes the
    option that it favours. A reading is trusted by the question's wording, and by what is found: if only one option is
    there, the question is unlikely to ask which comes first.
    """
    order, options = context.intent.order, context.question.options
    if sequences := _sequences(context.question.text, options):
        return await _best_sequence(context, scope, sequences)
    is_beside = order.after + order.before > 0.1 or describes_scenes([context.subject])
    anchor = context.subject if is_beside else ""  # the scene that the options may come before or after
    slots = context.state.slots_left // (len(options) + bool(anchor))
    if not slots:
        return []
    anchors = moments(await find_scene(context, scope, anchor, slots))[:RIVAL_MOMENTS] if anchor else []
    found = [await find_scene(context, scope, option, slots) for option in options]
    if not any(found):
        return []
    strengths = [matches[0].strength if matches else UNSEEN for matches in found]
    best = [[matches[0].hit] if matches else [] for matches in found]

    readings = _readings(context, strengths, has_anchor=bool(anchors) and anchors[0].strength > 0)

    def favoured(method: str, reading: str, chances: Sequence[float], cited: Sequence[Sequence[Hit]]) -> Candidate:
        chosen = best_place(chances)
        scores = {"margin": log_odds(chances[chosen]), "strength": min(strengths[chosen], 0.0)}
        return Candidate(method, "", cited[chosen], scores, option=chosen, trust=trust(readings[reading]))

    others = [[hits[0] for other, hits in enumerate(best) if hits and other != at] for at in range(len(options))]
    candidates = []
    if context.has("keyframe"):  # without pictures, the reader judges presence better than a search does
        absent = favoured("absent_scene", "absent", softmax([-SHARPNESS * each for each in strengths]), others)
        candidates.append(replace(absent, examined=context.state.remembered))
        candidates.append(favoured("scene", "present", softmax([SHARPNESS * each for each in strengths]), best))
    for reading, sign in (("first", 1), ("last", -1)):
        chances, hits = _earliest([moments(matches)[:RIVAL_MOMENTS] for matches in found], sign)
        candidates.append(favoured("scene_order", reading, chances, [a + b for a, b in zip(hits, others, strict=True)]))
    if anchors:
        chances, hits = _adjacent(anchors, found, (order.after + 0.02) / (order.after + order.before + 0.03))
        candidates.append(favoured("adjacent_scene", "adjacent", chances, hits))
    return candidates


def describes_scenes(options: Sequence[str]) -> bool:
    """Whether options are long enough to mean something apart from their question."""
    return median(len(key_terms(option)) for option in options) >= 2.5


def _readings(context: Context, strengths: Sequence[float], has_anchor: bool) -> dict[str, float]:
    """The chance of each reading of a question, given its wording and which of its options seem to be there."""
    intent, order = context.intent, context.intent.order
    # A match can be a look-alike and a miss a poor description, so neither is taken as certain.
    there = [0.2 + 0.7 * sigmoid(each - 1) for each in strengths]
    all_there, none_there = math.prod(there), math.prod(1 - each for each in there)
    one_there = none_there * fmean(each / (1 - each) for each in there)
    one_missing = all_there * fmean((1 - each) / each for each in there)
    doubt = MISREADING * context.has("keyframe")
    weights = {
        "present": (order.none * (1 - intent.absence) + doubt) * one_there,
        "absent": (intent.absence + doubt / 4) * one_missing,
        "first": (order.first + doubt) * all_there,
        "last": (order.last + doubt / 4) * all_there,
        "adjacent": (order.after + order.before + has_anchor * 10 * doubt) * max(all_there, one_there),
    }
    return {reading: weight / (sum(weights.values()) or 1) for reading, weight in weights.items()}


def _earliest(found: Sequence[Sequence[Moment]], sign: int) -> tuple[list[float], list[list[Hit]]]:
    """Each option's chance of coming first (last, with a sign of -1), given that it may be at any of its moments."""
    beliefs: list[dict[Moment, float]] = []
    for rivals in found:
        # Where a thing clearly recurs, only its first (or last) showing counts.
        clear = [each for each in rivals if each.strength >= max(2.0, rivals[0].strength - 0.5)]
        extreme = min(clear, key=lambda each: sign * each.start, default=None)
        kept = [each for each in rivals if each is extreme or each not in clear]
        beliefs.append(
            dict(zip(kept, softmax([SHARPNESS * each.strength for each in kept]), strict=True)) if kept else {}
        )

    def chance_of_leading(place: int, moment: Moment) -> float:
        chance = beliefs[place][moment]
        for other, belief in enumerate(beliefs):
            if other != place and belief:
                chance *= sum(
                    share for each, share in belief.items() if sign * middle(each.hit) >= sign * middle(moment.hit)
                )
        return chance

    leading = [{moment: chance_of_leading(place, moment) for moment in belief} for place, belief in enumerate(beliefs)]
    totals = [sum(each.values()) for each in leading]
    hits = [[max(each, key=each.__getitem__).hit] if each else [] for each in leading]
    return [total / (sum(totals) or 1) for total in totals], hits


def _adjacent(
    anchors: Sequence[Moment], found: Sequence[Sequence[Match]], after: float
) -> tuple[list[float], list[list[Hit]]]:
    """Each option's chance of being next to the anchor, which is the scene that the question itself describes.

    `after` is the chance that the later side is meant. The anchor's moment and the option's are chosen together, so
    that each settles doubt about the other.
    """
    scores, cited = [], []
    for matches in found:
        score, hits = 3 * UNSEEN, []
        for anchor in anchors:
            for match in matches:
                time = middle(match.hit)
                is_later = time > middle(anchor.hit)
                gap = time - anchor.end if is_later else anchor.start - time
                # A match inside the anchor's own moment is more likely the anchor itself.
                penalty = max(0.0, gap - SCENE_REACH) / NEIGHBOUR_SECONDS if gap > 0 else 1.5
                side = math.log(max(after if is_later else 1 - after, 0.02))
                if (joint := anchor.strength + match.strength - penalty + side) > score:
                    score, hits = joint, [match.hit, anchor.hit]
        scores.append(SHARPNESS * score)
        cited.append(hits)
    return softmax(scores), cited


def _sequences(question: str, options: Sequence[str]) -> list[list[str]]:
    """The events of each option in its order, if all options put the same events in different orders. Else empty."""
    # The question may list labelled events, as in "(1) a bell (2) a dog", which the options then order by label.
    _, *pieces = LABEL.split(question)
    listed = {first or second: text.strip(" ,;.\n") for first, second, text in zip(*[iter(pieces)] * 3, strict=True)}
    labels = [re.findall(r"\w", option) for option in options]
    if len(listed) > 1 and all(sorted(each) == sorted(listed) for each in labels):
        return [[listed[label] for label in each] for each in labels] if all(listed.values()) else []
    parts = [[" ".join(exact_words(part)) for part in SEPARATOR.split(option)] for option in options]
    # A linking word stands before an event in some options and not in others, so the shortest form names the event.
    forms = {part for each in parts for part in each if part}
    events = [
        [min((form for form in forms if f" {part}".endswith(f" {form}")), key=len) for part in each if part]
        for each in parts
    ]
    return events if len(events[0]) > 1 and all(sorted(each) == sorted(events[0]) for each in events) else []


async def _best_sequence(context: Context, scope: Scope, options: Sequence[Sequence[str]]) -> list[Candidate]:
    """The option with the most pairs of events in the order of their first showings."""
    slots = context.state.slots_left // len(options[0])
    firsts = {}
    for event in options[0]:
        if matches := await find_scene(context, scope, event, slots):
            firsts[event] = showings(matches)[0]
    if len(firsts) < 2:
        return []
    agreements = []
    for option in options:
        times = [middle(firsts[event].hit) for event in option if event in firsts]
        agreements.append(2.0 * sum(earlier < later for earlier, later in combinations(times, 2)))
    chosen = best_place(agreements)
    weakest = min(0.0, *(each.strength for each in firsts.values()))
    scores = {"margin": log_odds(softmax(agreements)[chosen]), "strength": weakest}
    return [
        Candidate("scene_order", "", sorted((each.hit for each in firsts.values()), key=middle), scores, option=chosen)
    ]
