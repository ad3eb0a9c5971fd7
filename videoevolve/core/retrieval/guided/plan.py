"""Which plan a question gets."""

from videoevolve.core.clock import timestamp
from videoevolve.core.ports import Services
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.actions import Final
from videoevolve.core.retrieval.answers import Episode
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.choice import choose
from videoevolve.core.retrieval.guided.facts import answer_fact
from videoevolve.core.retrieval.guided.judges import Judges
from videoevolve.core.retrieval.guided.matching import is_said
from videoevolve.core.retrieval.guided.occurrences import answer_times, answer_when, answer_whether
from videoevolve.core.retrieval.guided.places import NEAR, anchored_span, inside, named_span, nearest
from videoevolve.core.retrieval.guided.quoting import quote
from videoevolve.core.retrieval.guided.reading import answer_from_words
from videoevolve.core.retrieval.guided.screen import answer_written
from videoevolve.core.retrieval.guided.shapes import kind_asked
from videoevolve.core.retrieval.guided.summary import summarise
from videoevolve.core.retrieval.inquiry import Inquiry
from videoevolve.core.retrieval.vocabulary import overlap, stems, words
from videoevolve.core.rewards import LETTERS

MOST_CITED = 16


async def run_guided(services: Services, inquiry: Inquiry) -> Episode:
    verdict = await _verdict(Case(inquiry, Judges(services.embedding, services.policy, inquiry)))
    names = dict.fromkeys(name for hit in verdict.hits if (name := inquiry.ledger.name_of(hit.id)))
    option = None if verdict.option is None else LETTERS[verdict.option]
    return inquiry.close(Final(verdict.text, option, tuple(names)[:MOST_CITED], verdict.abstained), verdict.examined)


async def _verdict(case: Case) -> Verdict:
    wording, span = case.wording, named_span(case)
    # With a topic, a time past the end may be words of the video's: "the 10:30 train".
    if wording.span and not span and not wording.topic:
        return Verdict(f"The video ends at {timestamp(case.duration)}, before that time.", abstained=True)
    if case.question.options:
        return await choose(case)
    if idioms.LENGTH.match(case.question.text):
        return Verdict(f"It lasts {timestamp(case.duration)}.")
    if wording.anchor:
        span, matches = await anchored_span(case)
        if not span and not (wording.topic and wording.relation == "during"):
            return Verdict(f"No moment was found that fits “{wording.anchor}”.", nearest(matches), abstained=True)
        # "What happens when water boils?" is answered by the sentence that says so.
        wanted = stems(wording.anchor)
        told = [match.hit for match in matches if is_said(match.hit) and overlap(wanted, match.hit.text) == 1]
        if told and wording.relation == "during" and not (wording.topic or wording.pictured):
            return Verdict(quote(told[0]), told[:1])
        if wording.relation == "during" and wording.topic and (verdict := await answer_from_words(case, told, True)):
            return verdict
        if span and wording.relation == "during" and wording.topic and not wording.pictured and is_said(matches[0].hit):
            span = None  # the clause is one of the speaker's, and places nothing in time
    particular = wording.topic or wording.channel == "written" or idioms.ATTRIBUTE.search(case.question.text)
    if wording.form == "summary" or not particular:
        return await summarise(case, span)
    if wording.form == "when":
        return await answer_when(case, span)
    if wording.form == "times":
        return await answer_times(case, span)
    if wording.form == "yes_no":
        return await answer_whether(case, span)
    if wording.channel != "written":
        verdict = await answer_fact(case, span)
        brief = span and span.end - span.start <= NEAR and wording.channel == "said"
        # "Which numbers does he say at 1:30?" is answered by what he says then.
        if verdict.abstained and brief and words(wording.topic) == kind_asked(case.question.text):
            return await summarise(case, span)
        return verdict
    verdict = await answer_written(case, span)
    if verdict.abstained and wording.topic:  # "the title of her book" may be spoken
        spoken = [match.hit for match in inside(await case.search(wording.topic, "said"), span)]
        return await answer_from_words(case, spoken, literal=True) or verdict
    return verdict
