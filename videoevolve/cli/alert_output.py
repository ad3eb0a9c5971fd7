"""How an alert's event is printed."""

from typing import TYPE_CHECKING

from videoevolve.cli.output import emit, one_line, say
from videoevolve.core.clock import timestamp

if TYPE_CHECKING:
    from videoevolve.core.alerts.types import AlertEvent

QUOTED_CHARS = 140


def event_line(event: "AlertEvent") -> str:
    words = f": “{one_line(event.text, QUOTED_CHARS)}”" if event.text else ""
    when = f"{event.time} ({timestamp(event.start)})" if event.time else timestamp(event.start)
    return f"{when}  {one_line(event.alert)}  ({event.medium}, {event.confidence:.0%} sure){words}"


def print_event(event: "AlertEvent", json: bool) -> None:
    """One line on standard output, flushed at once."""
    if json:
        emit(event)
    else:
        say(event_line(event))
