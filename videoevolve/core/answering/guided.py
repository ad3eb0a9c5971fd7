"""The guided policy: every method that the question may call for proposes answers, and the surest one is given."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from videoevolve.core.answering import contents, objects, scenes, text_qa, visual_qa
from videoevolve.core.answering.calibration import Calibration
from videoevolve.core.answering.candidates import Candidate, best_place, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.decide import decide
from videoevolve.core.answering.exact_words import answer_by_scan
from videoevolve.core.answering.model_reader import answer_by_model
from videoevolve.core.answering.options import AnsweringOptions
from videoevolve.core.answering.revisit import answer_from_new_frames
from videoevolve.core.answering.scope import scopes
from videoevolve.core.answering.text_options import option_from_text
from videoevolve.core.answering.tracks import answer_from_tracks
from videoevolve.core.clock import timestamp
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.actions import Final
from videoevolve.core.retrieval.answers import Check, Episode
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.inquiry import Inquiry
from videoevolve.core.retrieval.ledger import citation_of
from videoevolve.core.rewards import LETTERS
from videoevolve.core.terms import exact_words

Method = Callable[[Context, Scope], Awaitable[list[Candidate]]]

LEAST_TRUST = 0.3
"""A method that is trusted less than this is not run."""
SURE = 0.85
"""Once an answer is this sure, no further method is run."""
SAME_ANSWER = 0.8
"""The cosine from which a short answer and an option are taken to mean the same."""
NEAREST = 3


@dataclass(frozen=True, slots=True)
class Attempt:
    """A method, and how far the question calls for it."""

    method: Method
    trust: float
    last_resort: bool = False
    """Whether it is so slow that it runs only while there is no answer to give."""


async def run_guided(services: Services, inquiry: Inquiry, options: AnsweringOptions) -> Episode:
    sees = (await services.policy.describe("retrieval")).sees_images
    context = Context(services, inquiry, await services.embedding.interpret(inquiry.question.text), sees)
    calibration = await Calibration.of(services, inquiry, options)
    if not (readings := await scopes(context)):
        return inquiry.close(
            Final(f"The video ends at {timestamp(context.duration)}, before that time.", abstained=True)
        )

    planned = [(attempt, scope) for scope in readings for attempt in _attempts(context, scope, options)]
    planned.sort(key=lambda pair: (pair[0].last_resort, -round(pair[0].trust * pair[1].trust, 1)))
    best, confidence = None, 0.0
    for attempt, scope in planned:
        most = attempt.trust * scope.trust
        if most < max(LEAST_TRUST, confidence) or confidence >= (0.5 if attempt.last_resort else SURE):
            continue
        for proposed in await attempt.method(context, scope):
            candidate = replace(proposed, trust=proposed.trust * most)
            chance = calibration.confidence(_check_of(candidate))
            if chance > confidence and (fitted := await _as_option(context, candidate)):
                best, confidence = fitted, chance
    if best is None:
        nearest = [name for name, hit in zip(inquiry.ledger.ids, inquiry.ledger.hits, strict=True) if hit.text]
        return inquiry.close(Final(citations=tuple(nearest[:NEAREST]), abstained=True))
    return decide(_episode(inquiry, best), _check_of(best), calibration, options)


def _attempts(context: Context, scope: Scope, options: AnsweringOptions) -> list[Attempt]:
    """Among methods that are trusted alike, the earlier runs first."""
    intent, form, medium, order = context.intent, context.intent.form, context.intent.medium, context.intent.order
    has_pictures = context.inquiry.overview.can_revisit or context.has("keyframe")
    # Words may tell what a picture would show, and a picture may show what a question does not place in one.
    words = 1 - 0.45 * medium.seen if has_pictures else 1.0
    pictures = trust(medium.seen + medium.unstated * (0.5 if scope.span else 0.35)) if has_pictures else 0.0
    # "Is there a phone app?" does not ask whether those words are said.
    about_wording = trust(
        medium.said + medium.written + medium.unstated * (1 - form.yes_no) * (1.0 if context.quoted else 0.5)
    )
    wants_fact = form.fact + form.explanation + form.things + (form.when + form.times + form.length) * medium.unstated
    by_model = options.reader == "model"
    attempts = [
        Attempt(answer_by_scan, about_wording),
        Attempt(text_qa.speaker_from_text, trust(form.speaker)),
        Attempt(answer_by_model if by_model else text_qa.yes_or_no_from_text, trust(form.yes_no) * words),
        Attempt(objects.presence, trust(form.yes_no) * pictures),
        Attempt(answer_from_tracks, trust(form.when + form.times + form.things * (scope.span is None)) * pictures),
        Attempt(objects.count_in_picture, trust(form.things) * pictures),
        Attempt(answer_from_new_frames, trust(form.fact + form.content) * trust(medium.written), last_resort=True),
    ]
    if form.yes_no + form.when + form.times < LEAST_TRUST / 2:
        del attempts[0]
    if context.question.options:
        about_scenes = form.content + (1 - order.none) + intent.absence + medium.seen / 2
        in_order = trust(order.none + 0.2 * (not has_pictures)) * (1 - has_pictures * intent.absence / 2)
        is_brief = scope.span is not None and scope.span.end - scope.span.start <= 3 * visual_qa.BRIEF_SECONDS
        return [
            Attempt(
                visual_qa.scene_at_time, is_brief * trust(form.content + 0.1) * trust(medium.seen + medium.unstated)
            ),
            Attempt(scenes.option_from_scenes, (not is_brief) * trust(about_scenes)),
            *attempts,
            Attempt(answer_by_model if by_model else option_from_text, words * in_order),
            Attempt(visual_qa.option_from_picture, trust(form.fact + form.explanation) * pictures * in_order),
        ]
    # Without a time of its own, "What happens after X?" is not a request for a summary of everything.
    wants_content = trust(form.content) * (1.0 if scope.span else order.none * (not context.quoted))
    is_brief = scope.span is not None and scope.span.end - scope.span.start <= contents.QUOTED_SECONDS
    return [
        *attempts,
        Attempt(
            answer_by_model if by_model else text_qa.answer_from_text,
            trust(wants_fact + form.speaker / 3 + form.content * (scope.span is None)) * words,
        ),
        Attempt(contents.length, trust(form.length)),
        Attempt(contents.quote_time, wants_content),
        Attempt(contents.summarise, wants_content * (form.content > 0.5)),
        Attempt(text_qa.time_from_text, trust(form.when) * words * (1 - intent.absence)),
        Attempt(scenes.time_of_scene, trust(form.when + form.times) * pictures),
        Attempt(
            visual_qa.answer_from_picture, trust(form.fact + form.explanation / 2 + form.content * is_brief) * pictures
        ),
    ]


async def _as_option(context: Context, candidate: Candidate) -> Candidate | None:
    """Where the question has options, a candidate counts only if its short answer is one of them."""
    options = context.question.options
    if not options or candidate.option is not None:
        return candidate
    if not (words := exact_words(candidate.short)):
        return None
    opening = [at for at, option in enumerate(options) if exact_words(option)[: len(words)] == words]
    if len(opening) == 1:
        return replace(candidate, text="", option=opening[0])
    likeness = (await context.similarities([candidate.short], options))[0].tolist()
    closest = best_place(likeness)
    # Numbers have similar vectors, so one written in digits must be the very same.
    is_same = likeness[closest] >= SAME_ANSWER and not any(map(str.isdigit, options[closest]))
    return replace(candidate, text="", option=closest) if is_same else None


def _check_of(candidate: Candidate) -> Check:
    return Check(
        candidate.method, {name: round(value, 3) for name, value in candidate.scores.items()}, round(candidate.trust, 3)
    )


def _episode(inquiry: Inquiry, candidate: Candidate) -> Episode:
    option = None if candidate.option is None else LETTERS[candidate.option]
    episode = inquiry.close(Final(candidate.text, option), candidate.examined)
    cited: Sequence[Hit] = list(dict.fromkeys(candidate.evidence))
    citations = tuple(citation_of(name, hit) for hit in cited if (name := inquiry.ledger.name_of(hit.id)))
    return replace(episode, answer=replace(episode.answer, citations=citations))
