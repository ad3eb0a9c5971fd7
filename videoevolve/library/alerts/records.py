"""What is stored of a live source's alerts, and how it is shown."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from videoevolve.core.alerts.types import Alert, AlertEvent
from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.errors import Conflict, Damaged
from videoevolve.core.ports import Store

RULES, PROGRESS = "rules", "progress"
"""The names of a source's two records in the store: its `AlertRules`, and its `CheckingState`."""


@dataclass(frozen=True, slots=True)
class Webhook:
    url: str = field(repr=False)
    """It may hold a secret, so only its origin is ever shown."""
    by_owner: bool
    """Whether the data folder's owner gave it, who may name any host."""
    delivered: int
    """The id of the last event that it has accepted."""


@dataclass(frozen=True, slots=True)
class AlertRules:
    alerts: tuple[Alert, ...] = ()
    webhooks: tuple[Webhook, ...] = ()
    since: float = 0.0
    """Where the source stood when it last went from no alerts to some. Earlier footage is not checked."""


@dataclass(frozen=True, slots=True)
class AlertList:
    alerts: tuple[Alert, ...]
    webhooks: tuple[str, ...]
    """The scheme, host and port of each."""
    checked_until: float = 0.0
    """How far into the source the alerts have been checked."""


@dataclass(frozen=True, slots=True)
class AlertTrial:
    """The events that a sentence would have reported between two times. None of them is stored or sent."""

    events: tuple[AlertEvent, ...]
    start: float
    end: float
    checks: tuple[str, ...]
    """How the sentence was understood, in plain words."""


async def load_rules(store: Store, video_id: str) -> AlertRules:
    data = await store.get_alert_record(video_id, RULES)
    if (rules := loads_if_whole(data or b"{}", AlertRules)) is None:
        raise Damaged(f"the stored alerts of video {video_id[:12]} are damaged; add them again")
    return rules


async def change_rules(store: Store, video_id: str, change: Callable[[AlertRules], AlertRules]) -> None:
    """`change` runs again if another process writes first. A damaged record counts as empty, and so is replaced."""
    while True:
        data = await store.get_alert_record(video_id, RULES)
        changed = dumps(change(loads_if_whole(data, AlertRules) or AlertRules()))
        with suppress(Conflict):
            return await store.swap_alert_record(video_id, RULES, data, changed, ())
