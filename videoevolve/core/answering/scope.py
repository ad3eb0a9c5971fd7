"""The first step of answering: which part of the video a question points to, in each way that it can be read."""

import time
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.answering.candidates import LIKELY, sigmoid, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.intent import Intent, StatedTime
from videoevolve.core.answering.matching import moments
from videoevolve.core.answering.scenes import find_scene
from videoevolve.core.answering.times import find_time
from videoevolve.core.answering.wall_clock import find_wall_time
from videoevolve.core.clock import timestamp
from videoevolve.core.live.types import time_zone, wall_time
from videoevolve.core.live.versions import LiveVersionId
from videoevolve.core.media import Span
from videoevolve.core.memory.versions import LiveSpan
from videoevolve.core.ports import Services, Store
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import Overview, ToolCall
from videoevolve.core.spans import subtract, union, within

CONTEXT_SECONDS = 15.0
"""How much footage on each side of a stated time is looked at with it."""
FOLLOWING_SECONDS = 10.0
"""The length of what comes right after, or right before, a moment."""


async def scopes(context: Context) -> list[Scope]:
    """Empty where the question names a time that is past the end and that the video never speaks of."""
    whole, intent = Scope(context.question.text), context.intent
    footage = _footage(context)
    if footage and (stated := stated_wall_time(context.question, footage)):
        return await _by_wall_clock(context, footage, stated)
    if not (stated := _players_time(context)):
        return [whole, *await _beside_subject(context, whole)]
    is_inside = stated.span.start <= context.duration
    # "The 10:30 train" need be no place in the video if the video has those words. A clock on screen proves nothing.
    scan = ToolCall("find_text", query=stated.spelling, node_types=("transcript",) if is_inside else ())
    is_spoken = bool(stated.spelling) and (await context.call(scan)).total > 0
    literal = is_spoken * (trust(1 - intent.form.content) if is_inside else 1.0)
    found = []
    if is_inside:
        span = Span(stated.span.start, min(stated.span.end, context.duration))
        if stated.is_open and intent.form.content > 0.5:  # "What happens after 2:00?" means right after
            after = Span(span.start, min(span.start + FOLLOWING_SECONDS, span.end))
            span = after if span.start else Span(max(span.end - FOLLOWING_SECONDS, 0.0), span.end)
        found.append(Scope(stated.rest, span, 1 - literal / 2))
    if literal or ":" not in stated.spelling:  # "in the first half" may be of a match
        found.append(
            Scope(
                whole.text, None, literal or trust(intent.medium.unstated) * (1 - intent.form.content), has_topic=True
            )
        )
    return found


def states_a_time(context: Context) -> bool:
    footage = _footage(context)
    return bool(_players_time(context) or (footage and stated_wall_time(context.question, footage)))


def no_such_time(context: Context) -> str:
    """What to say where `scopes` finds nothing."""
    if not (footage := _footage(context)):
        return f"The video ends at {timestamp(context.duration)}, before that time."
    stated = stated_wall_time(context.question, footage)
    if stated and touches(stated.span, footage):
        return "There is no footage of that time, which lies in a gap."
    first, last = (
        wall_time(footage.origin, each, context.question.utc_offset) for each in (footage.start, footage.end)
    )
    return f"There is no footage of that time. What is kept runs from {first} to {last}."


async def missing_footage(services: Services, state: EpisodeState) -> str:
    """What to say in place of running the agent, if a live source has no footage of the time asked about."""
    footage = state.overview.version.live
    stated = stated_wall_time(state.question, footage) if footage else None
    if not (footage and stated) or _recorded(state.overview, footage, stated.span):
        return ""
    intent = await services.embedding.interpret(state.question.text)
    context = Context(services, state, intent, model_sees=False, model_is_served=False)
    return "" if await _by_wall_clock(context, footage, stated) else no_such_time(context)


async def narrowed_version(store: Store, version_id: str, question: Question) -> str:
    """For a question that names a time of a live source, a version that holds little more than that time.

    A search then ranks only that footage, and costs the same however much is kept.
    """
    if (name := LiveVersionId.parse(version_id)) and (footage := (await store.get_version(version_id)).live):
        stated = stated_wall_time(question, footage)
        if stated and touches(stated.span, footage):
            return version_around(name, stated.span)
    return version_id


def version_around(name: LiveVersionId, span: Span) -> str:
    return str(name.between(span.start - CONTEXT_SECONDS, span.end + CONTEXT_SECONDS))


def stated_wall_time(question: Question, footage: LiveSpan) -> StatedTime | None:
    return find_wall_time(question.text, footage, time.time(), time_zone(question.utc_offset))


def may_be_spoken_of(intent: Intent) -> bool:
    """Whether a wall-clock time may be a part of the topic. It is not where the question asks what was seen then."""
    return intent.medium.seen < LIKELY


def touches(span: Span, footage: LiveSpan) -> bool:
    return span.start <= footage.end and span.end >= footage.start


def _footage(context: Context) -> LiveSpan | None:
    """A memory that was exported from a live source keeps its wall clock too."""
    root, version = context.state.overview.root, context.state.overview.version
    return version.live or (None if root.origin is None else LiveSpan(root.origin, root.start, root.duration, False))


def _players_time(context: Context) -> StatedTime | None:
    """Where old footage has been dropped, "the start" and "the first half" are those of what is left."""
    start = context.state.overview.root.start
    stated = find_time(context.question.text, context.duration - start)
    if stated and not stated.spelling:
        return replace(stated, span=Span(stated.span.start + start, stated.span.end + start))
    return find_time(context.question.text, context.duration) if stated and start else stated


def _recorded(overview: Overview, footage: LiveSpan, span: Span) -> Sequence[Span]:
    """The parts of a span of which there is footage."""
    return within(subtract([Span(footage.start, footage.end)], union(overview.gaps)), span)


async def _by_wall_clock(context: Context, footage: LiveSpan, stated: StatedTime) -> list[Scope]:
    """A time without footage has no answer, unless the source speaks of it, as in "the vote on Monday"."""
    if held := _recorded(context.state.overview, footage, stated.span):
        return [Scope(stated.rest, Span(held[0].start, held[-1].end))]
    if not may_be_spoken_of(context.intent):
        return []
    scan = ToolCall("find_text", query=stated.spelling, node_types=("transcript",))
    return [Scope(context.question.text, has_topic=True)] if (await context.call(scan)).total else []


async def _beside_subject(context: Context, whole: Scope) -> list[Scope]:
    """What follows or precedes the moment that a question describes. With options, `scenes` weighs that itself."""
    order = context.intent.order
    if context.question.options or not context.subject or order.after + order.before < 0.3:
        return []
    if not (found := moments(await find_scene(context, whole, context.subject))):
        return []
    anchor = found[0]
    span = Span(anchor.end, anchor.end + FOLLOWING_SECONDS)
    if order.before > order.after:
        span = Span(anchor.start - FOLLOWING_SECONDS, anchor.start)
    if span.end <= 0 or span.start >= context.duration:
        return []
    return [Scope(whole.text, context.widen(span, 0), trust(max(order.after, order.before)) * sigmoid(anchor.strength))]
