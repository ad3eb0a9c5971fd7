"""Checks a live source's alerts as its footage is published.

Nothing is queued. The watcher stores how far it has come, together with the events found up to there, and reads on
from the memory. So a restart, or a move to another gateway, neither repeats an event nor passes over one.
"""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from videoevolve.core.alerts.checker import AlertChecker, CheckingState
from videoevolve.core.alerts.types import AlertEvent
from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.errors import Busy, Conflict, DiskFull, ModelRejected, NotFound, Unavailable
from videoevolve.core.live.types import wall_time
from videoevolve.core.media import Span
from videoevolve.core.ports import Store
from videoevolve.core.videos import LIBRARY, Video
from videoevolve.library.alerts.footage import FootageReader
from videoevolve.library.alerts.records import PROGRESS, AlertRules, load_rules
from videoevolve.library.alerts.webhooks import WebhookSender

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
"""How often it looks unprompted, which is how it learns of alerts that another process has added."""
STEP_SECONDS = 10.0
"""The most footage that is checked before its events are reported. An empty stretch is passed in growing steps."""
BEHIND_SECONDS, THINNING = 120.0, 3
"""When it is this far behind the memory, it looks at one sample in three."""
PASSING_TROUBLE = (Unavailable, Busy, DiskFull, ModelRejected)
"""These say nothing about the footage, which is therefore checked later. Other errors make it pass over a step."""
TRIES = 3


def dated(event: AlertEvent, video: Video) -> AlertEvent:
    """With the wall-clock time, where the video has one."""
    origin = video.live.origin if video.live else None
    return event if origin is None else replace(event, time=wall_time(origin, event.start))


class AlertWatcher:
    def __init__(self, store: Store, checker: AlertChecker, sender: WebhookSender, video_id: str) -> None:
        self._store = store
        self._checker = checker
        self._sender = sender
        self._video_id = video_id
        self._woken = asyncio.Event()
        self._idle = asyncio.Event()
        self._has_started = False
        self._seen: object = None
        """The source's position and its alerts at the last step that left nothing to do."""
        self._step_seconds = STEP_SECONDS
        self._dropped_before = 0.0
        self._is_behind = False
        self._has_ended = False
        self._failures = 0

    def wake(self) -> None:
        """Say that there is new footage, or that the alerts have changed."""
        if not self._has_ended:
            self._idle.clear()
            self._woken.set()

    async def caught_up(self) -> None:
        """Wait until all that is published has been checked, or checking has met an error."""
        self.wake()
        await self._idle.wait()

    async def run(self) -> None:
        """Until it is cancelled or the video is removed."""
        try:
            while True:
                self._woken.clear()
                try:
                    while await self._step():
                        self._failures = 0
                    self._failures = 0
                except Exception as error:
                    if await self._is_removed():
                        return
                    self._failures += 1
                    if self._failures == 1 and not isinstance(error, Conflict):
                        log.warning("alerts could not be checked, and will be tried again: %s", error)
                if not self._woken.is_set():
                    self._idle.set()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), POLL_SECONDS)
        finally:
            self._has_ended = True
            self._idle.set()

    async def _step(self) -> bool:
        """Check the next stretch of footage. Returns whether more is waiting."""
        store, video = self._store, await self._store.get_video(LIBRARY, self._video_id)
        live, rules = video.live, await load_rules(store, video.id)
        assert live
        if not self._has_started:
            self._has_started = True
            self._sender.send_waiting(video.id, rules)
        if live.start > self._dropped_before:
            await store.drop_events(video.id, live.start)
            self._dropped_before = live.start
        position = (video.media.duration, live.heard_until, rules.alerts)
        if position == self._seen:
            return False
        stored = await store.get_alert_record(video.id, PROGRESS)
        # A damaged state starts again at the present, so that no event fires twice.
        present = video.media.duration if stored else 0.0
        state = loads_if_whole(stored, CheckingState) or CheckingState(present, present)
        start = max(rules.since, live.start, state.checked_until)
        if start > state.checked_until or not stored:
            state.checked_until = state.heard_until = start
        await self._checker.prepare(rules.alerts, state, live.embedders)
        end = max(start, min(video.media.duration, start + self._step_seconds))
        events: list[AlertEvent] = []
        if rules.alerts and live.origin is not None:
            events = await self._check(video, rules, state, Span(start, end))
        elif not rules.alerts:
            state, end = CheckingState(), video.media.duration
        if (data := dumps(state)) != stored and (rules.alerts or stored):
            await store.swap_alert_record(
                video.id, PROGRESS, stored, data, tuple(dated(each, video) for each in events)
            )
        if events:
            self._sender.send_waiting(video.id, rules)
        self._seen = position if end >= video.media.duration else None
        return end < video.media.duration

    async def _check(self, video: Video, rules: AlertRules, state: CheckingState, span: Span) -> list[AlertEvent]:
        try:
            footage = await FootageReader(self._store, video).read(span, state.heard_until)
            is_empty = not (footage.pictures or footage.cues)
            self._step_seconds = max(STEP_SECONDS, 2 * (span.end - span.start) * is_empty)
            if footage.pictures and self._note_lag(video, span):
                footage = replace(footage, pictures=footage.pictures[::THINNING])
            return await self._checker.check(rules.alerts, state, footage)
        except PASSING_TROUBLE:
            raise
        except Exception as error:
            if self._failures + 1 < TRIES:
                raise
            log.warning("the alerts of %s pass over %g to %g s: %s", video.name, span.start, span.end, error)
            state.checked_until, state.heard_until = span.end, max(state.heard_until, span.end)
            return []

    def _note_lag(self, video: Video, span: Span) -> bool:
        """Whether the watcher is far behind. A drop-out is no footage, so it does not count."""
        gaps = video.live.gaps if video.live else ()
        missing = sum(gap.end - gap.start for gap in gaps if gap.start >= span.start)
        was_behind, self._is_behind = self._is_behind, video.media.duration - span.end - missing > BEHIND_SECONDS
        if self._is_behind and not was_behind:
            log.warning("the alerts of %s look at fewer pictures until the machine has caught up", video.name)
        return self._is_behind

    async def _is_removed(self) -> bool:
        try:
            await self._store.get_video(LIBRARY, self._video_id)
        except Exception as error:
            return isinstance(error, NotFound)
        return False
