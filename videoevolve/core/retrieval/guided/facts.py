"""Open questions: a short answer from what is said or written, or from a picture, and only where one bears on it."""

import re

from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.looking import answer_from_picture
from videoevolve.core.retrieval.guided.matching import is_said, is_seen, is_written
from videoevolve.core.retrieval.guided.places import inside, nearest
from videoevolve.core.retrieval.guided.quoting import listing
from videoevolve.core.retrieval.guided.reading import answer_from_words
from videoevolve.core.retrieval.guided.revisit import unrecorded_text
from videoevolve.core.retrieval.guided.shapes import kind_asked, shape_asked
from videoevolve.core.retrieval.vocabulary import overlap, stems, words


async def answer_fact(case: Case, span: Span | None) -> Verdict:
    wording = case.wording
    near = span and case.widen(span, 2.0)
    matches = inside(await case.search(_query(case), pictures=False), near) if wording.topic else []
    worded = [match.hit for match in matches if not is_seen(match.hit)]
    if wording.pictured:
        verdict = await answer_from_words(case, [*filter(is_written, worded)], literal=True)
        verdict = verdict or await answer_from_picture(case, span)
        verdict = verdict or await answer_from_words(case, worded, literal=True)
    elif wording.channel == "said":
        verdict = await answer_from_words(case, [*filter(is_said, worded)])
        verdict = verdict or await answer_from_words(case, [*filter(is_written, worded)])
    else:
        verdict = await answer_from_words(case, worded) or await answer_from_picture(case, span)
    if not verdict and wording.channel == "any" and idioms.LABELLED.search(case.question.text):
        wanted = stems(wording.topic)
        fresh = await unrecorded_text(case, near or case.everything, matches)
        named = [hit for hit in fresh if overlap(wanted, hit.text) >= 0.5]
        if shown := [hit for hit in named if re.search(shape_asked(case.question.text), hit.text, re.I)][:1]:
            verdict = Verdict(listing(shown), shown)
    return verdict or Verdict("Nothing that was found in the video answers this.", nearest(matches), abstained=True)


def _query(case: Case) -> str:
    """The topic; but a kind alone is not in the passage that names one of that kind, so the rest must find it."""
    question, topic = case.question.text, case.wording.topic
    return question if words(topic) == kind_asked(question) else topic
