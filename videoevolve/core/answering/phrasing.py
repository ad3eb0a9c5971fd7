"""Pieces of wording that several kinds of answer share."""

from collections.abc import Sequence

from videoevolve.core.answering.intent import Intent
from videoevolve.core.clock import time_range, timestamp

LISTED = 12


def yes_or_no(intent: Intent, is_there: bool) -> tuple[str, float]:
    """The reply to "Is it there?" or to "Is it never there?", and the chance that we told the two apart rightly."""
    asks_absence = intent.absence > 0.5
    return "Yes" if is_there != asks_absence else "No", max(intent.absence, 1 - intent.absence)


def listed_times(times: Sequence[float]) -> str:
    return _listed([timestamp(time) for time in times])


def listed_ranges(ranges: Sequence[tuple[float, float]]) -> str:
    return _listed([time_range(start, end) for start, end in ranges])


def _listed(items: Sequence[str]) -> str:
    shown = ", ".join(items[:LISTED])
    return f"{shown} and later" if len(items) > LISTED else shown
