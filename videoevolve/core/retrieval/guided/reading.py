"""Answering from what is said or written. The reader may shorten the evidence, and never add to it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from videoevolve.core.media import Span
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.bearing import bearing_on
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import is_said, is_written
from videoevolve.core.retrieval.guided.places import distance
from videoevolve.core.retrieval.guided.quoting import excerpt, flat, listing, quote
from videoevolve.core.retrieval.guided.shapes import QUANTITY, shape_asked
from videoevolve.core.retrieval.vocabulary import is_english, overlap, stem, stems, subject_words, words

PAUSE = 1.0
"""Seconds. Passages this close are one run of speech."""


async def answer_from_words(case: Case, hits: Sequence[Hit], literal: bool = False) -> Verdict | None:
    """From the best of these hits that bear on the question; None if none does."""
    question, wanted = case.question.text, stems(" ".join(subject_words(case.wording.topic)))
    bearing = await bearing_on(case, hits, literal)
    if shape := shape_asked(question):
        # Any sentence may hold a number, but one with the right unit counts even beside the one about the subject.
        beside = await _run_of(case, bearing[0]) if bearing and not shape.startswith(QUANTITY) else []
        bearing = [hit for hit in (*bearing, *beside) if re.search(shape, hit.text, re.IGNORECASE)]
    if not bearing:
        return None
    if not is_english(question) or (re.search(r"\babout\b", question) and case.wording.channel == "said"):
        told = sorted(bearing[:2], key=lambda hit: hit.start)
        return Verdict(listing(told), told)
    best = bearing[0]
    if is_written(best):  # the reader confuses one line of a screen with another
        return Verdict(quote(best, wanted), [best])
    if re.search(r"\b(?:where|why)\b", question, re.IGNORECASE):  # the reader makes a place or a cause of any noun
        return await _quoted(case, best)
    # The answer often runs into a passage beside the best one. Others only distract the reader.
    beside = [hit for hit in hits if is_said(hit) and distance(hit, Span(best.start, best.end)) <= PAUSE]
    bearing = [best, *(hit for hit in beside if hit is not best and (hit in bearing or overlap(wanted, hit.text)))]
    text, read = excerpt(bearing[:3])
    said = await case.judges.say(text, f"Question: {question}\nGive a very brief answer.")
    news = stems(said) - stems(question)
    source = max(bearing[: len(read)], key=lambda hit: overlap(news, hit.text), default=bearing[0])
    # "15 metres" has only words of "15 kilograms, one metre".
    joined = {pair for pair in _pairs(said) if news.issuperset(pair)} <= _pairs(source.text)
    if overlap(news, source.text) < 0.8 or not joined or not re.search(shape, said, re.IGNORECASE):
        return await _quoted(case, best)
    quoted = quote(source, news | wanted)
    return Verdict(quoted if overlap(stems(quoted), said) > 0.6 else f"{said.rstrip('.')} — {quoted}", [source])


def _pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(map(stem, words(text))))


async def _run_of(case: Case, hit: Hit) -> list[Hit]:
    """A passage with the speech on either side of it, in time order."""
    return (await case.read(case.widen(Span(hit.start, hit.end), PAUSE), "said"))[0] if is_said(hit) else []


async def _quoted(case: Case, hit: Hit) -> Verdict:
    """The passage, and the next one where its last sentence runs on."""
    hits = [hit]
    if flat(hit)[-1] not in ".!?…":
        hits += [each for each in await _run_of(case, hit) if each.start > hit.start][:1]
    return Verdict(f"“{' '.join(map(flat, hits))}”", hits)
