"""Answering from a picture. Shown any picture, a small model answers anything, so the subject is found first."""

import math
import re
from collections.abc import Sequence

import numpy as np

from videoevolve.core.clock import timestamp
from videoevolve.core.generation import Part
from videoevolve.core.media import Sampling, Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.evidence import MAX_SEARCH_HITS, Hit
from videoevolve.core.retrieval.guided.case import Case, Picture, Verdict
from videoevolve.core.retrieval.guided.matching import (
    SAME_MOMENT,
    Match,
    is_seen,
    is_written,
    middle,
    moments,
    picture_strength,
)
from videoevolve.core.retrieval.guided.places import inside, searched, showings
from videoevolve.core.retrieval.guided.shapes import kind_asked
from videoevolve.core.retrieval.times import NUMBER, find_span, number
from videoevolve.core.retrieval.vocabulary import overlap, stems, subject_words, trim, words

UNSURE = -0.9
"""The strength from which a picture is worth asking about. A question presumes its subject, so this is lenient."""
OF_A_KIND = 0.55
"""The cosine from which a thing is one of a kind: "violin" of "instrument"."""


async def answer_from_picture(case: Case, span: Span | None) -> Verdict | None:
    """None where no picture can hold the answer."""
    wording, question = case.wording, case.question.text
    seeable = wording.pictured or idioms.SEEABLE.search(question)
    if not seeable or idioms.UNSEEABLE.search(question) or not await case.judges.sees():
        return None
    subject = trim(idioms.ATTRIBUTE.sub(" ", wording.topic))
    brief = span and span.end - span.start <= SAME_MOMENT
    span = span if brief or not span else case.widen(span, SAME_MOMENT)
    matches = await _sightings(case, subject, None if brief else span) if subject else []
    if subject and not matches:
        return await _one_of_a_kind(case, subject, span) if words(subject) == kind_asked(question) else None
    if brief or not subject:
        pictures = await case.stored(case.widen(span or case.everything, 1.0), 1)
    elif wording.form == "count" and idioms.PASSING.search(question):
        return await _count_passing(case, matches, span)
    elif wording.extreme:
        found = showings(matches, min(UNSURE, matches[0].strength))
        pictures = [*(await case.pictures_of([found[0 if wording.extreme == "first" else -1].hit])).values()]
    else:
        pictures = [*(await case.pictures_of(_views(matches))).values()]
    answers = [(said, picture) for picture in pictures if (said := await _ask(case, picture, question))]
    if not answers:
        return None
    said, (hit, _) = answers[await _likeliest(case, subject, answers)]
    if wording.form == "count":
        examined = min(1.0, Sampling().interval / case.duration)
        return Verdict(f"In the picture at {timestamp(hit.start)}: {said}", [hit], examined=examined)
    return Verdict(said[0].upper() + said[1:], [hit])


async def _sightings(case: Case, subject: str, span: Span | None) -> list[Match]:
    """A part of something ("the man's shirt") is looked for by its owner, which a whole picture is more like."""
    phrase = re.split(r"['’]s\b", subject)[0]
    if case.wording.form == "count":
        phrase = re.sub(r"\bpeople\b", "person", _counted(phrase))
    matches = [match for match in inside(await case.search(phrase), span) if is_seen(match.hit)]
    # A picture of the word "office" is like the phrase too. Where the thing is there, some caption names it.
    if not any(overlap(stems(phrase), match.hit.text) for match in matches if not is_written(match.hit)):
        matches = [match for match in matches if not is_written(match.hit)]
    captioned = any(match.strength >= UNSURE - 0.5 and overlap(stems(phrase), match.hit.text) == 1 for match in matches)
    return matches if captioned or (matches and matches[0].strength >= UNSURE) else []


async def _one_of_a_kind(case: Case, kind: str, span: Span | None) -> Verdict | None:
    """A picture of a guitar is little like "instrument". So the model's answer is checked against both instead."""
    seen = [match.hit for match in inside(await case.search(kind), span) if is_seen(match.hit)]
    for picture in (await case.pictures_of(seen[:1])).values():
        said = await _ask(case, picture, case.question.text)
        if thing := " ".join(word for word in subject_words(said) if word not in words(kind)):
            likeness = await case.judges.likenesses([thing], [picture[1]])
            shown = likeness.size and picture_strength(thing, likeness[0, 0]) >= UNSURE
            if shown and (await case.judges.meanings([kind], [thing]))[0, 0] >= OF_A_KIND:
                return Verdict(said[0].upper() + said[1:], [picture[0]])
    return None


def _views(matches: Sequence[Match]) -> list[Hit]:
    """The best match; and where that is not clear, the first and the last that are nearly as good."""
    best = matches[0]
    rivals = [
        match.hit for match in matches if match.strength >= max(min(UNSURE, best.strength) - 0.2, best.strength - 1.5)
    ]
    views = [best.hit, min(rivals, key=middle), max(rivals, key=middle)]
    return [*dict.fromkeys(views)] if best.strength < 1 else views[:1]


async def _likeliest(case: Case, subject: str, answers: Sequence[tuple[str, Picture]]) -> int:
    """Which of the model's answers, one for each picture, is most like its picture."""
    if len({said.casefold() for said, _ in answers}) == 1:
        return 0
    # "Black" is like any dark picture; "black hair" is not.
    thing = subject_words(subject)[-1:] if re.search("colou?r", case.wording.topic) else []
    phrases = [" ".join([said.rstrip("."), *thing]) for said, _ in answers]
    cosines = await case.judges.likenesses(phrases, [frame for _, (_, frame) in answers])
    return int(np.argmax(cosines.diagonal())) if cosines.size else 0


async def _count_passing(case: Case, matches: Sequence[Match], span: Span | None) -> Verdict | None:
    """Things that come and go are counted once in each run of pictures that shows them."""
    frames = [match for match in matches if match.hit.type == "keyframe"] or matches
    # A full list of hits may hold no picture without the thing, and so no contrast.
    full = len(frames) >= MAX_SEARCH_HITS
    level = UNSURE if full else max(UNSURE, (frames[0].strength + frames[-1].strength) / 2)
    runs = moments([match for match in frames if match.strength >= level], drop=math.inf)
    pictures = await case.pictures_of([moment.hit for moment in sorted(runs, key=lambda moment: moment.start)])
    counts = []
    for picture in pictures.values():
        said = await _ask(case, picture, f"How many {_counted(case.wording.topic)} are in the picture?")
        if digits := re.search(NUMBER, said, re.IGNORECASE | re.ASCII):
            counts.append((int(number(digits[0])), picture[0]))
    if not counts:
        return None
    whole = len(counts) == len(runs) and not (full and frames[-1].strength >= level)
    parts = ", ".join(f"{count} at {timestamp(hit.start)}" for count, hit in counts)
    text = f"{'About' if whole else 'At least'} {sum(count for count, _ in counts)}, if none comes twice: {parts}."
    return Verdict(text, [hit for _, hit in counts], examined=searched(case, span) * len(counts) / len(runs))


def _counted(topic: str) -> str:
    """The things without their verb: "cars" of "cars pass the gate"."""
    return trim(idioms.PASSING.split(topic)[0]) or topic


async def _ask(case: Case, picture: Picture, question: str) -> str:
    """Without the time that the question names: the picture has none."""
    timeless = " ".join(find_span(question, case.duration)[1].split())
    return await case.judges.say(Part(jpeg=picture[1].jpeg), f"{timeless} Answer briefly.")
