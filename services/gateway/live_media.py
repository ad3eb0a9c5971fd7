"""Plays a live source: a range of its segments as one MP4, which is kept while a player asks for its parts."""

import asyncio
import tempfile
import threading
import weakref
from collections.abc import AsyncIterator

from cachetools import LRUCache

from videoevolve.core.errors import NotFound
from videoevolve.core.limits import MAX_CLIP_SECONDS
from videoevolve.core.media import Span
from videoevolve.core.ports import Frames
from videoevolve.core.videos import Video

KEPT_EXCERPTS = 4
KEPT_SECONDS = 300.0
"""After this an excerpt is made again, so that no copy of footage outlasts `keep` or a removal for long."""
READ_BYTES = 2**20


def playable_span(video: Video, start: float | None, end: float | None) -> Span:
    """The range asked for, within the footage. Without a start it is the latest that one file may hold."""
    assert video.live
    last = video.media.duration if end is None else min(end, video.media.duration)
    if not video.media.duration:
        raise NotFound(f"{video.name} has no footage yet")
    if start is None:
        start = max(video.live.start, round(last - MAX_CLIP_SECONDS + 0.001, 3))
    elif last <= video.live.start:
        raise NotFound("that footage is no longer kept")
    return Span(start, min(last, round(start + MAX_CLIP_SECONDS - 0.001, 3)) if end is None else last)


class ExcerptFile:
    """An MP4 in a temporary file without a name, which goes when its last reader has finished."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0

    async def fill(self, chunks: AsyncIterator[bytes]) -> None:
        async for chunk in chunks:
            self.size += await asyncio.to_thread(self._file.write, chunk)

    async def read(self, offset: int, length: int) -> AsyncIterator[bytes]:
        for first in range(offset, offset + length, READ_BYTES):
            yield await asyncio.to_thread(self._read, first, min(READ_BYTES, offset + length - first))

    def _read(self, offset: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)


class Excerpts:
    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._kept: LRUCache[tuple[str, float, Span], ExcerptFile] = LRUCache(KEPT_EXCERPTS)

    def kept(self, video: Video, span: Span) -> ExcerptFile | None:
        return self._kept.get((video.id, video.added, span))

    async def make(self, video: Video, span: Span) -> ExcerptFile:
        excerpt, key = ExcerptFile(), (video.id, video.added, span)
        await excerpt.fill(self._frames.excerpt(video.id, span, video.published.language if video.published else ""))
        self._kept[key] = excerpt
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._kept.pop, key, None)
        return excerpt
