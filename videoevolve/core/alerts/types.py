"""An alert, and the event that it reports when it fires."""

from dataclasses import dataclass
from typing import Literal

AlertMedium = Literal["seen", "said", "written"]


@dataclass(frozen=True, slots=True)
class Alert:
    """A sentence about what is seen, said or written. Its id comes from its text."""

    id: str
    text: str


@dataclass(frozen=True, slots=True)
class AlertEvent:
    """One firing of an alert. `start` and `end` cover the footage that showed the event when the alert fired."""

    alert: str
    """The alert's text."""
    alert_id: str
    video_id: str
    start: float
    end: float
    confidence: float
    medium: AlertMedium
    text: str = ""
    """The words that were said or written. It is empty for what was seen."""
    keyframe_id: str | None = None
    picture: str | None = None
    """The REST path of that keyframe."""
    time: str | None = None
    """`start` on the wall clock, in ISO 8601. Only a live source has one."""
    id: int = 0
    """Rises with each event of the library. It is 0 for the result of a trial, which is not stored."""


@dataclass(frozen=True, slots=True)
class EventPage:
    """Stored events in order of id. To read on, ask for those after `last_id`."""

    events: tuple[AlertEvent, ...]
    last_id: int


@dataclass(frozen=True, slots=True)
class Finding:
    """The evidence on which an alert fires."""

    start: float
    end: float
    confidence: float
    medium: AlertMedium
    text: str = ""
    keyframe_id: str | None = None
