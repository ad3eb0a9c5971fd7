"""Going back to the video for text that came and went between two of the memory's samples."""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher

from videoevolve.core.media import Span
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case
from videoevolve.core.retrieval.guided.matching import Match, is_written
from videoevolve.core.retrieval.guided.places import FOUND
from videoevolve.core.retrieval.guided.quoting import distinct
from videoevolve.core.retrieval.vocabulary import words

FRAMES_A_SECOND = 4
SPARSEST = 2.0
"""Seconds between frames at which looking again sees no more than the memory did."""
AROUND = 8.0


async def unrecorded_text(case: Case, span: Span, leads: Sequence[Match] = ()) -> list[Hit]:
    """Frames with text that the memory lacks, from all of the span or, if that is too long, from near the best lead."""
    inquiry = case.inquiry
    frames = min(inquiry.frames_left, (inquiry.slots_left - 1) * inquiry.frames_now)
    if span.end - span.start > frames * SPARSEST and leads and leads[0].strength >= FOUND:
        span = case.widen(Span(leads[0].hit.start, leads[0].hit.end), AROUND)
    length = span.end - span.start
    if not (case.inquiry.overview.can_revisit and 0 < length <= frames * SPARSEST):
        return []
    records, _ = await case.read(span, "written")
    known = {_letters(line) for hit in records if is_written(hit) for line in hit.text.splitlines()}
    frames = min(frames, math.ceil(length * FRAMES_A_SECOND))
    calls = math.ceil(frames / inquiry.frames_now)
    seen: list[Hit] = []
    for part in range(calls):
        stretch = Span(span.start + length * part / calls, span.start + length * (part + 1) / calls)
        for hit, _ in await case.watch(stretch, math.ceil(frames / calls)):
            if fresh := {line for line in map(_letters, hit.text.splitlines()) if _is_new(line, known)}:
                known |= fresh
                seen.append(hit)
    return distinct(seen)


def _letters(line: str) -> str:
    return "".join(words(line))


def _is_new(line: str, known: set[str]) -> bool:
    """Text that is fading or sliding in reads as a part of a known line, or a slightly wrong one."""
    digits = [*filter(str.isdigit, line)]
    return len(line) > 1 and not any(
        line in other or ([*filter(str.isdigit, other)] == digits and SequenceMatcher(None, line, other).ratio() > 0.75)
        for other in known
    )
