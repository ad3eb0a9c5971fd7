"""The first step of answering: which part of the video a question points to, in each way that it can be read."""

from videoevolve.core.answering.candidates import sigmoid, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.matching import moments
from videoevolve.core.answering.scenes import find_scene
from videoevolve.core.answering.times import find_time
from videoevolve.core.media import Span
from videoevolve.core.retrieval.evidence import ToolCall

FOLLOWING_SECONDS = 10.0
"""The length of what comes right after, or right before, a moment."""


async def scopes(context: Context) -> list[Scope]:
    """Empty where the question names a time that is past the end and that the video never speaks of."""
    whole, intent = Scope(context.question.text), context.intent
    if not (stated := find_time(whole.text, context.duration)):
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
