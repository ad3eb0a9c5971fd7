"""Follows a source for `videoevolve watch`: prints its alerts and notices, and stops it on a signal."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from videoevolve.cli.alert_output import print_event
from videoevolve.cli.output import notice
from videoevolve.client import Client
from videoevolve.core.errors import NotFound, Unavailable, error_for
from videoevolve.library.folder import DataFolder
from videoevolve.library.watching.types import FINAL_STATES, SourceView

POLL_SECONDS = 0.5
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class WatchLoop:
    """The source runs in whichever process has the library. If that process ends, `start` is called again."""

    def __init__(self, client: Client, start: Callable[[], SourceView], json: bool) -> None:
        self._client = client
        self._start = start
        self._json = json
        self._signalled = False
        self._stop_sent = False
        self._last_event = 0
        self._last_notice_time = 0.0
        self._page_link = ""
        self._has_recorded = False

    def run(self) -> None:
        self._last_event = self._client.event_page(None, None).last_id
        with self._stopping_on_signals():
            source = self._start()
            self._last_notice_time = max((item.time for item in source.notices), default=0.0)
            notice(f"watching {source.source} as {source.name}; Ctrl-C stops")
            try:
                source = self._follow(source)
            except OSError:  # nobody reads the output any more
                self._client.stop_watching(source.video_id, wait=False)
                raise
        if not self._has_recorded and not self._client.video(source.video_id).duration:
            self._client.remove(source.video_id)
        if source.state == "failed":
            raise error_for(source.error_code or "", source.error or "")
        notice(f"stopped watching {source.name}" if self._stop_sent else f"{source.name} has ended")

    def _follow(self, source: SourceView) -> SourceView:
        is_away = False
        while source.state not in FINAL_STATES:
            time.sleep(POLL_SECONDS)
            try:
                source, is_away = self._step(source.video_id), False
            except Unavailable as error:
                if self._signalled:
                    raise
                if not is_away:
                    notice(f"{error}; waiting for it")
                is_away = True
        return source

    def _step(self, video_id: str) -> SourceView:
        if self._client.give_way_to_server():
            notice("`videoevolve serve` wants the data folder, and takes over the watching")
        if self._signalled and not self._stop_sent:
            notice("stopping after the last footage; Ctrl-C again stops at once")
            self._client.stop_watching(video_id, wait=False)
            self._stop_sent = True
        try:
            source = self._client.source(video_id)
        except NotFound:
            raise NotFound("the video was removed, so it is no longer watched") from None
        self._print_news(source)
        self._has_recorded |= source.state == "recording"
        if source.state != "interrupted":
            return source
        return self._client.stop_watching(video_id, wait=False) if self._stop_sent else self._start()

    def _print_news(self, source: SourceView) -> None:
        for item in source.notices:
            if item.time > self._last_notice_time:
                notice(f"{source.name}: {item.message}")
                self._last_notice_time = item.time
        while (page := self._client.event_page(source.video_id, self._last_event)).events:
            for event in page.events:
                print_event(event, self._json)
            self._last_event = page.last_id
        holder = None if self._client.settings.url else DataFolder(self._client.settings).holder()
        if holder and holder.page_link not in ("", self._page_link):
            self._page_link = holder.page_link
            notice(f"the page is at {holder.page_link}")

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def on_signal(*_: object) -> None:
            if self._signalled:
                raise KeyboardInterrupt
            self._signalled = True

        # A signal that is ignored, as SIGHUP is under `nohup`, stays ignored.
        heard = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
        earlier = {number: signal.signal(number, on_signal) for number in heard}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
