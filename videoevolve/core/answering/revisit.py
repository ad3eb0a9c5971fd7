"""Going back to the video for text that came and went between two of the memory's samples."""

import math
from difflib import SequenceMatcher

from videoevolve.core.answering.candidates import Candidate
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.ranking import rerank
from videoevolve.core.answering.scenes import find_scene
from videoevolve.core.answering.text_options import choose_by_ranking
from videoevolve.core.answering.text_qa import read_ranking
from videoevolve.core.media import Span
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.terms import exact_words

FRAMES_A_SECOND = 4
SPARSEST = 2.0
"""If new frames would be this many seconds apart, looking again sees no more than the memory did."""
AROUND_INSTANT, AROUND_SCENE = 2.0, 8.0
"""Seconds that are watched on each side of a named time, and of the scene that fits the question best."""
MISREAD = 0.75
"""A line that is this similar to a known one, with the same digits, is that line read slightly wrong."""


async def answer_from_new_frames(context: Context, scope: Scope) -> list[Candidate]:
    """Watches all of the scope or, if that is too long for the budget of frames, the scene that fits best."""
    state = context.state
    frames = min(state.frames_left, (state.slots_left - 2) * state.frames_now)
    if frames <= 0:
        return []
    span = context.widen(scope.span or Span(0, context.duration), AROUND_INSTANT * scope.is_instant)
    if span.end - span.start > frames * SPARSEST:
        leads = await find_scene(context, scope, context.subject or scope.text, slots=1)
        if not leads or leads[0].strength < 0:
            return []
        span = context.widen(Span(leads[0].hit.start, leads[0].hit.end), AROUND_SCENE)
    hits = await _unrecorded_text(context, span, min(frames, math.ceil((span.end - span.start) * FRAMES_A_SECOND)))
    read = choose_by_ranking if context.question.options else read_ranking
    return await read(context, scope, await rerank(context, scope.text, hits))


async def _unrecorded_text(context: Context, span: Span, frames: int) -> list[Hit]:
    """New frames from across a span that have a line of text which the memory lacks."""
    records, _ = await context.read(span, ["ocr"])
    known = {_letters(line) for hit in records for line in hit.text.splitlines()}
    calls = math.ceil(frames / context.state.frames_now)
    step = (span.end - span.start) / max(calls, 1)
    found: list[Hit] = []
    for part in range(calls):
        stretch = Span(span.start + step * part, span.start + step * (part + 1))
        for picture in await context.watch(stretch, frames // calls):
            if fresh := {line for line in map(_letters, picture.hit.text.splitlines()) if _is_new(line, known)}:
                known |= fresh
                found.append(picture.hit)
    return found


def _letters(line: str) -> str:
    return "".join(exact_words(line))


def _is_new(line: str, known: set[str]) -> bool:
    """Whether a line is unlike every known one.

    Fading or sliding text reads as a part of a known line, or a near miss.
    """
    digits = [*filter(str.isdigit, line)]
    alike = (other for other in known if [*filter(str.isdigit, other)] == digits)
    is_misread = any(SequenceMatcher(None, line, other).ratio() > MISREAD for other in alike)
    return len(line) > 1 and not is_misread and not any(line in other for other in known)
