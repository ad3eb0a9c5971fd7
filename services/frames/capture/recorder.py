"""Keeps a source recorded: opens it, and after a drop-out opens it again, with backoff."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import av

from videoevolve.core.capture import RecordedSegment, RecorderNotice
from videoevolve.core.codec import loads_if_whole
from videoevolve.core.errors import InputError, VideoEvolveError
from videoevolve.library.addresses import AllowedHosts, origin_of, shown_address
from videoevolve.services.frames.capture.connection import Connection, PositionNotFound, RecorderEvent
from videoevolve.services.frames.capture.feed import Dropout, Feed, Refusal
from videoevolve.services.frames.capture.growing_file import GrowingFile
from videoevolve.services.frames.capture.hls import HlsFeed
from videoevolve.services.frames.capture.position import SourcePosition
from videoevolve.services.frames.capture.rtsp import RtspFeed
from videoevolve.settings import WatchSettings

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0
REPEAT_NOTICE_SECONDS = 600.0
"""The same notice is not given again sooner than this."""
WAITING_EVENTS = 16
"""The most segments that wait in memory to be stored. With as many, the source is not read."""
NOT_WATCHED = "the source was not being watched"


class Recorder:
    """`position` is that of the last segment that an earlier recording of this source gave, or empty."""

    def __init__(self, source: str | Path, hosts: AllowedHosts, settings: WatchSettings, position: str) -> None:
        self._source = source
        self._name = source.name if isinstance(source, Path) else shown_address(source)
        self._hosts = hosts
        self._settings = settings
        self._position = loads_if_whole(position.encode(), SourcePosition)
        self._stopping = threading.Event()
        self._reading = False
        self._has_worked = False
        self._outage = ""
        self._gap_reason = NOT_WATCHED
        self._pause = FIRST_PAUSE
        self._noticed: dict[str, float] = {}

    def stop(self) -> None:
        self._stopping.set()

    async def events(self) -> AsyncIterator[RecorderEvent]:
        """FFmpeg blocks, so it runs in a thread of its own."""
        loop, room = asyncio.get_running_loop(), threading.Semaphore(WAITING_EVENTS)
        queue: asyncio.Queue[RecorderEvent | Exception | None] = asyncio.Queue()

        def run() -> None:
            outcome = None
            try:
                for event in self.record():
                    room.acquire()
                    loop.call_soon_threadsafe(queue.put_nowait, event)
            except VideoEvolveError as error:
                outcome = error
            except Exception as error:  # its text may quote the address
                outcome = VideoEvolveError(f"the recorder of {self._name} failed with {type(error).__name__}")
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(queue.put_nowait, outcome)

        threading.Thread(target=run, name="recorder", daemon=True).start()
        try:
            while True:
                # A thread that is only trying to connect holds no footage, and is not waited for.
                is_over = self._stopping.is_set() and not self._reading
                await asyncio.sleep(0)  # what the thread has sent so far reaches the queue
                if is_over and queue.empty():
                    return
                try:
                    async with asyncio.timeout(0.25):
                        item = await queue.get()
                except TimeoutError:
                    continue
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                room.release()
                yield item
        finally:
            self.stop()
            room.release(2**20)

    def record(self) -> Iterator[RecorderEvent]:
        resume = True
        while not self._stopping.is_set():
            with closing(self._new_feed()) as feed:
                failure: Exception | None = None
                try:
                    yield from self._read(feed, resume)
                except PositionNotFound:
                    resume = False
                    continue
                except (av.FFmpegError, Dropout) as error:
                    failure = error
            failure, resume = feed.failure or failure, True
            if self._stopping.is_set() or (feed.finished and not failure):
                return
            yield from self._drop_out(failure)

    def _new_feed(self) -> Feed:
        source, settings = self._source, self._settings
        if isinstance(source, Path):
            return GrowingFile(source, settings.file_idle_seconds, self._stopping)
        if origin_of(source).scheme.startswith("rtsp"):
            return RtspFeed(source, self._hosts, settings.stall_seconds)
        return HlsFeed(source, self._hosts, settings.stall_seconds, self._stopping)

    def _read(self, feed: Feed, resume: bool) -> Iterator[RecorderEvent]:
        with feed.open() as container:
            connection = Connection(feed, container, self._settings.segment_seconds, self._position, resume=resume)
            self._reading = True
            try:
                for event in connection.record(self._stopping):
                    if isinstance(event, RecordedSegment):
                        yield from self._on_segment(event)
                    elif self._is_news(event.message):
                        yield event
            finally:
                self._reading, self._position = False, connection.position

    def _on_segment(self, segment: RecordedSegment) -> Iterator[RecorderEvent]:
        if self._outage:
            yield RecorderNotice(f"{self._name} is being recorded again")
        reason = self._outage or self._gap_reason or segment.gap_reason
        is_after_gap = self._position is not None and segment.started_at > self._position.ended_at
        self._position = loads_if_whole(segment.position.encode(), SourcePosition)
        self._has_worked, self._outage, self._gap_reason, self._pause = True, "", "", FIRST_PAUSE
        yield replace(segment, gap_reason=(reason or "the source sent no keyframe") if is_after_gap else "")

    def _drop_out(self, failure: Exception | None) -> Iterator[RecorderNotice]:
        """Says once what is wrong, however many attempts fail, and waits."""
        if isinstance(failure, InputError):
            cause = f"{self._name} leads to an address that is refused: {failure}"
        else:
            cause = f"{self._name} {self._cause(failure)}"
        if isinstance(failure, Refusal | InputError) and not self._has_worked and not self._position:
            raise type(failure)(cause) if isinstance(failure, InputError) else InputError(cause)
        if isinstance(self._source, Path) and isinstance(failure, Refusal | av.FFmpegError | None):
            raise InputError(cause)  # reading the same bytes again would fail in the same way
        if not self._outage:
            self._outage = cause
            yield RecorderNotice(cause, connected=False)
        self._stopping.wait(self._pause)
        self._pause = min(2 * self._pause, LONGEST_PAUSE)

    def _cause(self, failure: Exception | None) -> str:
        """FFmpeg's errors quote the address, so only the name of their code is used."""
        if failure is None:
            return "stopped sending"
        if isinstance(failure, av.ExitError | av.TimeoutError):
            return f"has sent nothing for {self._settings.stall_seconds:g} seconds"
        if isinstance(failure, av.InvalidDataError):
            return "sends something that is not video"
        if isinstance(failure, av.FFmpegError):
            return f"cannot be read ({failure.strerror})"
        return str(failure)

    def _is_news(self, message: str) -> bool:
        now = time.monotonic()
        self._noticed = {text: when for text, when in self._noticed.items() if now - when < REPEAT_NOTICE_SECONDS}
        is_news = message not in self._noticed
        self._noticed.setdefault(message, now)
        return is_news
