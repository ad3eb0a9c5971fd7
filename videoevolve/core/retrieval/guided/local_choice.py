"""Multiple choice that turns on one place: a time that the question names, or wherever its topic is."""

from collections.abc import Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.generation import Part
from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case, Picture, Verdict
from videoevolve.core.retrieval.guided.matching import (
    Match,
    is_said,
    is_seen,
    is_written,
    picture_strength,
    word_strength,
)
from videoevolve.core.retrieval.guided.places import FOUND, NEAR, anchored_span, distance, inside, nearest
from videoevolve.core.retrieval.guided.quoting import excerpt
from videoevolve.core.retrieval.guided.revisit import unrecorded_text
from videoevolve.core.retrieval.vocabulary import overlap, stems, words

Scores = NDArray[np.float64]
REACH = 3.0
"""Seconds either side of a named instant whose pictures count, the nearer the more."""


def describe_scenes(options: Sequence[str]) -> bool:
    """Whether the options mean something apart from the question."""
    return median(len(stems(option)) for option in options) >= 2


async def choose_at(case: Case, span: Span) -> Verdict:
    wording = case.wording
    reach = case.widen(span, REACH) if span.start == span.end else span
    records, _ = await case.read(reach, wording.channel)
    records.sort(key=lambda hit: distance(hit, span))
    if wording.channel == "written":
        return await _choose_written(case, [hit for hit in records if is_written(hit)], reach, ())
    pictures = await case.stored(reach, 4) if wording.channel != "said" else []
    if not (records or pictures):
        return Verdict("The memory holds nothing of that time.", abstained=True)
    scores, backers = await _by_words(case, records, span)
    said = [hit for hit in records if is_said(hit)]
    if said and (wording.topic or wording.channel == "said" or not pictures):
        scores += await case.judges.pick(excerpt(said)[0], case.question.text, case.question.options)
    if pictures:
        pictures.sort(key=lambda picture: distance(picture[0], span))
        scores = 0.3 * scores + await _by_pictures(case, pictures, span)
    chosen = int(np.argmax(scores))
    return Verdict("", [*(hit for hit, _ in pictures[:1]), *backers[chosen : chosen + 1]], chosen)


async def choose_on_topic(case: Case, span: Span | None) -> Verdict:
    """For short options ("red", "1969"), which mean nothing apart from the question."""
    wording, question = case.wording, case.question
    if wording.anchor:
        span = (await anchored_span(case))[0] or span
        if span and span.end - span.start <= NEAR:
            return await choose_at(case, span)
    matches = inside(await case.search(wording.topic or question.text, wording.channel), span)
    named = inside(await case.search(" ".join([wording.topic, *question.options]), wording.channel, 1), span)
    if wording.channel == "written":
        texts = [match.hit for match in (*matches, *named) if is_written(match.hit)]
        return await _choose_written(case, texts, span or case.everything, matches)
    worded = [match for match in matches[:8] if not is_seen(match.hit) and match.strength > FOUND - 1]
    worded += [match for match in named if not is_seen(match.hit) and max(_spelled(case, [match.hit])) > 0.5]
    scores, hits = await read_options(case, worded, floor=-np.inf)
    seen = next((match for match in matches if is_seen(match.hit)), None)
    if seen and (wording.pictured or not hits) and (picture := (await case.pictures_of([seen.hit])).get(seen.hit.id)):
        if not hits and (fleeting := await _fleeting(case, span or case.everything, matches, seen.strength)):
            return fleeting
        scores = 0.3 * scores + await _by_pictures(case, [picture], Span(picture[0].start, picture[0].start))
        hits = [picture[0]]
    if not hits:
        hits = [match.hit for match in named if match.strength > FOUND - 2][:3]
        if not hits:
            return Verdict("Nothing in the memory bears on this.", nearest(matches), abstained=True)
        scores, _ = await _by_words(case, hits, case.everything)
    chosen = int(np.argmax(scores))
    hits.sort(key=lambda hit: -overlap(stems(f"{wording.topic} {question.options[chosen]}"), hit.text))
    return Verdict("", hits[:2], chosen)


async def read_options(case: Case, matches: Sequence[Match], floor: float = FOUND) -> tuple[Scores, list[Hit]]:
    """The reader's view, from the matches that are said or written, and the ones that it read."""
    text, hits = excerpt([match.hit for match in matches if match.strength > floor and not is_seen(match.hit)][:5])
    if not hits:
        return np.zeros(len(case.question.options)), []
    return 2 * _spelled(case, hits) + await case.judges.pick(text, case.question.text, case.question.options), hits


async def _choose_written(case: Case, texts: list[Hit], span: Span, leads: Sequence[Match]) -> Verdict:
    """An option that is on screen letter for letter beats any that is only like something there."""
    if _spelled(case, texts).max() < 1:
        texts = await unrecorded_text(case, span, leads) + texts
    spelled = _spelled(case, texts)
    alike, backers = await _by_words(case, texts, case.everything)
    if not texts or (spelled.max() < 0.6 and alike.max() < FOUND):
        return Verdict("None of the options was found written on screen.", texts[:3], abstained=True)
    scores = 10 * spelled + 0.3 * alike
    if (rivals := scores > scores.max() - 2).sum() > 1:
        shown = [*texts[:3], *(hit for hit, rival in zip(backers, rivals, strict=True) if rival)]
        scores = np.where(
            rivals, await case.judges.pick(excerpt(shown)[0], case.question.text, case.question.options), -np.inf
        )
    chosen = int(np.argmax(scores))
    return Verdict("", [max(texts, key=lambda hit: (_spelled(case, [hit])[chosen], hit is backers[chosen]))], chosen)


async def _fleeting(case: Case, span: Span, leads: Sequence[Match], strength: float) -> Verdict | None:
    """A question that is not about how things look may be about text that the memory missed."""
    if case.wording.pictured and strength >= FOUND:
        return None
    texts = await unrecorded_text(case, span, leads)
    if (spelled := _spelled(case, texts)).max() < 1:
        return None
    chosen = int(np.argmax(spelled))
    return Verdict("", [max(texts, key=lambda hit: _spelled(case, [hit])[chosen])], chosen)


def _spelled(case: Case, hits: Sequence[Hit]) -> Scores:
    """For each option, the largest share of its words that one hit holds."""
    held = [set(words(hit.text)) for hit in hits]
    wanted = [set(words(option)) for option in case.question.options]
    common = set.intersection(*wanted)
    wanted = [(each - common) or each for each in wanted]
    return np.array([max((len(each & has) / max(len(each), 1) for has in held), default=0.0) for each in wanted])


async def _by_words(case: Case, hits: Sequence[Hit], span: Span) -> tuple[Scores, list[Hit]]:
    """Each option's best record, less a little for each second that it is off the span."""
    options = case.question.options
    if not hits:
        return np.zeros(len(options)), []
    cosines = await case.judges.meanings(options, [hit.text for hit in hits])
    table = np.array(
        [
            [
                word_strength(stems(option), hit.text, cosine) - distance(hit, span)
                for hit, cosine in zip(hits, row, strict=True)
            ]
            for option, row in zip(options, cosines, strict=True)
        ]
    )
    return table.max(axis=1), [hits[place] for place in table.argmax(axis=1)]


async def _by_pictures(case: Case, pictures: Sequence[Picture], span: Span) -> Scores:
    """Likeness settles which scene it is. The vision model is asked about details, or where there is no likeness."""
    wording, options = case.wording, case.question.options
    phrases = [f"{option} {wording.topic}" if len(stems(option)) < 2 else option for option in options]
    cosines = await case.judges.likenesses(phrases, [frame for _, frame in pictures])
    scores = np.zeros(len(options))
    if cosines.size:
        weights = [np.exp(-distance(hit, span) / 1.5) for hit, _ in pictures]
        scores += [*map(picture_strength, phrases, np.average(cosines, axis=1, weights=weights))]
    detailed = wording.topic and (not describe_scenes(options) or idioms.ATTRIBUTE.search(wording.topic))
    if (detailed or not cosines.size) and await case.judges.sees():
        asked = case.question.text if detailed else "What is shown in the picture?"
        scores += await case.judges.pick(Part(jpeg=pictures[0][1].jpeg), asked, options)
    return scores
