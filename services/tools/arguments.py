"""Checks on a tool's arguments. Each error's message tells a policy how to put its call right."""

import math
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.media import Span
from videoevolve.core.retrieval.evidence import MAX_QUERY_CHARS, NodeType, ToolCall


def query(text: str | None) -> str:
    if not text or not text.strip():
        raise InputError("the query is empty")
    if len(text) > MAX_QUERY_CHARS:
        raise TooLarge(f"the query is longer than {MAX_QUERY_CHARS} characters")
    return text.strip()


def number(name: str, value: int | None, default: int, most: int) -> int:
    """The value if it lies from 1 to `most`, or the default if there is none."""
    if value is not None and not 1 <= value <= most:
        raise InputError(f"{name} must be from 1 to {most}")
    return default if value is None else value


def ids(name: str, given: Sequence[str], most: int) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(given))
    if not 1 <= len(distinct) <= most:
        raise InputError(f"{name} takes 1 to {most} ids")
    return distinct


def types(given: Sequence[NodeType], allowed: tuple[NodeType, ...]) -> tuple[NodeType, ...]:
    """The kinds of record that were asked for. Asking for none means all that are allowed."""
    if not set(given) <= set(allowed):
        raise InputError(f"node_types must be among {', '.join(allowed)}")
    return tuple(dict.fromkeys(given)) or allowed


def span(call: ToolCall, duration: float, may_be_instant: bool) -> Span:
    """The call's time range. An end past the video's end is cut back to it."""
    start, end = call.start_sec, call.end_sec
    if start is None or end is None or not (math.isfinite(start) and math.isfinite(end)):
        raise InputError("give both start_sec and end_sec, in seconds")
    if end < start or (end == start and not may_be_instant):
        raise InputError(f"start_sec must be {'at most' if may_be_instant else 'less than'} end_sec")
    if not 0 <= start <= duration:
        raise InputError(f"start_sec must be from 0 to {duration:g}, the end of the video")
    return Span(start, min(end, duration))


def optional_span(call: ToolCall, duration: float) -> Span:
    """Like `span`, but a time that is left out means the video's start or end."""
    end = duration if call.end_sec is None else call.end_sec
    return span(replace(call, start_sec=call.start_sec or 0.0, end_sec=end), duration, may_be_instant=True)
