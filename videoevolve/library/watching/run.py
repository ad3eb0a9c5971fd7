"""One source as this process runs it: the recorder's segments go into its memory, and its alerts are checked."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from videoevolve.core.capture import RecordedSegment, RecorderNotice, Recording
from videoevolve.core.errors import (
    Conflict,
    NotFound,
    TechnicalError,
    TooLarge,
    Unavailable,
    UnreadableMedia,
    VideoEvolveError,
    underlying,
)
from videoevolve.library.addresses import ANY_HOST, AllowedHosts
from videoevolve.library.alerts.service import LibraryAlerts
from videoevolve.library.live.sources import LiveSources
from videoevolve.library.watching.records import SourcePlan
from videoevolve.library.watching.types import SourceNotice, SourceState, SourceView, is_address

if TYPE_CHECKING:
    from videoevolve.library.live.feed import LiveFeed

log = logging.getLogger(__name__)

OpenRecording = Callable[[str | Path, AllowedHosts, str], Recording]
"""Takes a source, the hosts that it may lead to, and the position of its last stored segment."""

KEPT_NOTICES = 20
RETRY_SECONDS = 2.0
BEHIND = "the machine has fallen behind, so fewer pictures are looked at; all footage is still recorded"
UNREADABLE = "the source sent footage that cannot be read"


@dataclass(frozen=True, slots=True)
class RunParts:
    """What every run of a library shares. `hosts` are those that callers other than the folder's owner may open."""

    live: LiveSources
    alerts: LibraryAlerts
    open_recording: OpenRecording
    hosts: AllowedHosts


class SourceRun:
    """Starts at once. Once `task` is done, `view` has a final state, or is `interrupted` and can be run again."""

    def __init__(self, parts: RunParts, plan: SourcePlan, view: SourceView, feed: "LiveFeed") -> None:
        self.plan = plan
        self.view = replace(view, state="connecting", error=None, error_code=None)
        self._parts = parts
        self._feed = feed
        text = os.fsdecode(plan.source)
        self._source = text if is_address(text) else Path(text)
        self._recording = parts.open_recording(self._source, ANY_HOST if plan.by_owner else parts.hosts, feed.position)
        self._finishes = True
        self._stopping = False
        self._is_behind = False
        self._outage = ""
        self.task = asyncio.create_task(self._run())

    def stop(self, *, for_good: bool) -> None:
        """Stores the open segment. Unless the stop is `for_good`, building it is left to the next run."""
        self._finishes, self._stopping = for_good, True
        self._recording.stop()
        if for_good and not self.task.done():
            self._set("finishing")

    async def _run(self) -> None:
        outcome: SourceState = "interrupted"
        try:
            await self._watch()
            outcome = "ended"
        except (NotFound, Conflict, Unavailable) as loss:  # removed, taken by another gateway, or a service is away
            self._notice(str(loss))
        except Exception as caught:
            error = underlying(caught)
            if not isinstance(error, VideoEvolveError):
                log.exception("watching %s failed", self.view.name)
                error = VideoEvolveError(f"watching failed with {type(error).__name__}")
            outcome, self.view = "failed", replace(self.view, error=str(error), error_code=error.code)
        finally:
            self._recording.stop()
            await self._feed.close(ended=outcome == "failed")
            self._set(outcome)

    async def _watch(self) -> None:
        async with self._parts.alerts.watching(self.view.video_id) as alerts:
            async for event in self._recording.events():
                if isinstance(event, RecorderNotice):
                    await self._report(event)
                    continue
                await self._store(event)
                # A file can wait, so it is never sampled less.
                if isinstance(self._source, Path) and not self._stopping:
                    await self._feed.caught_up()
                    await alerts.caught_up()
            if not self._finishes:
                raise asyncio.CancelledError  # leaves without waiting for the alerts, which the next run checks
            if self._outage:
                await self._report_gap()
            self._set("finishing")
            await self._feed.close(ended=True)

    async def _report(self, notice: RecorderNotice) -> None:
        self._notice(notice.message if notice.connected else f"{notice.message}; trying again")
        if not notice.connected:
            self._set("reconnecting")
            self._outage = notice.message
            await self._report_gap()

    async def _report_gap(self) -> None:
        """Extends the gap to the present. If that cannot be stored now, the next segment reports it."""
        with suppress(TechnicalError):
            await self._feed.report_gap(self._outage)

    async def _store(self, segment: RecordedSegment) -> None:
        """Waits out a full disk or a service that is away. Meanwhile the recorder holds a bounded amount."""
        while True:
            try:
                return await self._append(segment)
            except (UnreadableMedia, TooLarge):
                self._notice(UNREADABLE)
                return await self._feed.report_gap(UNREADABLE)
            except TechnicalError as error:
                if self._stopping or not self._feed.is_open:
                    raise
                self._notice(f"footage cannot be stored for now: {error}")
                await asyncio.sleep(RETRY_SECONDS)

    async def _append(self, segment: RecordedSegment) -> None:
        if segment.gap_reason:
            await self._feed.report_gap(segment.gap_reason)
        await self._feed.append(segment.data, segment.started_at, segment.duration, segment.position)
        self._outage = ""
        self._set("recording")
        if self._feed.is_behind != self._is_behind:
            self._is_behind = self._feed.is_behind
            self._notice(BEHIND if self._is_behind else "the machine has caught up")

    def _set(self, state: SourceState) -> None:
        """A source that is finishing does not go back to recording for its last segments."""
        if not (self.view.state == "finishing" and state in ("recording", "reconnecting")):
            self.view = replace(self.view, state=state)

    def _notice(self, message: str) -> None:
        notices = self.view.notices
        if not notices or notices[-1].message != message:
            log.info("%s: %s", self.view.name, message)
            # Callers tell new notices by their times, so no two are equal.
            notice = SourceNotice(max(time.time(), notices[-1].time + 0.001 if notices else 0.0), message)
            self.view = replace(self.view, notices=(*notices, notice)[-KEPT_NOTICES:])
