"""The alerts of each live source, and the log of the events that they have reported."""

from dataclasses import dataclass, replace
from itertools import takewhile

from videoevolve.core.alerts.types import AlertEvent, EventPage
from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.errors import Conflict
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import EVENT_LOGS, META, Database, Tables, blocking

LAST_EVENT_ID = "last-event-id"
MAX_EVENTS = 10_000
"""The most events that one video keeps. Its oldest go first."""
DROPPED_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class EventLogSummary:
    """Lets a reader pass over the videos that have nothing new."""

    last_id: int = 0
    count: int = 0


def _event_key(event_id: int) -> str:
    return f"{event_id:020d}"


class AlertTables(Database):
    max_events = MAX_EVENTS

    @blocking
    def get_alert_record(self, video_id: str, name: str) -> bytes:
        self.require(video_id)
        return self.records.get(Tables(video_id).alerts, name) or b""

    @blocking
    def swap_alert_record(
        self, video_id: str, name: str, replaces: bytes, data: bytes, events: tuple[AlertEvent, ...]
    ) -> None:
        table = Tables(video_id).alerts

        def plan(change: Change) -> None:
            self.require(video_id)
            if (self.records.get(table, name) or b"") != replaces:
                raise Conflict(f"the alerts of {video_id} have changed meanwhile")
            change.rows[table, name] = data or None
            if events:
                self._append(change, video_id, events)

        self.records.transact(plan)

    @blocking
    def list_events(self, video_id: str, after: int, limit: int) -> EventPage:
        # The counter is read first. An event that is stored during this call waits for the next, so none is skipped.
        last_id = self.read(META, LAST_EVENT_ID, int) or 0
        if video_id:
            self.require(video_id)
        if limit < 1 or after >= last_id:
            return EventPage((), last_id)
        logs = self.read_all(EVENT_LOGS, EventLogSummary)
        sources = [video_id] if video_id else [name for name, log in logs.items() if log.last_id > after]
        rows: dict[str, bytes] = {}
        for source in sources:
            rows |= self.records.rows(Tables(source).events, _event_key(after), limit)
        keys = [key for key in sorted(rows) if int(key) <= last_id][:limit]
        events = filter(None, (loads_if_whole(rows[key], AlertEvent) for key in keys))
        return EventPage(tuple(events), int(keys[-1]) if len(keys) == limit else last_id)

    @blocking
    def drop_events(self, video_id: str, before: float) -> None:
        table = Tables(video_id).events

        def is_old(row: tuple[str, bytes]) -> bool:
            event = loads_if_whole(row[1], AlertEvent)
            return event is None or event.start < before

        def plan(change: Change) -> int:
            old = [key for key, _ in takewhile(is_old, self.records.rows(table, "", DROPPED_AT_ONCE).items())]
            if old:
                log = self._summary(video_id)
                change.rows.update({(table, key): None for key in old})
                change.rows[EVENT_LOGS, video_id] = dumps(replace(log, count=max(0, log.count - len(old))))
            return len(old)

        while any(map(is_old, self.records.rows(table, "", 1).items())) and self.records.transact(plan):
            pass

    def _append(self, change: Change, video_id: str, events: tuple[AlertEvent, ...]) -> None:
        table, count = Tables(video_id).events, self._summary(video_id).count + len(events)
        if count > self.max_events:
            oldest = self.records.rows(table, "", count - self.max_events)
            change.rows.update({(table, key): None for key in oldest})
            count -= len(oldest)
        for event in events:
            event_id = self.add(change, LAST_EVENT_ID, 1)
            change.rows[table, _event_key(event_id)] = dumps(replace(event, id=event_id))
            change.rows[EVENT_LOGS, video_id] = dumps(EventLogSummary(event_id, count))

    def _summary(self, video_id: str) -> EventLogSummary:
        return self.read_if_whole(EVENT_LOGS, video_id, EventLogSummary) or EventLogSummary()
