"""Checking what the notes model wrote against what is said."""

import re
from collections.abc import Sequence

import numpy as np

from videoevolve.core.chapters.titles import Embed
from videoevolve.core.ports.reading import Reading
from videoevolve.core.summary.sections import Speech, passages_around

MIN_ENTAILMENT = 0.6
ANCHORS = 2
"""A point is checked against the passages around this many of the sentences that are nearest to it in meaning."""
SAME_POINT = 0.9
"""The cosine from which two points say the same."""
MIN_TITLE_COSINE = 0.3
SPEAKER_LABEL = re.compile(r"(\S+(?: \S+){0,2}): ")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
THOUSANDS_COMMA = re.compile(r",(?=\d{3}(?!\d))")


async def supported(points: Sequence[str], section: Speech, embed: Embed, reading: Reading) -> list[tuple[str, Speech]]:
    """Each point that follows from a passage of the section, with the shortest such passage. Repeats are dropped."""
    if not points:
        return []
    has_speakers = any(sentence.speaker for sentence in section.sentences)
    labels, points = zip(*(_without_label(point) if has_speakers else ("", point) for point in points), strict=True)
    claims = await embed(tuple(points))
    sentences = await embed(tuple(sentence.text for sentence in section.sentences))
    kept: dict[int, Speech] = {}
    for number, point in enumerate(points):
        if any(claims[number] @ claims[earlier] >= SAME_POINT for earlier in kept):
            continue
        nearest = np.argsort(-(sentences @ claims[number]), kind="stable")[:ANCHORS].tolist()
        passages = dict.fromkeys(each for place in nearest for each in passages_around(section, place))
        if passage := await _first_that_entails(point, list(passages), reading):
            kept[number] = passage
    return [(_attributed(labels[number], points[number], passage), passage) for number, passage in kept.items()]


async def fits(title: str, sections: Sequence[Speech], embed: Embed) -> bool:
    """Whether a title is about the chapter, and has no number of its own."""
    if not title or not _has_its_numbers(" ".join(section.text for section in sections), title):
        return False
    meaning = (await embed(tuple(each.text for section in sections for each in section.sentences))).sum(axis=0)
    return bool((await embed((title,)))[0] @ meaning >= MIN_TITLE_COSINE * np.linalg.norm(meaning))


def _without_label(point: str) -> tuple[str, str]:
    """Splits a leading "Name:" from a point. The name must be checked, since a model makes some up."""
    match = SPEAKER_LABEL.match(point)
    return (match[1], point[match.end() :]) if match else ("", point)


def _attributed(label: str, point: str, passage: Speech) -> str:
    """The point, with its label only if that is the name of who speaks the passage."""
    return f"{label}: {point}" if label and {each.speaker for each in passage.sentences} == {label} else point


async def _first_that_entails(point: str, passages: Sequence[Speech], reading: Reading) -> Speech | None:
    """Longer passages cost more, so they are tried only once the shorter ones have failed."""
    possible = [passage for passage in passages if _has_its_numbers(passage.text, point)]
    for length in sorted({len(passage.sentences) for passage in possible}):
        tried = [passage for passage in possible if len(passage.sentences) == length]
        results = await reading.entail(tuple(passage.text for passage in tried), (point,) * len(tried))
        scores = [result.entailed for result in results]
        if max(scores) >= MIN_ENTAILMENT:
            return tried[scores.index(max(scores))]
    return None


def _has_its_numbers(passage: str, claim: str) -> bool:
    """Whether every number of a claim is in the passage. Entailment models are weak at figures."""
    return _numbers(claim) <= _numbers(passage)


def _numbers(text: str) -> set[str]:
    """The numbers in a text. A comma may set off thousands, as in 1,500, or be a decimal mark, as in 1,5."""
    return {THOUSANDS_COMMA.sub("", number).replace(",", ".") for number in NUMBER.findall(text)}
