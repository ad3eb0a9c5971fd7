"""Sets of times, each a sorted list of spans that do not overlap."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Protocol

from videoevolve.core.media import Span


class Timed(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


def union(items: Iterable[Timed], margin: float = 0.0) -> list[Span]:
    """The times within `margin` seconds of any item."""
    joined: list[Span] = []
    for start, end in sorted((item.start - margin, item.end + margin) for item in items):
        if joined and start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(end, joined[-1].end))
        elif end > start:
            joined.append(Span(start, end))
    return joined


def within(spans: Sequence[Span], limits: Timed) -> list[Span]:
    """The parts of the spans that lie inside one range."""
    parts = []
    for index in range(bisect_right(spans, limits.start, key=lambda span: span.end), len(spans)):
        if spans[index].start >= limits.end:
            break
        parts.append(Span(max(spans[index].start, limits.start), min(spans[index].end, limits.end)))
    return parts


def subtract(spans: Sequence[Span], removed: Sequence[Span]) -> list[Span]:
    """The parts of the spans that lie outside all the `removed` ones."""
    left = []
    for span in spans:
        start = span.start
        for hole in within(removed, span):
            left.append(Span(start, hole.start))
            start = hole.end
        left.append(Span(start, span.end))
    return [span for span in left if span.end > span.start]


def total_seconds(spans: Iterable[Timed]) -> float:
    return sum(span.end - span.start for span in spans)


def runs(spans: Sequence[Span], pause: float) -> list[list[Span]]:
    """The spans in groups, with a new group after each pause longer than `pause` seconds."""
    groups: list[list[Span]] = []
    for span in spans:
        if not groups or span.start - groups[-1][-1].end > pause:
            groups.append([])
        groups[-1].append(span)
    return groups
