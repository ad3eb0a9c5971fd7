"""What an alert's sentence asks for, as models read it.

The interpreter says where to look and for which words. The entailment model says whether the sentence claims no more
than the detector can tell: that a thing comes, goes, is absent, or is there in some number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from inflection import pluralize

from videoevolve.core.answering.candidates import LIKELY
from videoevolve.core.answering.intent import Intent
from videoevolve.core.answering.objects import RELATED_THING
from videoevolve.core.answering.times import quotation
from videoevolve.core.ports import Embedding
from videoevolve.core.terms import exact_words, key_terms

Movement = Literal["arrives", "leaves", "absent", "gathers"]

LEAST_CHANCE, LEAST_CHANCE_WRITTEN = 0.3, 0.2
"""A medium is checked from this chance that the sentence is about it. Writing is often taken for a thing seen."""
RELATED_LABEL = 0.6
"""The cosine with a word of the sentence from which a detector's label may be meant: "truck" by "vehicle"."""
MOST_LABELS = 8
USUAL_LABEL = "person"
"""A sentence that names no label, such as "the room is empty", is tried as one about people."""
REQUESTS = (
    *("tell me when", "tell me if", "alert me when", "alert me if", "let me know as soon as", "warn me about"),
    *("send me a message whenever", "I want to know when", "watch for", "raise an alarm if"),
    *("when", "if", "is", "is there", "does"),
)
LIKE_A_REQUEST = 0.75
"""Opening words with this cosine with one of `REQUESTS` ask for the alert, and are no part of what it is about."""
NUMBERS = {2: "Two", 3: "Three", 4: "Four", 5: "Five"}

COMES = "A {one} arrives, comes into the room and is there."
PASSES = "A {one} comes into view, passes by and can be seen."
GOES = "A {one} goes away and leaves the room."
IS_ABSENT = "There is no {one}, and the place is empty."
NOT_ARRIVING = 0.2
"""Going away also implies that a thing was there, so it counts only where arriving is less likely than this."""


@dataclass(frozen=True, slots=True)
class ThingsWanted:
    """An alert that counting the detector's boxes can settle."""

    labels: tuple[str, ...]
    movement: Movement
    number: int = 1
    """How many must be in view, where the things gather."""


@dataclass(frozen=True, slots=True)
class AlertReading:
    words: str
    """What to listen or read for."""
    is_quoted: bool
    said: bool
    written: bool
    things: ThingsWanted | None = None
    scene: str = ""
    """What to look for in pictures, where the detector cannot settle it."""
    scene_ends: bool = False
    """Whether the alert is about that scene's absence."""
    scene_if_silent: bool = False
    """Whether the sentence is about speech, and its scene is looked for only in a video that has no sound."""

    def scene_in(self, has_sound: bool) -> str:
        return "" if self.scene_if_silent and has_sound else self.scene

    def in_words(self, has_sound: bool) -> tuple[str, ...]:
        """What is checked, for a person to read."""
        words = f"{'the very words ' if self.is_quoted else ''}“{self.words}”"
        checks = [f"speech for {words}"] * self.said + [f"text on screen for {words}"] * self.written
        if things := self.things:
            label = " or ".join(things.labels)
            change = {
                "arrives": f"each {label} that comes",
                "leaves": f"each {label} that leaves",
                "absent": f"a view with no {label}",
                "gathers": f"a count of at least {things.number} ({label})",
            }
            checks.append(f"pictures for {change[things.movement]}")
        if scene := self.scene_in(has_sound):
            checks.append(f"pictures for {'the end of ' if self.scene_ends else ''}“{scene}”")
        return tuple(checks)


async def read_alert(models: Embedding, text_embedder: str, text: str) -> AlertReading:
    intent, quoted = await models.interpret(text), quotation(text)
    medium = intent.medium
    if quoted:
        return AlertReading(quoted, True, said=medium.written < LIKELY, written=medium.said < 1 - LEAST_CHANCE_WRITTEN)
    words = intent.subject or text
    said = medium.said + medium.unstated >= LEAST_CHANCE
    written = medium.written + medium.unstated >= LEAST_CHANCE_WRITTEN
    if medium.seen + medium.unstated < LEAST_CHANCE:
        return AlertReading(words, False, said, written, scene=text if said else "", scene_if_silent=True)
    text = await _without_request(models, text_embedder, text, intent.subject)
    if things := await _things_wanted(models, text_embedder, text, intent):
        return AlertReading(words, False, said=False, written=False, things=things)
    if intent.absence > LIKELY and intent.subject:
        return AlertReading(words, False, said=False, written=False, scene=intent.subject, scene_ends=True)
    # The subject of a sentence about a scene may be just its actor, whose mention is not what the alert is for.
    return AlertReading(words if medium.seen < LIKELY else text, False, said, written, scene=text)


async def _without_request(models: Embedding, text_embedder: str, text: str, subject: str) -> str:
    """The event alone: "someone comes in" of "tell me when someone comes in". A request ends before the subject."""
    before = text[: max(text.find(subject), 0)].split()
    if not before:
        return text
    openings = [" ".join(before[: count + 1]) for count in range(len(before))]
    rows = await models.embed_documents(text_embedder, (*(each.lower() for each in openings), *REQUESTS))
    nearness = (rows[: len(openings)] @ rows[len(openings) :].T).max(axis=1)
    # Of openings that are equally like a request, such as "is" and "is there", the longest is taken.
    cosine, count = max((round(float(each), 2), place + 1) for place, each in enumerate(nearness))
    if cosine < LIKE_A_REQUEST:
        return text
    # A request may come in parts: "let me know", then "whenever".
    return await _without_request(models, text_embedder, " ".join(text.split()[count:]).rstrip("?"), subject)


async def _things_wanted(models: Embedding, text_embedder: str, text: str, intent: Intent) -> ThingsWanted | None:
    nearness = await _related_labels(models, text_embedder, intent.subject)
    related = sorted(nearness, key=lambda label: -nearness[label])[:MOST_LABELS]

    async def entailed(statements: Sequence[str], labels: Sequence[str]) -> list[float]:
        premises = tuple(each.format(one=label, many=pluralize(label)) for label in labels for each in statements)
        return [each.entailed for each in await models.entail(premises, (text,) * len(premises))] if premises else []

    async def wanted_of(label: str) -> ThingsWanted | None:
        counted = {number: f"{word} {{many}} are there." for number, word in NUMBERS.items()}
        comes, passes, goes, is_absent, *counts = await entailed(
            [COMES, PASSES, GOES, IS_ABSENT, *counted.values()], [label]
        )
        enough = [number for number, chance in zip(counted, counts, strict=True) if chance > LIKELY]
        movement: Movement
        if is_absent > max(LIKELY, goes) and intent.absence > LIKELY:
            return ThingsWanted((label,), "absent")
        if goes > LIKELY and comes < NOT_ARRIVING:
            movement, statement = "leaves", GOES
        elif max(comes, passes) > LIKELY:
            movement, statement = "arrives", COMES if comes > passes else PASSES
        elif enough:
            movement, statement = "gathers", counted[enough[0]]
        else:
            return None
        others = [each for each in related if each != label]
        chances = await entailed([statement], others)
        meant = (label, *(other for other, chance in zip(others, chances, strict=True) if chance > LIKELY))
        return ThingsWanted(meant, movement, enough[0] if movement == "gathers" else 1)

    if related and nearness[related[0]] >= RELATED_THING:
        return await wanted_of(related[0])
    if USUAL_LABEL in await models.known_objects() and (people := await wanted_of(USUAL_LABEL)):
        return people
    # A looser word counts only as a class of several labels, as "animal" is. One label alone may be a look-alike.
    group = await wanted_of(related[0]) if related else None
    return group if group and len(group.labels) > 1 else None


async def _related_labels(models: Embedding, text_embedder: str, subject: str) -> dict[str, float]:
    """The detector's labels that a subject may mean, each with its cosine with the nearest word."""
    wanted = key_terms(subject)
    words = [word for word in exact_words(subject) if key_terms(word) <= wanted]
    # A label of which the subject has only one word is something else: a fire is no fire hydrant.
    labels = [
        each for each in await models.known_objects() if key_terms(each) <= wanted or not key_terms(each) & wanted
    ]
    if not (labels and words):
        return {}
    rows = await models.embed_documents(text_embedder, (*words, *labels))
    nearness = dict(zip(labels, (rows[: len(words)] @ rows[len(words) :].T).max(axis=0).tolist(), strict=True))
    # The longest label that the subject spells out comes first, so that a hot dog is no dog.
    nearness |= {label: 1.0 + len(label) for label in labels if key_terms(label) <= wanted}
    return {label: cosine for label, cosine in nearness.items() if cosine >= RELATED_LABEL}
