"""Opens live sources by name, and tells listeners of their new footage."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from videoevolve.core.errors import Conflict, InputError, NotFound
from videoevolve.core.live.pacing import DescriptionBudget
from videoevolve.core.live.types import Live, NewFootage, source_id
from videoevolve.core.media import Media, Span
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.ports import Services
from videoevolve.core.videos import LIBRARY, Progress, Video
from videoevolve.library.catalog import Catalog, display_name
from videoevolve.library.ingest import Ingest
from videoevolve.library.live.journal import LiveJournal

if TYPE_CHECKING:
    from videoevolve.library.live.feed import LiveFeed

log = logging.getLogger(__name__)

Listener = Callable[[NewFootage], None]

LONGEST_BLOCK = 600.0
BLOCKS_KEPT = 24
"""Footage is dropped a block at a time, so a short `keep` gets short blocks."""


def block_seconds(keep: float | None) -> float:
    """A whole number of Macros."""
    return min(LONGEST_BLOCK, max(1.0, keep // BLOCKS_KEPT // MACRO_SECONDS) * MACRO_SECONDS) if keep else LONGEST_BLOCK


class LiveSources:
    def __init__(self, services: Services, catalog: Catalog, ingest: Ingest) -> None:
        self._services, self._catalog, self._ingest = services, catalog, ingest
        self._feeds: dict[str, LiveFeed] = {}
        self._listeners: list[Listener] = []
        self._budget = DescriptionBudget()
        catalog.on_removal.append(self.stop)

    async def open(self, name: str, keep: float | None = None, language: str = "") -> "LiveFeed":
        """Create the source with this name, or go on with it. Another process that is writing it loses it."""
        from videoevolve.library.live.feed import LiveFeed

        if keep is not None and not 0 < keep < math.inf:
            raise InputError("the time for which footage is kept must be above zero")
        services, video_id = self._services, source_id(name)
        card, recipe = await services.writer.describe(), await self._ingest.recipe(language)
        live = Live(recipe, await services.embedding.describe(), block_seconds(keep), keep)
        media = Media(video_id, 0.0, 0, 0, False, "video/mp4", 0)
        new = Video(video_id, LIBRARY, display_name(name), media, time.time(), Progress("ready"), live=live)
        async with self._catalog.arriving(video_id):
            if (feed := self._feeds.get(video_id)) and feed.is_open:
                raise Conflict(f"{name} is being watched already")
            journal = await self._take_over(new)
            await services.frames.create_source(video_id)
            await journal.finish_deleting()
            newest = next(iter(await services.frames.segments(video_id, Span(math.inf, math.inf))), None)
            feed = LiveFeed(services, journal, newest, None if card.reads_cues else self._budget, self._announce)
            self._feeds = {key: each for key, each in self._feeds.items() if each.is_open} | {video_id: feed}
        return feed

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Call `listener` after each publication of a source that is open here. Returns a function that stops it."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def stop(self, video_id: str) -> None:
        """Stop building a source that is being removed. Its recorder gets NotFound."""
        if feed := self._feeds.pop(video_id, None):
            await feed.abort(NotFound("the video was removed"))

    async def close(self) -> None:
        for feed in list(self._feeds.values()):
            await feed.close(ended=False)

    async def _take_over(self, new: Video) -> LiveJournal:
        """Write the next revision. The last writer may get in one more first, and then this is tried again."""
        wanted = new.live
        assert wanted

        def reopened(video: Video, old: Live) -> Video:
            # New footage follows today's settings, but one index cannot mix the vectors of two embedders.
            return replace(video, live=replace(old, recipe=wanted.recipe, keep=wanted.keep, watching=True))

        while True:
            stored = await self._services.store.add_video(new)
            if not stored.live:
                raise Conflict(f"the library has another video with the id of {new.name}; remove it first")
            journal = LiveJournal(self._services, stored)
            with suppress(Conflict):
                await journal.write(reopened)
                return journal

    def _announce(self, footage: NewFootage) -> None:
        for listener in list(self._listeners):
            try:
                listener(footage)
            except Exception:
                log.exception("a listener of live footage failed")
