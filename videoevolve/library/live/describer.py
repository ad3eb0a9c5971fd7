"""The notes track of a live source. It runs beside the cheap tracks, and leaves out what it has no time for."""

import asyncio
import logging
from collections import deque
from contextlib import nullcontext, suppress

from videoevolve.core.errors import Conflict, NotFound
from videoevolve.core.live.indexing import ChunkIndexer
from videoevolve.core.live.pacing import DescriptionBudget
from videoevolve.core.live.seeing import describe, one_scene
from videoevolve.core.live.types import Chunk
from videoevolve.core.media import Cue, Gap, Window
from videoevolve.core.memory.hierarchy import macro_index
from videoevolve.core.ports import Services
from videoevolve.library.live.journal import LiveJournal
from videoevolve.library.live.retries import Retries
from videoevolve.library.views import valid_text

log = logging.getLogger(__name__)

WAITING_MACROS = 2
OUTAGE_SECONDS = 15.0
"""How long a description waits for a model server that is away."""
KEPT_CUES = 200
FAILED = "Some footage could not be described in words"
UNDESCRIBED = "There was no time to describe some footage in words; its pictures can still be searched"


class Describer:
    def __init__(self, services: Services, journal: LiveJournal, budget: DescriptionBudget | None) -> None:
        """Without a `budget` the Writer is a server's, and costs this machine nothing."""
        self._services, self._journal, self._budget = services, journal, budget
        self._indexer = ChunkIndexer(services)
        self._retries = Retries(OUTAGE_SECONDS)
        self._waiting: deque[Window] = deque()
        self._more = asyncio.Event()
        self._closing = asyncio.Event()
        self.cues: deque[Cue] = deque(maxlen=KEPT_CUES)
        """The latest speech, for a Writer that puts it into the notes."""

    async def offer(self, window: Window) -> None:
        """Queue a finished Macro. Where the queue is full, the oldest is left out."""
        self._waiting.append(window)
        self._more.set()
        if len(self._waiting) > WAITING_MACROS:
            old = self._waiting.popleft()
            await self._store(Chunk(macro_index(old.start), left_out=(Gap(old.start, old.end, UNDESCRIBED),)))

    def finish(self) -> None:
        """Make `run` describe what is waiting without further delay, and then return."""
        self._closing.set()
        self._more.set()

    async def run(self) -> None:
        while self._waiting or not self._closing.is_set():
            if not self._waiting:
                self._more.clear()
                await self._more.wait()
                continue
            in_full = await self._wait_for_time()
            window = self._waiting.popleft()
            with self._budget.spending() if self._budget else nullcontext():
                chunk = await self._describe(window if in_full else one_scene(window))
            await self._store(chunk)

    async def _wait_for_time(self) -> bool:
        """Returns whether there is time for a whole Macro. Otherwise only one of its scenes is described."""
        if not self._budget:
            return True
        with suppress(TimeoutError):
            await asyncio.wait_for(self._closing.wait(), self._budget.seconds_to_wait())
        return self._budget.has_plenty() and not self._journal.live.behind

    async def _store(self, chunk: Chunk) -> None:
        """A Macro may have been dropped while it waited."""
        if chunk.macro >= macro_index(self._journal.live.start):
            await self._journal.add(chunk)

    async def _describe(self, window: Window) -> Chunk:
        macro, video = macro_index(window.start), self._journal.video
        cues = tuple(cue for cue in self.cues if cue.start < window.end and cue.end > window.start)
        if not (window.frames or cues):
            return Chunk(macro)
        try:
            chunk = Chunk(
                macro, notes=await self._retries.run(lambda: describe(self._services, video.id, window, cues))
            )
            await self._retries.run(lambda: self._indexer.embed_texts(self._journal.video, chunk))
        except (NotFound, Conflict):
            raise
        except Exception as error:  # the source goes on, since its other tracks may still work
            log.warning("%s could not be described: %s", video.name, error)
            return Chunk(macro, left_out=(Gap(window.start, window.end, valid_text(f"{FAILED}: {error}")),))
        return chunk
