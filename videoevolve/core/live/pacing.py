"""How a live build gives way when the machine is too slow: fewer samples, and a share of time for descriptions."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

BEHIND = "The machine fell behind, so"


@dataclass(frozen=True, slots=True)
class Pace:
    """What the cheap tracks do once `backlog` seconds of footage are waiting."""

    backlog: float
    stride: int
    """One sample is taken for this many of the recipe's."""
    reads_screen: bool = True
    listens: bool = True
    notice: str = ""


PACES = (
    Pace(0.0, 1),
    Pace(20.0, 2, notice=f"{BEHIND} half as many pictures were looked at"),
    Pace(60.0, 5, False, notice=f"{BEHIND} a fifth as many pictures were looked at, and screen text was not read"),
    Pace(300.0, 15, False, False, f"{BEHIND} few pictures were looked at, and speech and screen text were left out"),
)

DESCRIPTION_SHARE = 0.2
"""The share of the time that a local model may spend on describing, for all live sources together."""
SAVED_SECONDS = 12.0
"""The most unused time that can be saved up."""


def pace_for(backlog: float) -> Pace:
    return next((pace for pace in reversed(PACES) if backlog >= pace.backlog), PACES[0])


class DescriptionBudget:
    """A token bucket of seconds. A description may start while there is no debt, and is paid for afterwards."""

    def __init__(self, share: float = DESCRIPTION_SHARE, clock: Callable[[], float] = time.monotonic) -> None:
        self._share, self._clock = share, clock
        self._empty_at = clock() - SAVED_SECONDS / share
        """The time at which the bucket was empty, or at which it will have paid off its debt."""
        self._has_spent = False

    def seconds_to_wait(self) -> float:
        return max(0.0, self._empty_at - self._clock())

    def has_plenty(self) -> bool:
        return (self._clock() - self._empty_at) * self._share >= SAVED_SECONDS / 2

    @contextmanager
    def spending(self) -> Iterator[None]:
        started = self._clock()
        self._empty_at = max(self._empty_at, started - SAVED_SECONDS / self._share)
        try:
            yield
        finally:
            seconds = self._clock() - started
            # The first call also loads the model, which should not silence the next few minutes.
            self._empty_at += (seconds if self._has_spent else min(seconds, SAVED_SECONDS)) / self._share
            self._has_spent = True
