"""The one writer of a live source's record. Each write publishes a new version."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from videoevolve.core.codec import content_id
from videoevolve.core.live.composition import gaps_from
from videoevolve.core.live.types import Chunk, Live
from videoevolve.core.live.versions import LiveVersionId
from videoevolve.core.memory.hierarchy import omission_notices
from videoevolve.core.ports import Services
from videoevolve.core.videos import Progress, Published, Video
from videoevolve.library.ingest import recipe_id
from videoevolve.library.live.retries import patiently

LISTED_GAPS = 100
"""How many of the latest gaps, and of the latest omissions, a listing shows."""
GRACE_SECONDS = 30.0
"""How long dropped footage stays after it has left the served version, for the queries that are under way."""


class LiveJournal:
    def __init__(self, services: Services, video: Video) -> None:
        self._store, self._frames = services.store, services.frames
        self.video = video
        self._turn = asyncio.Lock()

    @property
    def live(self) -> Live:
        assert self.video.live
        return self.video.live

    async def write(self, change: Callable[[Video, Live], Video], chunk: Chunk | None = None) -> None:
        """Store a change together with a chunk. Raises NotFound or Conflict once the source is no longer ours."""
        async with self._turn:
            video = _next_revision(change(self.video, self.live), self.video, chunk)
            await patiently(lambda: self._store.put_live(video, chunk))
            self.video = video

    async def add(self, chunk: Chunk) -> None:
        await self.write(lambda video, _: video, chunk)

    async def trim(self) -> None:
        """Delete the blocks that have left the served version. Once the source has ended, that is done at once."""
        live = self.live
        limit = _first_kept(live, self.video.media.duration - GRACE_SECONDS) if live.watching else live.start
        if (before := min(limit, live.start)) > live.deleted:
            await self.write(lambda video, now: replace(video, live=replace(now, deleted=before)))
            await self.finish_deleting()

    async def finish_deleting(self) -> None:
        """Also for a source that is opened again, since its last process may have died while deleting."""
        if before := self.live.deleted:
            await patiently(lambda: self._frames.drop_footage(self.video.id, before))
            await patiently(lambda: self._store.drop_blocks(self.video.id, round(before / self.live.block_seconds)))


def _first_kept(live: Live, end: float) -> float:
    """The start of the oldest block that `keep` still reaches into."""
    return max(0.0, (end - live.keep) // live.block_seconds * live.block_seconds) if live.keep else 0.0


def _next_revision(video: Video, before: Video, chunk: Chunk | None) -> Video:
    """The changed record, with its revision, its first kept time and its published pointer brought up to date."""
    live, added = video.live, chunk or Chunk(0)
    assert live
    start = max(live.start, _first_kept(live, video.media.duration))
    live = replace(
        live,
        revision=live.revision + 1,
        written=time.time(),
        start=start,
        gaps=gaps_from(start, (*live.gaps, *added.gaps))[-LISTED_GAPS:],
        left_out=gaps_from(start, (*live.left_out, *added.left_out))[-LISTED_GAPS:],
    )
    video = replace(video, live=live, progress=Progress("ready", fraction=1.0))
    if not video.media.duration:
        return video
    earlier = before.published or Published("")
    published = Published(
        version_id=str(LiveVersionId.latest(video)),
        recipe_id=recipe_id(live.recipe),
        embedders_id=content_id(live.embedders),
        language=live.recipe.language,
        gaps=gaps_from(start, (*live.gaps, *live.outages)),
        poster_id=next((each.id for each in reversed(added.keyframes) if not each.repeat), earlier.poster_id),
        transcript_source="speech" if added.cues else earlier.transcript_source,
        notices=omission_notices(live.left_out),
        origin=live.origin,
    )
    return replace(video, published=published)
