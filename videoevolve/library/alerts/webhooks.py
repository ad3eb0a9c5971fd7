"""Posts a source's events to its webhooks, in order and at least once."""

import asyncio
import logging
from dataclasses import replace

import httpx2

from videoevolve.core.alerts.types import AlertEvent
from videoevolve.core.codec import dumps
from videoevolve.core.errors import NotFound, Unavailable, VideoEvolveError
from videoevolve.core.ports import Store
from videoevolve.library.addresses import ANY_HOST, AllowedHosts, shown_address, unlogged_requests
from videoevolve.library.alerts.records import AlertRules, Webhook, change_rules, load_rules
from videoevolve.library.builds import cancel
from videoevolve.rpc.access import is_loopback

log = logging.getLogger(__name__)

REQUEST_SECONDS = 10.0
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0
"""The pause after a failure doubles from the first of these to the second. There is no last try."""


class WebhookSender:
    """Each webhook with events waiting has a task of its own, so one that is down holds up no other.

    The events wait in the store's log, and a webhook's position in it is stored after each delivery.
    """

    def __init__(self, store: Store, hosts: AllowedHosts) -> None:
        self._store = store
        self._hosts = hosts
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._has_news: set[tuple[str, str]] = set()

    def send_waiting(self, video_id: str, rules: AlertRules) -> None:
        """Start sending whatever these webhooks have not had."""
        self._tasks = {key: task for key, task in self._tasks.items() if not task.done()}
        for webhook in rules.webhooks:
            key = (video_id, webhook.url)
            self._has_news.add(key)
            if key not in self._tasks:
                self._tasks[key] = asyncio.create_task(self._send_all(*key))

    async def sent(self, video_id: str, seconds: float) -> None:
        """Wait until a video's webhooks have had everything, but no longer than this."""
        if tasks := [task for (owner, _), task in self._tasks.items() if owner == video_id]:
            await asyncio.wait(tasks, timeout=seconds)

    async def close(self) -> None:
        await cancel(*self._tasks.values())

    async def _send_all(self, video_id: str, url: str) -> None:
        key, pause = (video_id, url), FIRST_PAUSE
        while key in self._has_news:
            self._has_news.discard(key)
            try:
                while await self._send_next(video_id, url):
                    pause = FIRST_PAUSE
            except NotFound:
                return
            except VideoEvolveError as error:
                if pause == FIRST_PAUSE:
                    log.warning("the webhook at %s will be tried again: %s", shown_address(url), error)
                self._has_news.add(key)
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    async def _send_next(self, video_id: str, url: str) -> bool:
        """False where no event is waiting, or the webhook has been removed."""
        webhook = next((each for each in (await load_rules(self._store, video_id)).webhooks if each.url == url), None)
        if webhook is None:
            return False
        page = await self._store.list_events(video_id, webhook.delivered, 1)
        if page.events:
            with unlogged_requests():
                await self._post(webhook, page.events[0])
        elif not (await self._store.list_events(video_id, page.last_id, 1)).events:
            return False

        def advanced(rules: AlertRules) -> AlertRules:
            moved = (
                replace(each, delivered=max(each.delivered, page.last_id)) if each.url == url else each
                for each in rules.webhooks
            )
            return replace(rules, webhooks=tuple(moved))

        await change_rules(self._store, video_id, advanced)
        return True

    async def _post(self, webhook: Webhook, event: AlertEvent) -> None:
        """Follows no redirect and reads no reply. Its errors never quote the address."""
        origin = (ANY_HOST if webhook.by_owner else self._hosts).check(webhook.url)
        headers = {"Content-Type": "application/json", "Idempotency-Key": f"{event.video_id}-{event.id}"}
        # A proxy could read a plain HTTP address, secret and all.
        may_use_proxy = origin.scheme == "https" and not is_loopback(origin.host)
        try:
            async with (
                asyncio.timeout(REQUEST_SECONDS),
                httpx2.AsyncClient(trust_env=may_use_proxy, timeout=None) as http,
                http.stream("POST", webhook.url, content=dumps(event), headers=headers) as response,
            ):
                if not response.is_success:
                    raise Unavailable(f"it answered with status {response.status_code}")
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise Unavailable(f"it did not answer ({type(error).__name__})") from None
