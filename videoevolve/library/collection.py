"""Garbage collection: deletes what interrupted work left behind, and keyframes that no memory uses.

Files are never deleted merely because no record names them, since the records may be missing or from an older backup. A
video's files go only if they are marked as unclaimed, which they are while the video is being added or removed.
"""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from videoevolve.core.errors import Damaged, VideoEvolveError
from videoevolve.core.ports import Services
from videoevolve.core.videos import LIBRARY
from videoevolve.library.folder import DataFolder
from videoevolve.library.locks import VideoLocks

log = logging.getLogger(__name__)

ROUND_SECONDS = 300.0
"""How often a server collects."""
IN_FLIGHT_SECONDS = 3600.0
"""How long an upload or an import may stand still before it counts as abandoned."""
DUE_AT_ONCE = 4
"""How many videos are collected after a build. Each build makes at most one due, so a few keep up."""
DUE_PER_ROUND = 1000


async def require_records(services: Services) -> None:
    """Raise where the store is empty but the library has files, which means that its records have been lost."""
    if await services.store.list_videos(LIBRARY, "", 1) or await services.store.video_ids():
        return
    unclaimed = set(await services.frames.unclaimed(0.0))
    orphans = set(await services.frames.held()) - unclaimed
    if orphans:  # a second look, since a video may have arrived or left meanwhile
        orphans -= set(await services.frames.unclaimed(0.0))
        orphans &= set(await services.frames.held())
    if orphans and not await services.store.video_ids():
        raise Damaged(
            f"the store has no records, but there are files of {len(orphans)} videos; restore the store from a backup,"
            " or remove those videos by the ids that `videoevolve doctor` gives"
        )


class Collector:
    """Collects one library's garbage. `alone` says that no other process uses the same store or files."""

    def __init__(self, services: Services, folder: DataFolder, locks: VideoLocks, *, alone: bool) -> None:
        self._services = services
        self._store, self._frames = services.store, services.frames
        self._folder = folder
        self._locks = locks
        self._alone = alone

    async def at_opening(self) -> None:
        """Collects as the library opens. If this process is alone, every leftover is a dead process's."""
        if self._alone:
            with _postponing():
                await self._leftovers(0.0)
            await self.collect_some()

    async def collect_some(self) -> None:
        """Collects a few of the videos whose replaced versions have expired."""
        with _postponing():
            await self._keyframes(await self._store.collect_due(DUE_AT_ONCE))

    async def run_rounds(self) -> None:
        """A server's loop. Its first round looks at every video's keyframes, and later ones at those that are due."""
        first = True
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            await self.round(everything=first)
            first = False

    async def round(self, *, everything: bool) -> None:
        with _postponing():
            await self._leftovers(IN_FLIGHT_SECONDS)
            await self._store.collect()
            due = await self._store.collect_due(DUE_PER_ROUND)
            await self._keyframes(await self._store.video_ids() if everything else due)

    async def _leftovers(self, seconds: float) -> None:
        """Deletes the files of uploads, imports and removals that have stood still for `seconds`."""
        await asyncio.to_thread(self._folder.clear_spool, seconds)
        await self._frames.clear_scratch(seconds)
        if unclaimed := await self._frames.unclaimed(seconds):
            await require_records(self._services)
        for video_id in unclaimed:
            with _postponing():
                if not self._locks.is_held(video_id):
                    await self._unclaimed(video_id)

    async def _unclaimed(self, video_id: str) -> None:
        """Deletes an unclaimed video that never fully arrived, or else marks it as claimed."""
        async with self._locks.of(video_id):
            namespaces = await self._store.namespaces_of(video_id)
            if not namespaces or (namespaces == (LIBRARY,) and await self._is_half_imported(video_id)):
                log.warning("deleted what an interrupted add, import or remove left of video %s", video_id)
                await self._store.delete_video(video_id)
                await self._frames.delete(video_id)
                return
            await self._frames.set_claimed(video_id, True)
        if LIBRARY in namespaces:
            await self._keyframes((video_id,))

    async def _is_half_imported(self, video_id: str) -> bool:
        """Whether a video has no memory, and no file or job that could make one."""
        video = await self._store.get_video(LIBRARY, video_id)
        if video.published or video.draft_id or video_id in await self._store.unfinished():
            return False
        return (await self._frames.holding(video_id)).problem is not None

    async def _keyframes(self, video_ids: Iterable[str]) -> None:
        """Deletes the keyframes of these videos that no stored version names."""
        for video_id in video_ids:
            if self._locks.is_held(video_id):
                continue
            async with self._locks.of(video_id):
                with _postponing():
                    base_ids = {version.base_id for version in await self._store.settled_versions(video_id)}
                    bases = [await self._store.get_base(video_id, base_id) for base_id in base_ids]
                    keep = {keyframe.id for base in bases for macro in base.macros for keyframe in macro.keyframes}
                    if bases:
                        await self._frames.drop_keyframes(video_id, tuple(keep), 0.0 if self._alone else ROUND_SECONDS)


@contextmanager
def _postponing() -> Iterator[None]:
    """Logs and swallows a failure, so that collection never fails the command that it runs beside."""
    try:
        yield
    except (VideoEvolveError, OSError) as error:
        log.info("collection is put off: %s", error)
