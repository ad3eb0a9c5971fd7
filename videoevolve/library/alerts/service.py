"""The library's alerts: those of each live source, trials on past footage, and the log of events."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from videoevolve.core.alerts.types import Alert, AlertEvent, EventPage
from videoevolve.core.codec import content_id, loads_if_whole
from videoevolve.core.errors import Conflict, Damaged, InputError, NotFound, TooLarge, VideoEvolveError
from videoevolve.core.media import Span
from videoevolve.core.ports import Services
from videoevolve.core.videos import Video
from videoevolve.library.addresses import AllowedHosts, shown_address
from videoevolve.library.alerts.records import (
    PROGRESS,
    AlertList,
    AlertRules,
    AlertTrial,
    Webhook,
    change_rules,
    load_rules,
)
from videoevolve.library.builds import cancel
from videoevolve.library.catalog import Catalog
from videoevolve.library.views import valid_text
from videoevolve.settings import Settings

if TYPE_CHECKING:
    from videoevolve.core.alerts.checker import AlertChecker
    from videoevolve.library.alerts.watcher import AlertWatcher
    from videoevolve.library.alerts.webhooks import WebhookSender

log = logging.getLogger(__name__)

MAX_ALERTS, MAX_ALERT_CHARS, MAX_WEBHOOKS = 32, 300, 8
EVENTS_AT_ONCE = 200
TRIAL_STEP_SECONDS = 120.0
LAST_CHECK_SECONDS, LAST_DELIVERY_SECONDS = 120.0, 10.0
"""How long the end of a source waits for its last footage to be checked, and then for its webhooks."""


def alert_of(text: str) -> Alert:
    words = " ".join(text.split())
    if not any(map(str.isalnum, words)) or valid_text(words) != words:
        raise InputError('an alert is a sentence about what is seen, said or written, such as "a person comes in"')
    if len(words) > MAX_ALERT_CHARS:
        raise TooLarge(f"an alert is longer than {MAX_ALERT_CHARS} characters")
    return Alert(content_id("alert", words)[:12], words)


class LibraryAlerts:
    """The code that checks and sends is imported on first use, since most commands never need it."""

    def __init__(self, services: Services, settings: Settings, catalog: Catalog) -> None:
        self._services = services
        self._store = services.store
        self._settings = settings
        self._catalog = catalog
        self._watchers: dict[str, AlertWatcher] = {}

    def check_request(self, texts: Sequence[str], webhooks: Sequence[str], hosts: AllowedHosts) -> None:
        """Raise the InputError that `set` would, before there is a source to store them for."""
        _require_room(len(set(map(alert_of, texts))))
        if len(webhooks) > MAX_WEBHOOKS:
            raise TooLarge(f"a source may have at most {MAX_WEBHOOKS} webhooks")
        if any(not hosts.check(url).scheme.startswith("http") for url in webhooks):
            raise InputError("a webhook's address starts with http:// or https://")

    async def set(self, video_id: str, texts: Sequence[str], webhooks: Sequence[str], hosts: AllowedHosts) -> None:
        """Replace a source's alerts if any are given, and likewise its webhooks. Those that stay keep their state."""
        self.check_request(texts, webhooks, hosts)
        if webhooks:
            await self.set_webhooks(video_id, webhooks, hosts)
        if texts:
            video, alerts = await self._live(video_id), tuple(dict.fromkeys(map(alert_of, texts)))
            await change_rules(self._store, video_id, lambda rules: _with_alerts(rules, alerts, video))
            self.wake(video_id)

    async def set_webhooks(self, video_id: str, urls: Sequence[str], hosts: AllowedHosts) -> AlertList:
        """A webhook that is new gets the events from now on."""
        self.check_request((), urls, hosts)
        await self._live(video_id)
        now = (await self._store.list_events(video_id, 0, 0)).last_id

        def change(rules: AlertRules) -> AlertRules:
            delivered = {webhook.url: webhook.delivered for webhook in rules.webhooks}
            webhooks = (Webhook(url, hosts.rules is None, delivered.get(url, now)) for url in dict.fromkeys(urls))
            return replace(rules, webhooks=tuple(webhooks))

        await change_rules(self._store, video_id, change)
        return await self.listed(video_id)

    async def remove_webhooks(self, video_id: str) -> AlertList:
        return await self.set_webhooks(video_id, (), AllowedHosts(()))

    async def add(self, video_id: str, text: str) -> AlertList:
        alert, video = alert_of(text), await self._live(video_id)

        def change(rules: AlertRules) -> AlertRules:
            return _with_alerts(rules, tuple(dict.fromkeys((*rules.alerts, alert))), video)

        await change_rules(self._store, video_id, change)
        self.wake(video_id)
        return await self.listed(video_id)

    async def remove(self, video_id: str, alert_id: str) -> AlertList:
        """Its events stay in the log."""
        video = await self._live(video_id)

        def change(rules: AlertRules) -> AlertRules:
            if all(alert.id != alert_id for alert in rules.alerts):
                raise NotFound(f"{video.name} has no such alert")
            return replace(rules, alerts=tuple(alert for alert in rules.alerts if alert.id != alert_id))

        await change_rules(self._store, video_id, change)
        self.wake(video_id)
        return await self.listed(video_id)

    async def listed(self, video_id: str) -> AlertList:
        from videoevolve.core.alerts.checker import CheckingState

        await self._catalog.stored(video_id)
        rules = await load_rules(self._store, video_id)
        progress = loads_if_whole(await self._store.get_alert_record(video_id, PROGRESS), CheckingState)
        origins = tuple(shown_address(webhook.url) for webhook in rules.webhooks)
        return AlertList(rules.alerts, origins, progress.checked_until if progress else 0.0)

    async def events(self, video_id: str | None, after: int | None) -> EventPage:
        """The next stored events. Without `after` there are none, and `last_id` is that of the newest."""
        return await self._store.list_events(video_id or "", after or 0, 0 if after is None else EVENTS_AT_ONCE)

    async def trial(self, video_id: str, text: str, start: float | None, end: float | None) -> AlertTrial:
        from videoevolve.core.alerts.checker import CheckingState
        from videoevolve.library.alerts.footage import FootageReader
        from videoevolve.library.alerts.watcher import dated

        alert, video = alert_of(text), await self._catalog.stored(video_id)
        span, reader = _trial_span(video, start, end), FootageReader(self._store, video)
        state = CheckingState(span.start, span.start)
        events: list[AlertEvent] = []
        while (reached := state.checked_until) < span.end:
            footage = await reader.read(Span(reached, min(span.end, reached + TRIAL_STEP_SECONDS)), state.heard_until)
            await self._checker.prepare([alert], state, footage.version.embedders)
            events += await self._checker.check([alert], state, footage, keeps_detections=not video.live)
        checks = state.alerts[alert.id].reading.in_words(video.media.has_sound)
        return AlertTrial(tuple(dated(event, video) for event in events), span.start, span.end, checks)

    @asynccontextmanager
    async def watching(self, video_id: str) -> AsyncIterator["AlertWatcher"]:
        """Check a source's alerts for as long as this is held. Leaving without an error first checks what is left."""
        from videoevolve.library.alerts.watcher import AlertWatcher

        watcher = self._watchers[video_id] = AlertWatcher(self._store, self._checker, self._sender, video_id)
        task = asyncio.create_task(watcher.run())
        try:
            yield watcher
            with suppress(TimeoutError):
                await asyncio.wait_for(watcher.caught_up(), LAST_CHECK_SECONDS)
            await self._sender.sent(video_id, LAST_DELIVERY_SECONDS)
        finally:
            if self._watchers.get(video_id) is watcher:
                del self._watchers[video_id]
            await cancel(task)

    async def resume_deliveries(self) -> None:
        """Send the events that webhooks have not had, also those of a source whose process was killed."""
        try:
            async for video in self._catalog.all_stored():
                if video.live:
                    with suppress(NotFound, Damaged):
                        self._sender.send_waiting(video.id, await load_rules(self._store, video.id))
        except VideoEvolveError as error:
            log.warning("earlier events cannot be sent to their webhooks: %s", error)

    async def close(self) -> None:
        if "_sender" in vars(self):
            await self._sender.close()

    @cached_property
    def _checker(self) -> "AlertChecker":
        from videoevolve.core.alerts.checker import AlertChecker

        settings = self._settings
        return AlertChecker(self._services, settings.watch.alert_confidence, settings.answering.options.fits)

    @cached_property
    def _sender(self) -> "WebhookSender":
        from videoevolve.library.alerts.webhooks import WebhookSender

        return WebhookSender(self._store, AllowedHosts.of(self._settings.watch.allowed_hosts))

    def wake(self, video_id: str) -> None:
        """Say that a source has new footage, or other alerts."""
        if watcher := self._watchers.get(video_id):
            watcher.wake()

    async def _live(self, video_id: str) -> Video:
        video = await self._catalog.stored(video_id)
        if not video.live:
            raise Conflict(
                f"{video.name} is a finished file, which gets no new footage; try the sentence on it instead"
            )
        return video


def _require_room(alerts: int) -> None:
    if alerts > MAX_ALERTS:
        raise TooLarge(f"a source may have at most {MAX_ALERTS} alerts")


def _with_alerts(rules: AlertRules, alerts: tuple[Alert, ...], video: Video) -> AlertRules:
    _require_room(len(alerts))
    return replace(rules, alerts=alerts, since=rules.since if rules.alerts else video.media.duration)


def _trial_span(video: Video, start: float | None, end: float | None) -> Span:
    if not (video.live or video.published):
        raise Conflict(f"the memory of {video.name} is not finished; try the sentence when it is")
    if any(time is not None and not 0 <= time < math.inf for time in (start, end)):
        raise InputError("a time is a number of seconds, from 0 up")
    first, last = video.live.start if video.live else 0.0, video.media.duration
    span = Span(max(first, start or 0.0), last if end is None else min(last, end))
    if span.start >= span.end:
        raise InputError(f"{video.name} has no footage in that range; it runs from {first:g} to {last:g} s")
    return span
