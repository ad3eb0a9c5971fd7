"""An open live source, as its recorder sees it."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from videoevolve.core.concurrency import both
from videoevolve.core.errors import Conflict
from videoevolve.core.live.pacing import DescriptionBudget
from videoevolve.core.live.types import ABANDONED_SECONDS, Live, NewFootage
from videoevolve.core.media import Gap, Media, Segment
from videoevolve.core.ports import Services
from videoevolve.core.videos import Video
from videoevolve.library.builds import cancel
from videoevolve.library.live.builder import LiveBuilder
from videoevolve.library.live.describer import Describer
from videoevolve.library.live.journal import LISTED_GAPS, LiveJournal
from videoevolve.library.views import valid_text

log = logging.getLogger(__name__)

STALL_SECONDS = 10.0
"""How late a segment has to be for the source to count as stalled."""
HEARTBEAT_SECONDS = ABANDONED_SECONDS / 6
"""How often a source that gets no footage writes its record all the same."""
JOIN_SECONDS = 1.0
"""A segment that starts no later than this after the last one follows straight on from it."""


class LiveFeed:
    """Takes a source's segments, and builds its memory in a task of its own. The segments on disk are its queue."""

    def __init__(
        self,
        services: Services,
        journal: LiveJournal,
        newest: Segment | None,
        budget: DescriptionBudget | None,
        announce: Callable[[NewFootage], None],
    ) -> None:
        self._frames, self._journal, self._newest = services.frames, journal, newest
        self.video_id = journal.video.id
        self._describer = Describer(services, journal, budget)
        self._builder = LiveBuilder(services, journal, self._describer, announce)
        self._recorded, self._built = asyncio.Event(), asyncio.Event()
        self._ending = False
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(lambda _: self._built.set())
        self._failure: Exception | None = None

    @property
    def is_open(self) -> bool:
        return not self._task.done()

    @property
    def is_behind(self) -> bool:
        """Whether the source is being sampled less, because the machine has fallen behind."""
        return self._journal.live.behind

    @property
    def position(self) -> str:
        """The recorder's note that was stored with the last segment."""
        return self._newest.position if self._newest else ""

    @property
    def recorded_seconds(self) -> float:
        """The end of the last segment, on the source's clock."""
        return self._newest.end if self._newest else self._journal.video.media.duration

    @property
    def recorded_until(self) -> float | None:
        """The end of the last segment, as a Unix time."""
        origin = self._journal.live.origin
        return origin + self.recorded_seconds if origin is not None and self.recorded_seconds else None

    async def append(self, data: bytes, started: float, seconds: float | None = None, position: str = "") -> Segment:
        """Store a sealed segment whose first picture was taken at the Unix time `started`. The build follows later.

        `seconds` is its exact length, where the recorder knows it. A segment that cannot be read raises
        UnreadableMedia and is not stored. NotFound and Conflict mean that the source was removed or taken over.
        """
        self._require_open()
        if (until := self.recorded_until) is None:
            await self._journal.write(
                lambda video, live: replace(video, live=replace(live, origin=started, outages=()))
            )
        late = 0.0 if until is None else started - until
        start = round(self.recorded_seconds + late, 3) if late > JOIN_SECONDS else self.recorded_seconds
        media = await self._frames.append_segment(self.video_id, data, start, seconds, position)
        if (known := _with_shape(self._journal.video.media, media)) != self._journal.video.media:
            await self._journal.write(
                lambda video, _: replace(video, media=replace(known, duration=video.media.duration))
            )
        self._newest = Segment(media.id, start, round(start + media.duration, 3), position)
        self._built.clear()
        self._recorded.set()
        return self._newest

    async def report_gap(self, reason: str) -> None:
        """Say why no footage has come since the last segment. Each call extends the same gap to the present."""
        self._require_open()
        start, until = self.recorded_seconds, self.recorded_until
        if until is None:
            return
        outage = Gap(start, round(start + max(0.0, time.time() - until), 3), valid_text(reason))

        def reported(video: Video, live: Live) -> Video:
            earlier = [gap for gap in live.outages if gap.start < start][-LISTED_GAPS:]
            # The first reason is the cause. Later ones tell only how trying again went.
            cause = next((gap.reason for gap in live.outages if gap.start == start), outage.reason)
            return replace(video, live=replace(live, outages=(*earlier, replace(outage, reason=cause))))

        await self._journal.write(reported)

    async def caught_up(self) -> None:
        """Wait until everything that was appended can be asked about."""
        self._require_open()
        await self._built.wait()
        self._require_open()

    async def close(self, ended: bool = True) -> None:
        """With `ended`, build what is left and mark the source as ended. Without, stop at once."""
        try:
            if ended:
                self._ending = True
                self._recorded.set()
                await asyncio.wait([self._task])
        finally:
            await cancel(self._task)

    async def abort(self, error: Exception) -> None:
        """Stop at once, and raise `error` from every later call."""
        self._failure = error
        await cancel(self._task)

    def _require_open(self) -> None:
        if not self.is_open:
            raise self._failure or Conflict(f"{self._journal.video.name} is no longer being watched here")

    async def _run(self) -> None:
        try:
            await both(self._build(), self._describer.run())
            await self._journal.write(
                lambda video, live: replace(video, live=replace(live, watching=False, behind=False))
            )
            await self._journal.trim()
        except Exception as error:  # the recorder gets it from its next call
            log.info("building %s has stopped: %s", self.video_id, error)
            self._failure = error

    async def _build(self) -> None:
        while True:
            if self._newest and self._newest.end > self._journal.video.media.duration:
                await self._builder.step(self._newest)
            elif self._ending:
                break
            else:
                self._built.set()
                await self._wait_for_footage()
        await self._builder.finish_speech()
        await self._builder.finish_macro()
        self._describer.finish()

    async def _wait_for_footage(self) -> None:
        """Where none comes for a while, the last words are recognised without it."""
        self._recorded.clear()
        length = self._newest.end - self._newest.start if self._newest else 0.0
        try:
            await asyncio.wait_for(self._recorded.wait(), STALL_SECONDS + length)
        except TimeoutError:
            await self._builder.finish_speech()
            if time.time() - self._journal.live.written > HEARTBEAT_SECONDS:
                await self._heartbeat()

    async def _heartbeat(self) -> None:
        """Shows that the source is still watched, and extends a drop-out that is going on."""
        if ongoing := [gap for gap in self._journal.live.outages if gap.start == self.recorded_seconds]:
            await self.report_gap(ongoing[0].reason)
        else:
            await self._journal.write(lambda video, _: video)


def _with_shape(known: Media, segment: Media) -> Media:
    """A source has the size of its latest pictures, and has sound once any segment had some."""
    width, height = (segment.width, segment.height) if segment.width else (known.width, known.height)
    mime = "video/mp4" if width else "audio/mp4"
    return replace(known, width=width, height=height, has_sound=known.has_sound or segment.has_sound, mime=mime)
