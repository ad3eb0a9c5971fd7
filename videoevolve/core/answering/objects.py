"""Whether a thing is seen, and how many: by the detector where it knows the thing, and by the vision model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from inflection import pluralize

from videoevolve.core.answering.candidates import Candidate, log_odds, sigmoid
from videoevolve.core.answering.context import BRIEF_SECONDS, Context, Scope
from videoevolve.core.answering.matching import picture_strength
from videoevolve.core.answering.phrasing import yes_or_no
from videoevolve.core.answering.visual_qa import Sighting, chances_in, not_visible, odds_of_yes, sighting
from videoevolve.core.clock import timestamp
from videoevolve.core.retrieval.evidence import MAX_SEARCH_HITS, Box, Hit, ToolCall
from videoevolve.core.retrieval.ledger import share_covered
from videoevolve.core.terms import exact_words, key_terms

SAME_THING, RELATED_THING = 0.9, 0.85
"""The cosines from which a word means a label ("sofa" for couch), and a kind of it ("parrot" for bird)."""
NEAR_THING, SURELY_IMPLIED = 0.5, 0.9
"""From the first cosine, the entailment model is asked whether a phrase implies a label. It must be this sure."""
ONLY_PRESENCE = 0.1
"""The entailment from which a question is taken to ask no more than whether its subject is seen."""
EVEN_ODDS = 0.75
"""The detector's score at which a box is as likely to be real as not."""
FIRST_LOOK = 4
"""The best-matching pictures are looked at first, and the rest only if the thing is in none of them."""
LARGEST_COUNT = 9


@dataclass(frozen=True, slots=True)
class Thing:
    """An object that a question asks about and that the detector knows."""

    label: str
    """The detector's name for it."""
    is_plain: bool
    """Whether the question asks for nothing more: "a car", and not "a red car"."""


async def known_thing(context: Context, phrase: str) -> Thing | None:
    """The detector's label that a phrase names, in any language that the embedder knows."""
    labels, wanted = await context.models.known_objects(), key_terms(phrase)
    if not (labels and wanted):
        return None
    words = [word for word in exact_words(phrase) if key_terms(word) <= wanted]
    names = {name: label for label in labels for name in (pluralize(label), label)}
    for word, row in zip(words, await context.similarities(words, list(names)), strict=True):
        # The longest name that the phrase spells out, so that a hot dog is no dog.
        spelled = [name for name in names if key_terms(word) <= key_terms(name) <= wanted]
        if spelled or row.max() >= RELATED_THING:
            name = max(spelled, key=len) if spelled else list(names)[int(row.argmax())]
            is_same = bool(spelled or row.max() >= SAME_THING)
            return Thing(names[name], is_same and wanted <= key_terms(name) | key_terms(word))
    return None


async def implied_thing(context: Context, phrase: str) -> Thing | None:
    """A label that must be in view if what the phrase names is, though no word is close to it: person for "a woman".

    Finding the label does not settle the question, but it says which pictures are worth a look.
    """
    labels, wanted = await context.models.known_objects(), key_terms(phrase)
    words = [word for word in exact_words(phrase) if key_terms(word) <= wanted]
    if not (labels and words):
        return None
    rows = await context.similarities(words, labels)
    near = list(dict.fromkeys(labels[int(row.argmax())] for row in rows if row.max() >= NEAR_THING))
    if not near:
        return None
    claims = tuple(f"There is a {label}." for label in near)
    found = await context.models.entail((f"There is {phrase}.",) * len(near), claims)
    chance, label = max(zip((each.entailed for each in found), near, strict=True))
    return Thing(label, is_plain=False) if chance >= SURELY_IMPLIED else None


async def asks_only_presence(context: Context, question: str, subject: str) -> bool:
    """Whether a sight of the subject settles a question. A dog settles "Is a dog shown?", and not "Does it jump?"."""
    if key_terms(question) <= key_terms(subject):
        return True
    premises = (f"Is {subject} ever seen in the video?", f"Is {subject} in the picture?", f"Is there {subject}?")
    found = await context.models.entail(premises, (question,) * len(premises))
    return max(each.entailed for each in found) >= ONLY_PRESENCE


def odds_of(label: str, boxes: Sequence[Box]) -> float:
    """The log-odds that a picture with these boxes shows the thing."""
    return log_odds(max((box.score for box in boxes if box.label == label), default=0.05)) - log_odds(EVEN_ODDS)


def presence_scores(odds: dict[str, float], is_there: bool) -> dict[str, float]:
    """Each model's log-odds that a thing is there, signed towards the claim that it is or that it is not."""
    scores = {name: value if is_there else -value for name, value in odds.items()} | {"present": float(is_there)}
    return scores | {"disputed": float(min(odds.values()) < -1 and max(odds.values()) > 1)}


async def presence(context: Context, scope: Scope) -> list[Candidate]:
    """Whether a thing is seen. Both yes and no are proposed, each with the scores signed in its favour."""
    subject = context.subject
    thing = (await known_thing(context, subject) or await implied_thing(context, subject)) if subject else None
    asks_more = False
    if thing and thing.is_plain and context.intent.absence <= 0.5:
        asks_more = not await asks_only_presence(context, scope.text, subject)
        thing = replace(thing, is_plain=not asks_more)
    is_one_picture = scope.is_instant
    odds: dict[str, float] = {}
    examined = None
    if thing and not is_one_picture:
        seen, odds["detector"], examined = await _look_through(context, scope, thing)
    elif (seen := await sighting(context, scope)) and thing:
        odds["detector"] = odds_of(thing.label, (await context.models.detect((seen.picture.frame.jpeg,)))[0].boxes)
    if not seen:
        return []
    # With no subject to look for, the question is put to the model as it stands, whatever it denies.
    intent = context.intent if subject else replace(context.intent, absence=0.0)
    asks_absence = intent.absence > 0.5
    if context.model_sees:
        asked = f"Does the picture show {subject}?" if asks_absence or (thing and thing.is_plain) else scope.text
        odds["vision"] = max(-3.0, min(await odds_of_yes(context.services.policy, [seen.picture.frame], asked), 3.0))
    if not odds:
        return []
    method = "object_then" if is_one_picture else "object_ever"
    if not (thing and thing.is_plain):
        method = "seen_then" if is_one_picture else "seen_ever"
        if "detector" in odds:  # finding a car says nothing of its colour, but finding none rules out a red one
            odds["detector"] = min(odds["detector"], 0.0)
        if not is_one_picture and subject:
            best = next(filter(scope.holds, await context.search(subject, ["keyframe"])), None)
            odds["likeness"] = min(picture_strength(subject, best.visual or 0.0), 4.0) if best else 0.0
            if asks_more:  # a picture that is like the subject says nothing of what the subject does
                odds["likeness"] = min(odds["likeness"], 0.0)
            examined = context.state.remembered if examined is None else examined
    when = timestamp(seen.picture.frame.time)
    candidates = []
    for is_there in (True, False):
        word, sure = yes_or_no(intent, is_there)
        scores = presence_scores(odds, is_there)
        scores["not_visible"] = not_visible(context, scope)
        text = f"{word}, it is seen at {when}."
        if not is_there:
            scores["unexamined"] = 0.0 if examined is None else -math.log(max(examined, 0.001))
            text = (
                f"{word}, it is not seen at {when}." if is_one_picture else f"{word}, it is not seen in the pictures."
            )
        if not subject:
            text = f"{word}, going by the picture at {when}."
        looked = None if is_there else examined
        candidates.append(Candidate(method, text, [seen.cited], scores, word, examined=looked, trust=sure))
    return candidates


async def count_in_picture(context: Context, scope: Scope) -> list[Candidate]:
    """Each number that the detector or the vision model favours is proposed, with the chances that both give it."""
    if not (seen := await sighting(context, scope)):
        return []
    frame = seen.picture.frame
    thing = await known_thing(context, context.subject or scope.text)
    views: dict[str, Sequence[float]] = {}
    if thing and thing.is_plain:
        views["detector"] = _count_chances(thing.label, (await context.models.detect((frame.jpeg,)))[0].boxes)
    if context.model_sees:
        numbers = [f" {number}" for number in range(LARGEST_COUNT + 1)]
        views["vision"] = await chances_in(
            context.services.policy, [frame], f"{scope.text} Answer with a number.", numbers
        )
    method = "object_count" if "detector" in views else "seen_count"
    candidates = []
    for number in sorted({int(np.argmax(chances)) for chances in views.values()}):
        scores = {name: math.log(max(each[number] if number < len(each) else 0, 0.01)) for name, each in views.items()}
        scores |= {"doubt": seen.doubt, "crowd": float(max(number - 3, 0))}
        scores["one_of_many"] = float(not scope.lasts_at_most(BRIEF_SECONDS))  # other pictures may show other ones
        text = f"{number}, in the picture at {timestamp(frame.time)}."
        candidates.append(Candidate(method, text, [seen.cited], scores, str(number)))
    return candidates


async def _look_through(context: Context, scope: Scope, thing: Thing) -> tuple[Sighting | None, float, float]:
    """The picture that best shows a thing, the detector's odds there, and the share of the scope that was looked at."""
    likely = [hit.id for hit in await context.search(context.subject, ["keyframe"]) if scope.holds(hit)]
    start, end = (scope.span.start, scope.span.end) if scope.span else (0.0, context.duration)
    hits: Sequence[Hit] = ()
    if likely:
        hits = (await context.call(ToolCall("detect_objects", doc_ids=tuple(likely[:FIRST_LOOK])))).hits
    if not any(odds_of(thing.label, hit.boxes) > 1 for hit in hits):
        everything = ToolCall(
            "detect_objects", doc_ids=tuple(likely[: MAX_SEARCH_HITS // 2]), start_sec=start, end_sec=end
        )
        hits = (await context.call(everything)).hits or hits
    if not hits:
        return None, 0.0, 0.0

    def fit(hit: Hit) -> tuple[float, int]:
        """Among the pictures that clearly have the thing, the one most like the whole phrase comes first."""
        return min(odds_of(thing.label, hit.boxes), 2.0), -likely.index(hit.id) if hit.id in likely else -len(likely)

    best = max(hits, key=fit)
    picture = await context.picture_of(best)
    examined = share_covered(((hit.start - start, hit.end - start) for hit in hits), end - start)
    seen = Sighting(replace(picture, hit=replace(best, end=best.start)), 0.0) if picture else None
    return seen, odds_of(thing.label, best.boxes), min(examined, context.state.remembered)


def _count_chances(label: str, boxes: Sequence[Box]) -> list[float]:
    """The chance of each count, where each box is real or not by itself."""
    chances = np.ones(1)
    for box in boxes:
        if box.label == label:
            real = sigmoid(odds_of(label, [box]))
            chances = np.convolve(chances, [1 - real, real])
    return [float(each) for each in chances]
