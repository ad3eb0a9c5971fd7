"""The time left for the calls that a piece of work makes, passed from each service to the next."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True)
class _Deadline:
    at: float | None


_current: ContextVar[_Deadline | None] = ContextVar("deadline", default=None)


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """gRPC calls made inside fail as Unavailable once `seconds` have passed. An earlier deadline stays in force."""
    limits = [left for left in (seconds, time_left()) if left is not None]
    mine = _Deadline(time.monotonic() + min(limits) if limits else None)
    token = _current.set(mine)
    try:
        yield
    finally:
        # A task that was started inside shares this object and may outlive the block, so its deadline is lifted.
        mine.at = None
        _current.reset(token)


def time_left() -> float | None:
    """The seconds until the current deadline, or None if there is none."""
    current = _current.get()
    return None if current is None or current.at is None else current.at - time.monotonic()
