"""Open questions: a short answer from what is said or written, or from a picture, and only where one bears on it."""

from collections.abc import Sequence

from videoevolve.core.generation import Part
from videoevolve.core.media import Span
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import Match, is_seen
from videoevolve.core.retrieval.guided.places import FOUND, inside, nearest
from videoevolve.core.retrieval.guided.quoting import excerpt, quote


async def answer_fact(case: Case, span: Span | None) -> Verdict:
    wording = case.wording
    matches = inside(await case.search(wording.topic, wording.channel), span)
    for attempt in (_from_picture, _from_words) if wording.pictured else (_from_words, _from_picture):
        if verdict := await attempt(case, span, matches):
            return verdict
    return Verdict("The video does not seem to answer this.", nearest(matches), abstained=True)


async def _from_words(case: Case, span: Span | None, matches: Sequence[Match]) -> Verdict | None:
    worded = [match.hit for match in matches if not is_seen(match.hit) and match.strength >= FOUND]
    if not worded:
        return None
    text, hits = excerpt(worded[:3])
    said = await case.judges.say(text, f"Question: {case.question.text}\nAnswer briefly.")
    return Verdict(f"{said} {quote(worded[0])}", worded[:1])


async def _from_picture(case: Case, span: Span | None, matches: Sequence[Match]) -> Verdict | None:
    seen = next((match for match in matches if is_seen(match.hit) and match.strength >= FOUND), None)
    if seen and (picture := await case.picture_of(seen.hit)):
        said = await case.judges.say(Part(jpeg=picture[1].jpeg), f"{case.question.text} Answer briefly.")
        return Verdict(said, [picture[0]])
    return None
