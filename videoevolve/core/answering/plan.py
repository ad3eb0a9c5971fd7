"""Which methods the guided policy tries on a question, and how far it trusts each of them.

A method is trusted as far as the question wants its kind of answer, times how far the answer may lie in its medium.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from videoevolve.core.answering import contents, objects, scenes, text_qa, visual_qa
from videoevolve.core.answering.candidates import Candidate, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.exact_words import answer_by_scan
from videoevolve.core.answering.follow_up_qa import answer_follow_up
from videoevolve.core.answering.model_reader import answer_by_model
from videoevolve.core.answering.revisit import answer_from_new_frames
from videoevolve.core.answering.text_options import option_from_text
from videoevolve.core.answering.tracks import answer_from_tracks

Method = Callable[[Context, Scope], Awaitable[list[Candidate]]]
NEARBY_METHODS = (text_qa.yes_or_no_from_text, text_qa.speaker_from_text)
"""The other methods that keep to the words around a follow-up's last answer."""


@dataclass(frozen=True, slots=True)
class Attempt:
    method: Method
    trust: float
    last_resort: bool = False
    """Whether it is so slow that it runs only while there is no answer to give."""


def attempts(context: Context, scope: Scope) -> list[Attempt]:
    """Among methods that are trusted alike, the earlier runs first."""
    form, medium = context.intent.form, context.intent.medium
    words, pictures = _trust_in_words(context), _trust_in_pictures(context, scope)
    is_about_moments = form.when + form.times
    # Where nothing is said, a fact that the question does not place can only be written.
    in_writing = medium.written + medium.unstated * (not context.has("transcript"))
    # These give short answers, which can also be matched to options.
    shared = [
        Attempt(answer_by_scan, trust(form.yes_no + is_about_moments) * _trust_in_wording(context)),
        Attempt(text_qa.speaker_from_text, trust(form.speaker)),
        Attempt(
            answer_by_model if context.model_is_served else text_qa.yes_or_no_from_text, trust(form.yes_no) * words
        ),
        Attempt(objects.presence, trust(form.yes_no) * pictures),
        Attempt(answer_from_tracks, trust(is_about_moments + form.things) * pictures * _stands_alone(context)),
        Attempt(objects.count_in_picture, trust(form.things) * pictures),
        Attempt(answer_from_new_frames, trust(form.fact + form.content) * trust(in_writing), last_resort=True),
    ]
    if context.question.options:
        return [*_for_options(context, scope), *shared]
    if scope.near and not scope.span:
        return [*_for_follow_ups(context), *(each for each in shared if each.method in NEARBY_METHODS)]
    return [*shared, *_for_open_questions(context, scope)]


def _for_follow_ups(context: Context) -> list[Attempt]:
    """A few words say little of the kind of answer that is wanted, so the reader is asked whatever they seem to be."""
    if context.model_is_served:
        return [Attempt(answer_by_model, _trust_in_words(context))]
    return [Attempt(answer_follow_up, _trust_in_words(context) * (1 - context.intent.form.yes_no / 2))]


def _for_options(context: Context, scope: Scope) -> list[Attempt]:
    intent, form, medium = context.intent, context.intent.form, context.intent.medium
    is_brief = scope.lasts_at_most(contents.QUOTED_SECONDS)
    about_scenes = form.content + (1 - intent.order.none) + intent.absence + medium.seen / 2
    # Options that describe scenes may be meant as such whatever the wording, above all where nothing is said.
    at_least = 0.0
    if context.has("keyframe") and scenes.describes_scenes(context.question.options):
        at_least = 0.4 if context.has("transcript") else 0.85
    # A reader sees a few passages or one picture, which tell neither the order of the scenes nor what is missing.
    is_local = (
        trust(intent.order.none) * (1 - intent.absence / 2) if _has_pictures(context) else 0.5 + intent.order.none / 2
    )
    return [
        Attempt(
            visual_qa.scene_at_time,
            is_brief * max(trust(form.content) * trust(medium.seen + medium.unstated), at_least),
        ),
        Attempt(scenes.option_from_scenes, (not is_brief) * max(trust(about_scenes), at_least)),
        Attempt(
            answer_by_model if context.model_is_served else option_from_text,
            is_local * _trust_in_words(context) * (1 - form.yes_no / 2),
        ),
        Attempt(
            visual_qa.option_from_picture,
            is_local * trust(form.fact + form.explanation) * _trust_in_pictures(context, scope),
        ),
    ]


def _for_open_questions(context: Context, scope: Scope) -> list[Attempt]:
    intent, form = context.intent, context.intent.form
    words, pictures = 1.0 if scope.has_topic else _trust_in_words(context), _trust_in_pictures(context, scope)
    # "When?", "how often?" and "how long?" ask for a stated fact unless they speak of what is said or shown.
    wants_fact = (
        form.fact + form.explanation + form.things + (form.when + form.times + form.length) * intent.medium.unstated
    )
    wants_fact += form.when * intent.medium.seen  # "When does the shop close?" may be told as well as shown
    wants_content = trust(form.content)
    if scope.span is None:
        # A question that seems to have no topic may still be answered in so many words, so the reader tries first.
        wants_fact += form.content
        wants_content *= (
            intent.order.none
            * (form.content > 0.5)
            * (1 - intent.medium.written)
            * (not (context.quoted or scope.has_topic))
        )
    wants_look = form.fact + form.explanation / 2 + form.content * scope.lasts_at_most(contents.QUOTED_SECONDS)
    return [
        Attempt(answer_by_model if context.model_is_served else text_qa.answer_from_text, trust(wants_fact) * words),
        Attempt(contents.length, trust(form.length)),
        Attempt(contents.quote_time, wants_content),
        Attempt(contents.summarise, wants_content),
        Attempt(text_qa.time_from_text, trust(form.when) * (1 - intent.medium.seen / 2) * (1 - intent.absence)),
        Attempt(scenes.time_of_scene, trust(form.when + form.times) * pictures * _stands_alone(context)),
        Attempt(visual_qa.answer_from_picture, trust(wants_look) * pictures),
    ]


def _stands_alone(context: Context) -> float:
    """How far the question asks about its subject itself, and not about what comes after or before it."""
    return trust(1 - context.intent.order.after - context.intent.order.before)


def _has_pictures(context: Context) -> bool:
    return context.state.overview.can_revisit or context.has("keyframe")


def _trust_in_words(context: Context) -> float:
    """Words may tell what a picture would show, so they keep over half their trust even in a question about looks."""
    intent = context.intent
    return 1 - 0.45 * intent.medium.seen * (1 - intent.form.when) if _has_pictures(context) else 1.0


def _trust_in_pictures(context: Context, scope: Scope) -> float:
    """A question that does not say where to look may be about a picture, the more so if it names a time."""
    medium = context.intent.medium
    return trust(medium.seen + medium.unstated * (0.5 if scope.span else 0.35)) * _has_pictures(context)


def _trust_in_wording(context: Context) -> float:
    """How far the question is about the words themselves. "Is there a phone app?" does not ask if that is said."""
    medium = context.intent.medium
    return trust(medium.said + medium.written + (medium.unstated + medium.seen / 2) * bool(context.quoted))
