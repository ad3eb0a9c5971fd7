"""Open questions: a short answer from what is said or written, or from a picture, and only where one bears on it."""

from collections.abc import Sequence

from videoevolve.core.clock import timestamp
from videoevolve.core.generation import Part
from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import Match, is_seen
from videoevolve.core.retrieval.guided.places import FOUND, NEAR, inside, nearest
from videoevolve.core.retrieval.guided.quoting import listing
from videoevolve.core.retrieval.guided.reading import answer_from_words
from videoevolve.core.retrieval.guided.revisit import unrecorded_text
from videoevolve.core.retrieval.vocabulary import overlap, stems


async def answer_fact(case: Case, span: Span | None) -> Verdict:
    wording = case.wording
    near = span and case.widen(span, 2.0)
    matches = inside(await case.search(wording.topic, wording.channel), near)
    worded = [match.hit for match in matches if not is_seen(match.hit)]
    verdict = await _from_picture(case, span, matches) if wording.pictured else None
    verdict = verdict or await answer_from_words(case, worded)
    if not verdict and wording.channel == "any":
        verdict = await _from_picture(case, span, matches)
    if not verdict and wording.channel == "any" and not wording.pictured:
        fresh = await unrecorded_text(case, near or case.everything, matches)
        if named := [hit for hit in fresh if overlap(stems(wording.topic), hit.text) >= 0.5][:1]:
            verdict = Verdict(listing(named), named)
    return verdict or Verdict("Nothing that was found in the video answers this.", nearest(matches), abstained=True)


async def _from_picture(case: Case, span: Span | None, matches: Sequence[Match]) -> Verdict | None:
    """Shown any picture, a small model answers anything. So the thing asked about must be found first."""
    wording, question = case.wording, case.question.text
    if idioms.UNSEEABLE.search(question) or not await case.judges.sees():
        return None
    if span and span.end - span.start <= NEAR:
        pictures = await case.stored(case.widen(span, 1.0), 1)
        picture = pictures[0] if pictures else None
    else:
        seen = next((match for match in matches if is_seen(match.hit) and match.strength >= FOUND), None)
        picture = await case.picture_of(seen.hit) if seen else None
    if not picture or not (said := await case.judges.say(Part(jpeg=picture[1].jpeg), f"{question} Answer briefly.")):
        return None
    if wording.form == "count":
        return Verdict(f"In the picture at {timestamp(picture[0].start)}: {said}", [picture[0]])
    return Verdict(said, [picture[0]])
