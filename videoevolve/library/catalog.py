"""The library's videos: taking them in, saying how they stand, and removing them."""

import asyncio
import logging
import uuid
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Literal

from videoevolve.core.codec import content_id, dumps
from videoevolve.core.errors import Conflict, Damaged, DiskFull, NotFound, Unavailable, VideoEvolveError
from videoevolve.core.media import Media, Transcript
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.ports import Services
from videoevolve.core.tracing import request_id
from videoevolve.core.videos import LIBRARY, Job, Progress, Video, unreadable_video
from videoevolve.library.builds import Builds
from videoevolve.library.collection import require_records
from videoevolve.library.folder import DataFolder
from videoevolve.library.ingest import is_readable, recipe_id, subtitles_id
from videoevolve.library.locks import VideoLocks
from videoevolve.library.repair import RepairingIngest
from videoevolve.library.speech_options import NO_SPEECH_OPTIONS, SpeechOptions
from videoevolve.library.status import UNDER_WAY, StatusReader, damage_of
from videoevolve.library.subtitles import IGNORED, KeptSubtitles, SubtitleFile, parse_subtitle_file, say_the_same
from videoevolve.library.views import VideoPage, VideoView, valid_text
from videoevolve.settings import Settings

log = logging.getLogger(__name__)

MAX_NAME_CHARS = 255
PAGE = 500


def display_name(name: str) -> str:
    """A file's name without its folders, as valid text of a bounded length."""
    last = name.replace("\\", "/").rpartition("/")[2]
    return valid_text(last).replace("\0", "")[:MAX_NAME_CHARS] or "video"


class Catalog:
    """Adds, lists, rebuilds and removes the library's videos."""

    def __init__(
        self, services: Services, settings: Settings, ingest: RepairingIngest, builds: Builds, locks: VideoLocks
    ) -> None:
        self._services = services
        self._store, self._frames = services.store, services.frames
        self._settings = settings
        self._ingest = ingest
        self._builds = builds
        self._locks = locks
        self._folder = DataFolder(settings)
        self._subtitles = KeptSubtitles(services.frames)
        self._status = StatusReader(services, ingest, builds, locks)
        self.on_removal: list[Callable[[str], Awaitable[None]]] = [builds.stop]
        """What ends this process's work on a video that is being removed."""

    @asynccontextmanager
    async def arriving(self, video_id: str) -> AsyncIterator[None]:
        """Take in a video, one caller at a time. A new one that is refused leaves nothing behind."""
        self._folder.require_writable()
        async with self._locks.of(video_id):
            known = bool(await self._store.namespaces_of(video_id))
            # Files that were here before, although no record names them, may be the only copy.
            files_are_new = not known and await self._mark_if_new(video_id)
            try:
                await require_records(self._services)
                yield
            except BaseException as error:
                # During an outage a job may have been queued although its receipt was lost, so the file stays.
                if not known and not isinstance(error, Unavailable) and video_id not in await self._builds.pending():
                    if files_are_new:
                        await self._forget(video_id)
                    else:
                        await self._store.delete_video(video_id)
                        await self._frames.set_claimed(video_id, True)
                raise
            await self._frames.set_claimed(video_id, True)

    async def accept(
        self,
        media: Media,
        name: str,
        subtitles: SubtitleFile | None,
        language: str,
        augment: Strategy | None,
        speech: SpeechOptions = NO_SPEECH_OPTIONS,
    ) -> VideoView:
        """Take in a file that the frames service holds."""
        async with self.arriving(media.id):
            video = await self._ingest.register(media, display_name(name), LIBRARY)
            cues, unused = (IGNORED, None) if speech.ignore_subtitles else await self._usable(video, subtitles)
            damaged = damage_of(video, await self._frames.holding(video.id, thorough=True)) is not None
            if damaged:
                await self._frames.repair(video.id)
            if cues is not None:
                await self._subtitles.keep(video, cues, subtitles.origin if subtitles else "given", language)
            if job := await self._needed(video, cues, language, speech.terms, augment, damaged):
                await self._submit(video, job)
        view = await self.video(media.id)
        return replace(view, subtitles_problem=view.subtitles_problem or unused)

    async def redo(self, video_id: str, kind: Literal["rebuild", "reindex"]) -> VideoView:
        """Build or index again with today's settings, and with the subtitles and strategy that it had."""
        video = await self.stored(video_id)
        if video.live and kind == "rebuild":
            raise Conflict(f"{video.name} is a live source, whose memory is written once, as it is recorded")
        if video.live and video.published:
            from videoevolve.core.live.indexing import restore_vectors

            await restore_vectors(self._services, video)
            return await self.video(video_id)
        if video.published is None:
            raise Conflict(f"{video.name} has no memory to {kind} yet; add it first")
        async with self.arriving(video_id):
            await self._frames.repair(video_id)
            if kind == "rebuild" and (problem := (await self._frames.holding(video_id)).problem):
                raise Conflict(f"{video.name} cannot be rebuilt: {problem}")
            await self._submit(video, Job("", video_id, LIBRARY, kind, strategy=video.published.strategy))
        return await self.video(video_id)

    async def stored(self, video_id: str) -> Video:
        return await self._store.get_video(LIBRARY, video_id)

    async def all_stored(self) -> AsyncIterator[Video]:
        after = ""
        while page := await self._page(after, PAGE):
            for video in page:
                yield video
            after = page[-1].id

    async def revisions(self) -> dict[str, int]:
        """A checksum of each video's record and of whether it has a job. No file is looked at."""
        pending = await self._builds.pending()
        return {video.id: zlib.crc32(dumps((video, video.id in pending))) async for video in self.all_stored()}

    async def video(self, video_id: str) -> VideoView:
        try:
            video = await self.stored(video_id)
        except Damaged:
            video = unreadable_video(LIBRARY, video_id)
        if views := await self._status.views((video,)):
            return views[0]
        raise NotFound(f"there is no video {video_id}")

    async def notices(self, video_id: str) -> tuple[str, ...]:
        return await self._status.notices(await self.stored(video_id))

    async def videos(self, after: str, limit: int) -> VideoPage:
        found = await self._page(after, limit + 1)
        return VideoPage(await self._status.views(found[:limit]), found[limit - 1].id if len(found) > limit else None)

    async def remove(self, video_id: str) -> tuple[str, ...]:
        """Removes a video, and returns the other namespaces that held it. Files of ours with no record go too."""
        self._folder.require_writable()
        namespaces = await self._store.namespaces_of(video_id)
        if not namespaces and video_id not in await self._frames.held():
            raise NotFound(f"there is no video {video_id}")
        await asyncio.shield(self._forget(video_id))
        log.info("removed video %s", video_id)
        return tuple(name for name in namespaces if name != LIBRARY)

    async def _page(self, after: str, limit: int) -> tuple[Video, ...]:
        found = await self._store.list_videos(LIBRARY, after, limit)
        if not found and not after:
            await require_records(self._services)
        return found

    async def _mark_if_new(self, video_id: str) -> bool:
        """Whether a video's files come with this arrival. Those that have yet to come are marked as unclaimed."""
        if video_id in await self._frames.unclaimed(0.0):
            return True
        if (await self._frames.holding(video_id)).own_bytes:
            return False
        await self._frames.set_claimed(video_id, False)
        return True

    async def _forget(self, video_id: str) -> None:
        with suppress(DiskFull):  # with the mark, a collection finishes a removal that was killed
            await self._frames.set_claimed(video_id, False)
        try:
            await self._store.delete_video(video_id)
        except DiskFull:  # a database needs room even to delete
            await self._frames.delete(video_id)
            await self._store.delete_video(video_id)
        for stop in self.on_removal:
            await stop(video_id)
        await self._frames.delete(video_id)

    async def _usable(self, video: Video, file: SubtitleFile | None) -> tuple[Transcript | None, str | None]:
        """The subtitles that the video gets from this file. Where it keeps those that it has, a sentence on why."""
        if file is None:
            return None, None
        cues = await parse_subtitle_file(self._frames, file, video.media)
        if not file.replaces and (video.published or video.id in await self._builds.pending()):
            return None, f"{valid_text(file.name)} is not used: the video keeps the words that it has"
        if file.origin == "beside" and not await self._subtitles.follows_sidecar(video):
            with suppress(Damaged):
                if video.published and video.published.subtitles_id:
                    stored = await self._ingest.published_subtitles(video.id, video.published)
                    if say_the_same(stored, cues):
                        return None, None
            ignored = video.published and video.published.subtitles_id == subtitles_id(IGNORED)
            reason = "subtitles are ignored for this video" if ignored else "the subtitles that were given stay"
            return None, f"{valid_text(file.name)} is not used: {reason}"
        if not cues.cues and video.published:  # a bad file does not undo a memory
            return None, cues.notices[0]
        return cues, None

    async def _needed(
        self,
        video: Video,
        subtitles: Transcript | None,
        language: str,
        terms: tuple[str, ...],
        augment: Strategy | None,
        damaged: bool,
    ) -> Job | None:
        """The job that an `add` calls for.

        Options that are not given stay as they were; a changed model starts no job.
        """
        published = video.published
        pending = video.id in await self._builds.pending()
        if pending and video.progress.status != "failed" and not (subtitles or language or terms or augment):
            return None
        if published is None:
            strategy = augment or self._settings.augment.strategy
            return Job("", video.id, LIBRARY, "build", subtitles, language, strategy, terms=terms)
        if not pending and not await is_readable(self._store, published):
            strategy = augment or published.strategy
            return Job("", video.id, LIBRARY, "rebuild", subtitles, language, strategy, terms=terms)
        wanted = await self._subtitles.pending(video.id) if subtitles is None else subtitles
        # A build that is under way may publish other subtitles than those that are published now.
        new_subtitles = wanted is not None and (pending or subtitles_id(wanted) != published.subtitles_id)
        new_base = new_subtitles or language not in ("", published.language) or terms not in ((), published.terms)
        if published.gaps and published.recipe_id == recipe_id(await self._ingest.recipe()):
            new_base = True
        if not new_base and augment in (None, published.strategy):
            if damaged:
                return Job("", video.id, LIBRARY, "reindex", strategy=published.strategy)
            if video.progress.status != "ready" and not pending:
                await self._store.report(LIBRARY, video.id, Progress("ready", fraction=1.0))
            return None
        kind: Literal["build", "augment"] = "build" if new_base else "augment"
        return Job("", video.id, LIBRARY, kind, subtitles, language, augment or published.strategy, terms=terms)

    async def _submit(self, video: Video, job: Job) -> None:
        """Submits a job. Equal requests share one while it runs, but a retry after a failure gets a new one."""
        if job.subtitles is None and job.kind in ("build", "rebuild"):
            job = replace(job, subtitles=await self._subtitles.pending(video.id))
        nonce = uuid.uuid4().hex if video.progress.status == "failed" else ""
        job = replace(job, id=content_id(job, video.added, video.published, nonce), request_id=request_id.get())
        if video.progress.status not in UNDER_WAY:
            await self._store.report(LIBRARY, video.id, Progress("queued"))
        try:
            await self._builds.submit(job)
        except VideoEvolveError:
            await self._store.report(LIBRARY, video.id, video.progress)
            raise
