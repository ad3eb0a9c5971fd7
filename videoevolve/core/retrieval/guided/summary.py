"""What a video, or a part of it, is about: its most typical records from each stretch, in their own words."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from videoevolve.core.clock import time_range
from videoevolve.core.generation import Part
from videoevolve.core.media import Span
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import (
    is_change,
    is_said,
    is_seen,
    is_speck,
    is_written,
    middle,
    picture_strength,
)
from videoevolve.core.retrieval.guided.places import FOUND, HEADING_CHARS, NEAR
from videoevolve.core.retrieval.guided.quoting import distinct, listing, quote
from videoevolve.core.retrieval.vocabulary import subject_words, words

PART_SECONDS = 600.0
MOST_PARTS = 6
CHARS_A_SECOND = 5
"""With more speech than this, the words carry the video."""
KINDS = (is_said, is_seen, is_written)


async def summarise(case: Case, span: Span | None) -> Verdict:
    wording = case.wording
    adjacent = span and wording.relation in ("after", "before") and wording.channel == "said"
    if adjacent or (wording.extreme and wording.form != "summary"):
        forwards = wording.relation == "after" if adjacent else wording.extreme == "first"
        span = span or case.everything
        return await _first_from(case, span.start if forwards else span.end, forwards)
    span = span or case.everything
    records, examined = await survey(case, span)
    if span.end - span.start <= NEAR and span != case.everything:
        return await _describe(case, span, records)
    said = await typical(case, [*filter(is_said, records)], 3)
    talks = sum(len(hit.text) for hit in records if is_said(hit)) > CHARS_A_SECOND * examined * case.duration
    seen = await _faithful(case, await typical(case, _scenes(records), 2 if talks else 6))
    short = [hit for hit in records if is_written(hit) and not is_speck(hit) and len(hit.text) <= HEADING_CHARS]
    written = await typical(case, short, 2 if said or seen else 5)
    verdict = _report(case, span, said, seen, written, examined * case.coverage)
    if terms := _recurring([hit.text for hit in distinct(records) if (is_said if talks else is_written)(hit)]):
        return replace(verdict, text=f"Recurring subjects: {', '.join(terms)}.\n{verdict.text}")
    return verdict


def _scenes(records: Sequence[Hit]) -> list[Hit]:
    seen = [*filter(is_seen, records)]
    return [hit for hit in seen if not is_change(hit)] or seen


async def _faithful(case: Case, captions: list[Hit]) -> list[Hit]:
    """Less those that fit their own picture worse than a fellow caption does, or hardly at all."""
    if len(captions) < 2 or not case.has("keyframe"):
        return captions
    pictures = await case.pictures_of(captions)
    pictured = [hit for hit in captions if hit.id in pictures]
    cosines = await case.judges.likenesses([*map(quote, pictured)], [pictures[hit.id][1] for hit in pictured])
    false = {
        hit.id
        for place, hit in enumerate(pictured)
        if picture_strength(hit.text, cosines[place, place]) < FOUND
        or cosines[place, place] < cosines[:, place].max() - 0.02
    }
    return [hit for hit in captions if hit.id not in false] or captions[:1]


def _recurring(texts: Sequence[str]) -> list[str]:
    """The words and pairs of words that most passages share."""
    counts: Counter[tuple[str, ...]] = Counter()
    for text in texts:
        run = [word if len(word) > 3 and "'" not in word and subject_words(word) else "" for word in words(text)]
        counts.update(
            dict.fromkeys([*((word,) for word in run if word), *(pair for pair in pairwise(run) if all(pair))], 1)
        )
    terms: list[tuple[str, ...]] = []
    for term in sorted(counts, key=lambda term: -counts[term] * (len(" ".join(term)) + 4 * len(term))):
        if counts[term] >= 4 - len(term) and len(terms) < 4 and not any(set(term) <= set(other) for other in terms):
            joined = next(((*term, *other[1:]) for other in terms if other[0] == term[-1]), term)
            terms = [other for other in terms if not set(other) <= set(joined)] + [joined]
    return [" ".join(term) for term in terms] if len(terms) > 1 else []


async def survey(case: Case, span: Span, spare: int = 0) -> tuple[list[Hit], float]:
    """A span's records and the share of the video that was read. A long span is sampled from end to end."""
    length = span.end - span.start
    parts = max(1, min(MOST_PARTS, case.inquiry.slots_left - spare, math.ceil(length / PART_SECONDS)))
    records: list[Hit] = []
    covered = 0.0
    for part in range(parts):
        stretch = Span(span.start + length * part / parts, span.start + length * (part + 1) / parts)
        hits, reached = await case.read(
            stretch, case.wording.channel, max(1, (case.inquiry.slots_left - spare) // (parts - part))
        )
        records += hits
        covered += reached - stretch.start
    return records, min(1.0, covered / case.duration) if case.duration else 1.0


async def _first_from(case: Case, time: float, forwards: bool) -> Verdict:
    """The first thing said or seen on going forwards, or backwards, from a time."""
    reach, sign = NEAR, 1 if forwards else -1
    while True:
        around = case.widen(Span(time, time), reach)
        span = Span(time, around.end) if forwards else Span(around.start, time)
        records = [
            hit for hit in (await case.read(span, case.wording.channel, 2))[0] if sign * (middle(hit) - time) >= 0
        ]
        if records or reach > case.duration or not case.inquiry.slots_left:
            break
        reach *= 4
    edge = sorted(records, key=lambda hit: hit.start if forwards else -hit.end)[:1]
    said, seen, written = ([*filter(kind, edge)] for kind in KINDS)
    return _report(case, span, said, seen, written, None)


async def _describe(case: Case, span: Span, records: Sequence[Hit]) -> Verdict:
    if case.wording.channel == "said" and not records:
        records, _ = await case.read(case.widen(span, 3.0), "said")
    records = [hit for hit in records if not is_change(hit)]
    lasting = sorted(records, key=lambda hit: max(hit.start, span.start) - min(hit.end, span.end))
    said, seen, written = (distinct(filter(kind, lasting)) for kind in KINDS)
    verdict = _report(case, span, said[:5], seen[:2], written[:2], None)
    if not seen and case.wording.channel == "any" and await case.judges.sees():
        pictures = await case.stored(case.widen(span, 1.0), 1)
        for hit, frame in pictures:
            if caption := await case.judges.say(Part(jpeg=frame.jpeg), "Describe this image in one short sentence."):
                rest = "" if verdict.abstained else f"\n{verdict.text}"
                return Verdict(
                    f"Seen: {caption.rstrip('.')} ({time_range(hit.start, hit.end)}).{rest}", [hit, *verdict.hits]
                )
    return verdict


async def typical(case: Case, hits: Sequence[Hit], count: int) -> list[Hit]:
    """From each of `count` equal runs, the record most like the others and least like those already chosen."""
    unique = distinct(hits)
    if len(unique) <= 1:
        return unique
    vectors = await case.judges.vectors([hit.text for hit in unique])
    shown: Counter[str] = Counter()
    for hit in hits:
        shown[hit.text] += 1 + round(hit.end - hit.start)
    seconds = np.array([shown[hit.text] for hit in unique])
    centre = seconds @ vectors
    central = vectors @ centre / np.linalg.norm(centre) + 0.1 * np.log(seconds)
    central[0] += 0.3 * is_said(unique[0])  # speakers open with their subject
    chosen: list[int] = []
    for run in np.array_split(np.arange(len(unique)), min(count, len(unique))):
        repeated = (vectors[run] @ vectors[chosen].T).max(axis=1, initial=0.0)
        best = int(np.argmax(central[run] - np.maximum(0, repeated - 0.6) * 2))
        if repeated[best] < 0.9:
            chosen.append(int(run[best]))
    return [unique[place] for place in chosen]


def _report(
    case: Case, span: Span, said: Sequence[Hit], seen: Sequence[Hit], written: Sequence[Hit], examined: float | None
) -> Verdict:
    groups = {"Said": said, "Seen": seen, "On screen": written}
    ordered = {name: sorted(hits, key=lambda hit: hit.start) for name, hits in groups.items() if hits}
    if not ordered:
        nothing = "No speech is recorded" if case.wording.channel == "said" else "The memory holds nothing"
        return Verdict(f"{nothing} at {time_range(span.start, span.end)}.", abstained=True, examined=examined)
    text = "\n".join(f"{name}: {listing(hits)}." for name, hits in ordered.items())
    return Verdict(text, [hit for hits in ordered.values() for hit in hits], examined=examined)
