"""Starts, lists and stops live sources. A server also takes over those that no living process runs."""

import asyncio
import logging
import os
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from videoevolve.core.errors import Busy, Conflict, Forbidden, InputError, NotFound, VideoEvolveError
from videoevolve.core.live.types import source_id
from videoevolve.core.ports import Store
from videoevolve.library.addresses import ANY_HOST, AllowedHosts
from videoevolve.library.builds import cancel
from videoevolve.library.catalog import display_name
from videoevolve.library.folder import DataFolder
from videoevolve.library.views import valid_text
from videoevolve.library.watching.records import SourcePlan, SourceRecord, SourceRecords
from videoevolve.library.watching.run import RunParts, SourceRun
from videoevolve.library.watching.types import NO_FILES, SourceList, SourceView, WatchRequest, is_address
from videoevolve.settings import Settings

log = logging.getLogger(__name__)

MAX_NAME = 100
CLOSING_SECONDS = 5.0
"""How long a process that is ending waits for its sources' open segments."""


class Watches:
    """A server's sources are stored, and outlive it. Those of any other process end with it.

    Unless the store is `shared`, this process is the only one that has it, so every other worker is dead.
    """

    def __init__(self, parts: RunParts, store: Store, settings: Settings, *, is_server: bool, shared: bool) -> None:
        self._parts = parts
        self._folder = DataFolder(settings)
        self._records = SourceRecords(store)
        self._max_sources = settings.watch.max_sources
        self._lease_seconds = settings.server.lease_seconds
        self._is_server = is_server
        self._shared = shared
        self._worker = uuid.uuid4().hex
        self._runs: dict[str, SourceRun] = {}
        self._unchanged_since: dict[str, tuple[SourceRecord, float]] = {}
        self._lock = asyncio.Lock()
        self._supervisor = asyncio.create_task(self._supervise()) if is_server else None

    async def start(self, request: WatchRequest, *, by_owner: bool = True) -> SourceView:
        """Repeating a request for a source that is running only sets its alerts."""
        hosts = ANY_HOST if by_owner else self._parts.hosts
        shown = _checked_source(request.source, hosts)
        if request.detach and not self._is_server:
            raise InputError("only a server goes on watching by itself; start `videoevolve serve`, or give --url")
        self._folder.require_writable()
        self._parts.alerts.check_request(request.alerts, request.webhooks, hosts)
        if not 0 < len(request.name) <= MAX_NAME or request.name != display_name(request.name):
            raise InputError(f"a source's name is 1 to {MAX_NAME} printable characters, with no slash")
        video_id = source_id(request.name)
        plan = SourcePlan(os.fsencode(request.source), request.keep, request.language, by_owner)
        async with self._lock:
            records = await self._tend_all()
            record = records.get(video_id)
            if record and (running := self._running_plan(record)):
                if record.stop_requested or replace(running, by_owner=by_owner) != plan:
                    raise Conflict(f"{request.name} is being watched already; stop that first, or choose another name")
                await self._parts.alerts.set(video_id, request.alerts, request.webhooks, hosts)
                return self._view(record)
            if sum(self._running_plan(other) is not None for other in records.values()) >= self._max_sources:
                raise Busy(f"{self._max_sources} sources are being watched, which is the limit (watch.max_sources)")
            view = SourceView(video_id, request.name, shown, "connecting", request.keep)
            feed = await self._parts.live.open(request.name, request.keep, request.language)
            try:
                await self._parts.alerts.set(video_id, request.alerts, request.webhooks, hosts)
                await self._records.write(SourceRecord(view, plan if self._is_server else None, self._worker))
            except BaseException:
                await feed.close(ended=False)
                raise
            self._runs[video_id] = SourceRun(self._parts, plan, view, feed)
            self._supervisor = self._supervisor or asyncio.create_task(self._supervise())
            return view

    async def sources(self) -> SourceList:
        async with self._lock:
            views = map(self._view, (await self._records.read()).values())
            return SourceList(tuple(sorted(views, key=lambda view: view.name)))

    async def stop(self, video_id: str) -> SourceView:
        """Returns at once. The source is `ended` when its last footage has been built."""
        async with self._lock:
            while True:
                record = (await self._records.read()).get(video_id)
                if record is None:
                    raise NotFound("no live source has this name")
                if record.is_over:
                    return record.view
                with suppress(Conflict):  # its lease was renewed meanwhile
                    if not record.stop_requested:
                        await self._records.write(record := replace(record, stop_requested=True))
                    self._supervisor = self._supervisor or asyncio.create_task(self._supervise())
                    await self._tend(record)
                    return self._view((await self._records.read()).get(video_id, record))

    async def close(self) -> None:
        """Gives up each lease, so that another server takes over at once."""
        async with self._lock:
            await cancel(*([self._supervisor] if self._supervisor else []))
        if not self._runs:
            return
        for run in self._runs.values():
            run.stop(for_good=False)
        tasks = [run.task for run in self._runs.values()]
        await asyncio.wait(tasks, timeout=CLOSING_SECONDS)
        await cancel(*tasks)
        with suppress(VideoEvolveError):
            for video_id, record in (await self._records.read()).items():
                if video_id in self._runs and record.worker == self._worker:
                    await self._records.write(replace(record, view=self._runs[video_id].view, worker=""))

    def _running_plan(self, record: SourceRecord) -> SourcePlan | None:
        """The plan of a source that this process runs, or that some server runs or is about to."""
        if run := self._runs.get(record.view.video_id):
            return run.plan
        return record.plan if self._is_server or (self._shared and record.worker) else None

    def _view(self, record: SourceRecord) -> SourceView:
        if run := self._runs.get(record.view.video_id):
            return run.view
        is_deserted = not record.is_over and not (self._shared and record.worker)
        return replace(record.view, state="interrupted") if is_deserted else record.view

    async def _supervise(self) -> None:
        while True:
            try:
                async with self._lock:
                    await self._tend_all()
            except VideoEvolveError as error:
                log.warning("the list of live sources is out of reach: %s", error)
            await asyncio.sleep(min(1.0, self._lease_seconds / 8))

    async def _tend_all(self) -> dict[str, SourceRecord]:
        records = await self._records.read()
        for video_id in list(self._runs):
            if video_id not in records or records[video_id].worker != self._worker:  # removed, or taken over
                await cancel(self._runs.pop(video_id).task)
        self._unchanged_since = {key: value for key, value in self._unchanged_since.items() if key in records}
        for record in records.values():
            with suppress(Conflict, NotFound):  # another process came first, which the next round shows
                await self._tend(record)
        return await self._records.read() if records else records

    async def _tend(self, record: SourceRecord) -> None:
        video_id, quiet = record.view.video_id, self._seconds_unchanged(record)
        if run := self._runs.get(video_id):
            if record.stop_requested:
                run.stop(for_good=True)
            is_done = run.task.done()
            if run.view != record.view or (self._shared and quiet > self._lease_seconds / 4):
                await self._records.write(replace(record, view=run.view, renewals=record.renewals + 1))
            if is_done:
                del self._runs[video_id]
        elif not record.is_over and ((self._is_server and record.plan) or record.stop_requested):
            # A source whose run was interrupted here waits out its lease too, so that it is not retried in a hurry.
            may_be_alive = record.worker == self._worker or (self._shared and record.worker)
            if quiet > self._lease_seconds or not may_be_alive:
                await self._take_over(record)

    async def _take_over(self, record: SourceRecord) -> None:
        """A source that is only to be stopped needs no plan: what it has stored is built, and nothing is opened."""
        view, plan = record.view, record.plan or SourcePlan(b"", record.view.keep, "", by_owner=False)
        await self._records.write(record := replace(record, worker=self._worker, renewals=record.renewals + 1))
        try:
            feed = await self._parts.live.open(view.name, plan.keep, plan.language)
        except VideoEvolveError as error:
            log.warning("%s cannot be taken over yet: %s", view.name, error)
            return
        log.info("taking over %s", view.name)
        self._runs[view.video_id] = run = SourceRun(self._parts, plan, view, feed)
        if record.stop_requested:
            run.stop(for_good=True)

    def _seconds_unchanged(self, record: SourceRecord) -> float:
        seen = self._unchanged_since.get(record.view.video_id)
        if seen is None or seen[0] != record:
            seen = self._unchanged_since[record.view.video_id] = (record, time.monotonic())
        return time.monotonic() - seen[1]


def _checked_source(source: str, hosts: AllowedHosts) -> str:
    """How the source may be shown. A mistyped address can hold a password too, so no error quotes a source."""
    if is_address(source):
        return str(hosts.check(source))
    if hosts != ANY_HOST:
        raise Forbidden(NO_FILES)
    if not os.path.isfile(source):
        raise NotFound("the source is neither a file nor an address that starts with rtsp://, rtsps:// or http(s)://")
    return valid_text(Path(source).name)
