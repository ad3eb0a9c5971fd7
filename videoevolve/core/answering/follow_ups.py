"""The readings of a question that goes on from an earlier answer."""

from dataclasses import replace

from videoevolve.core.answering.candidates import LIKELY, trust
from videoevolve.core.answering.contents import QUOTED_SECONDS
from videoevolve.core.answering.context import BRIEF_SECONDS, Context, Scope
from videoevolve.core.answering.history import last_cited, recent_turns
from videoevolve.core.answering.intent import Form, Intent, Medium, Order, TurnLink
from videoevolve.core.answering.ranking import rerank, retrieve
from videoevolve.core.answering.scope import FOLLOWING_SECONDS, scopes, states_a_time
from videoevolve.core.answering.times import find_time
from videoevolve.core.media import Span
from videoevolve.core.terms import exact_words, key_terms

LEANING_ALONE = 0.5
"""The trust in reading a question by itself although it leans on the last turn, if it has some topic of its own."""
OWN_TOPIC_TERMS = 2
SURELY = 0.9
BARE_WORDS = 3


def needs_a_turn_before(intent: Intent, question: str) -> bool:
    """Whether a question means nothing by itself, as "And then?" and "Why?" do. "What is it about?" is no such one."""
    if _wants_a_stretch(intent.link) > SURELY:
        return not find_time(question, 1)
    return intent.link.same > SURELY and len(exact_words(question)) <= BARE_WORDS and intent.form.content < LIKELY


def in_conversation(intent: Intent) -> Intent:
    """What a question asks for, given that there is an earlier turn. "And then?" wants whatever is there next."""
    if _wants_a_stretch(intent.link) > LIKELY:
        medium = intent.medium if intent.medium.said + intent.medium.written > LIKELY else Medium(unstated=1.0)
        return replace(intent, form=Form(content=1.0), medium=medium, order=Order(none=1.0), absence=0.0, subject="")
    return intent


async def conversation_scopes(context: Context) -> list[Scope]:
    """The question's own readings, and those that start from the last answer. The evidence decides among them."""
    text, link = context.question.text, context.intent.link
    if states_a_time(context) or not (moment := await _last_moment(context)):
        own = await scopes(context)
        return own if link.none > LIKELY or any(scope.span for scope in own) else _leaning(context, own)
    if _wants_a_stretch(link) > LIKELY:
        span = _stretch(link, moment)
        is_inside = span.end > 0 and span.start < context.duration
        return [Scope(text, context.widen(span, 0), near=moment)] if is_inside else [Scope(text, trust=0.0)]
    near = Scope(text, None, has_topic=True, near=moment)
    if link.none > SURELY:
        return [*await scopes(context), near]
    readings = [near, *_leaning(context, await scopes(context))]
    if context.has("keyframe") and context.intent.medium.seen > LIKELY / 2:
        # "What colour is it?" is about the picture that was cited.
        middle = (moment.start + moment.end) / 2
        shown = moment if moment.end - moment.start <= BRIEF_SECONDS else Span(middle, middle)
        readings.insert(0, Scope(text, shown, trust(link.same)))
    return readings


def _wants_a_stretch(link: TurnLink) -> float:
    """The chance that a question asks for whatever is beside the last answer."""
    return link.next + link.previous + link.more


def _stretch(link: TurnLink, moment: Span) -> Span:
    if link.more > max(link.next, link.previous):
        start = moment.start - FOLLOWING_SECONDS / 2
        return Span(start, min(moment.end + 2 * FOLLOWING_SECONDS, start + QUOTED_SECONDS))
    if link.previous > link.next:
        return Span(moment.start - FOLLOWING_SECONDS, moment.start - 0.1)
    return Span(moment.end + 0.1, moment.end + FOLLOWING_SECONDS)


def _leaning(context: Context, own: list[Scope]) -> list[Scope]:
    """Without the last turn, "Why?" means nothing, and "Where does he keep the ladder?" less than it seems to."""
    has_topic = len(key_terms(context.question.text)) >= OWN_TOPIC_TERMS
    share = max(LEANING_ALONE * has_topic, context.intent.link.none)
    return [replace(scope, trust=scope.trust * share, has_topic=has_topic) for scope in own]


async def _last_moment(context: Context) -> Span | None:
    """Where the last answer pointed. A caller may send no citations, and the turn's words then find the place."""
    history = recent_turns(context.question.history)
    last = history[-1]
    if not last.citations and len(history) > 1 and (await context.models.interpret(last.question)).link.none > SURELY:
        history = [last]  # it changed the subject, so what was cited before it is no place to go on from
    if any(turn.citations for turn in history):
        cited = last_cited(history, context.state.overview.version.video_id)
        return context.widen(cited, 0) if cited and cited.start <= context.duration else None
    if context.intent.link.none > LIKELY or not any(turn.answer for turn in history):
        return None
    words = " ".join(f"{turn.question} {turn.answer}" for turn in history)
    passages = (await rerank(context, words, await retrieve(context, Scope(words)))).passages
    return Span(passages[0].hit.start, passages[0].hit.end) if passages and passages[0].relevance > -2 else None
