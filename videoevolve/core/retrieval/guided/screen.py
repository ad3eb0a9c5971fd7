"""Questions about what is written on screen. The answer is always text that was read there, never a model's guess."""

import re
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import is_speck, is_written, middle, moments
from videoevolve.core.retrieval.guided.places import FOUND, NEAR, distance, inside, nearest, title_among
from videoevolve.core.retrieval.guided.quoting import distinct, listing
from videoevolve.core.retrieval.guided.revisit import unrecorded_text
from videoevolve.core.retrieval.guided.shapes import QUANTITY, shape_asked
from videoevolve.core.retrieval.guided.summary import survey, typical
from videoevolve.core.retrieval.vocabulary import CARRIERS, overlap, stems, subject_words

LISTED = 6


async def answer_written(case: Case, span: Span | None) -> Verdict:
    wording = case.wording
    wanted = stems(" ".join(subject_words(wording.topic))) - CARRIERS - stems("called")
    scope = case.widen(span, 1.5) if span and span.start == span.end else span or case.everything
    leads = inside(await case.search(wording.topic), span) if wanted else []
    if wanted and scope.end - scope.start > NEAR:
        found = inside(await case.search(wording.topic, "written"), span)
        records, examined = [match.hit for match in found], None
    else:
        records, examined = await survey(case, scope, spare=5)
    texts = [hit for hit in records if is_written(hit) and (span or not is_speck(hit))]
    if span:
        # A clock shows 0:15 for the whole of that second.
        place = Span(span.start + 0.5, span.start + 0.5) if span.start == span.end else span
        texts.sort(key=lambda hit: distance(hit, place))
    # Any clock or counter on screen is a number, so one that the question's words do not point to is a last resort.
    remembered = _pointed(case, texts, wanted)
    if remembered and (shape_asked(case.question.text) != QUANTITY or overlap(wanted, remembered.hits[0].text)):
        return remembered
    titled = idioms.TITLE.search(case.question.text) and not wanted
    if titled and (title := title_among(texts) or (texts[:2] if span else [])):
        return Verdict(listing(title), title)
    if span and span.start == span.end:
        texts = [hit for hit in texts if distance(hit, place) <= (1.5 if distance(texts[0], place) else 0)]

    fresh = await unrecorded_text(case, scope, leads) if wording.topic or not texts else []
    # Amid much other text, new words are a menu opening or a line scrolling in.
    fresh = fresh if len(fresh) <= 3 or not texts else [hit for hit in fresh if overlap(wanted, hit.text)]
    if verdict := _pointed(case, fresh, wanted) or remembered:
        return verdict
    if wanted and not (span or wording.extreme):
        # The question names what carries the text ("on the van"), so the text is wherever that is.
        places = [Span(each.start, each.end) for each in moments(leads)[:1] if each.strength >= FOUND]
        fresh = [hit for hit in fresh if len(fresh) <= 2 or any(distance(hit, each) == 0 for each in places)]
        texts = [hit for each in places for hit in (await case.read(each, "written"))[0] if is_written(hit)]
    if shape_asked(case.question.text) or not (shown := await _chosen(case, texts, fresh)):
        missing = "No such text was found on screen." if wording.topic else "No text was found on screen there."
        return Verdict(missing, nearest(leads) or texts[:3], abstained=True, examined=examined)
    return Verdict(listing(shown), shown, examined=None if span else examined)


def _pointed(case: Case, texts: Sequence[Hit], wanted: set[str]) -> Verdict | None:
    """The text that has the shape asked for (an address, a year), or the question's own words."""
    asked = stems(case.question.text)
    ranked = sorted(distinct(texts), key=lambda hit: (-overlap(wanted, hit.text), -overlap(asked, hit.text)))
    if shape := shape_asked(case.question.text):
        fits = [hit for hit in ranked if re.search(shape, hit.text, re.IGNORECASE)]
        best = [hit for hit in fits if overlap(wanted, hit.text) == overlap(wanted, fits[0].text)][:3]
        lines = [replace(hit, text=" ".join(re.findall(rf"^.*(?:{shape}).*$", hit.text, re.I | re.M))) for hit in best]
        return Verdict(listing(lines), best) if best else None
    if ranked and overlap(wanted, ranked[0].text) >= 0.5:
        best = ranked[:1]
        if len(stems(best[0].text) - asked) < 2 and not re.search(r"\d", best[0].text):  # a heading, over the answer
            best += [hit for hit in ranked[1:] if best[0].start <= middle(hit) < best[0].end][: LISTED - 1]
        return Verdict(listing(best, wanted), best)
    return None


async def _chosen(case: Case, texts: Sequence[Hit], fresh: Sequence[Hit]) -> list[Hit]:
    every = distinct([*texts, *fresh])
    if case.wording.extreme:
        return sorted(every, key=lambda hit: hit.start, reverse=case.wording.extreme == "last")[:1]
    if len(every) <= LISTED:
        return every
    in_order = sorted(texts, key=lambda hit: hit.start)
    return [*await typical(case, in_order, LISTED - len(fresh[:2])), *fresh[:2]]
