"""The library's videos: taking them in, saying how they stand, and removing them."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from videoevolve.core.codec import content_id
from videoevolve.core.errors import (
    Conflict,
    DiskFull,
    InputError,
    NotFound,
    TechnicalError,
    Unavailable,
    VideoEvolveError,
)
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.media import Media, Transcript
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.ports import Services
from videoevolve.core.ports.frames import Holding
from videoevolve.core.tracing import request_id
from videoevolve.core.videos import LIBRARY, Job, Progress, Video
from videoevolve.library.builds import Builds
from videoevolve.library.ingest import Ingest, recipe_id, subtitles_id
from videoevolve.library.views import VideoPage, VideoView, valid_text
from videoevolve.settings import Settings

MAX_NAME_CHARS = 255
PAGE = 500
UNDER_WAY = ("queued", "building")
STOPPED = "the build was stopped; add the video again to go on from where it was"


@dataclass(frozen=True, slots=True)
class SubtitleFile:
    name: str
    data: bytes


def read_subtitles(path: Path) -> SubtitleFile:
    """One byte past the limit is enough for the frames service to refuse the file."""
    try:
        with path.open("rb") as file:
            return SubtitleFile(path.name, file.read(MAX_SUBTITLE_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def display_name(name: str) -> str:
    """A file's name without its folders, as valid text of a bounded length."""
    last = name.replace("\\", "/").rpartition("/")[2]
    return valid_text(last).replace("\0", "")[:MAX_NAME_CHARS] or "video"


class Catalog:
    def __init__(self, services: Services, settings: Settings, ingest: Ingest, builds: Builds) -> None:
        self._services = services
        self._store = services.store
        self._settings = settings
        self._ingest = ingest
        self._builds = builds
        self._arrivals: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def arriving(self, video_id: str) -> AsyncIterator[None]:
        """Take in a video, one caller at a time. A new one that is refused leaves nothing behind."""
        async with self._arrivals.setdefault(video_id, asyncio.Lock()):
            known = video_id in await self._store.video_ids()
            try:
                yield
            except BaseException as error:
                # During an outage a job may have been queued although its receipt was lost, so the file stays.
                if not known and not isinstance(error, Unavailable) and video_id not in await self._builds.pending():
                    await self._forget(video_id)
                raise
            await self._services.frames.set_claimed(video_id, True)

    async def accept(
        self, media: Media, name: str, subtitles: SubtitleFile | None, language: str, augment: Strategy | None
    ) -> VideoView:
        """Take in a file that the frames service holds."""
        async with self.arriving(media.id):
            cues = None
            if subtitles:
                cues = await self._services.frames.parse_subtitles(subtitles.name, subtitles.data, media.duration)
            video = await self._ingest.register(media, display_name(name), LIBRARY)
            if job := await self._needed(video, cues, language, augment):
                await self._submit(video, job)
        return await self.video(media.id)

    async def redo(self, video_id: str, kind: Literal["rebuild", "reindex"]) -> VideoView:
        """Build or index again with today's settings, and with the subtitles and strategy that it had."""
        video = await self.stored(video_id)
        if video.published is None:
            raise Conflict(f"{video.name} has no memory to {kind} yet; add it first")
        if kind == "rebuild" and (problem := (await self._services.frames.holding(video_id)).problem):
            raise Conflict(f"{video.name} cannot be rebuilt: {problem}")
        async with self.arriving(video_id):
            await self._submit(video, Job("", video_id, LIBRARY, kind, strategy=video.published.strategy))
        return await self.video(video_id)

    async def stored(self, video_id: str) -> Video:
        return await self._store.get_video(LIBRARY, video_id)

    async def all_stored(self) -> AsyncIterator[Video]:
        after = ""
        while page := await self._store.list_videos(LIBRARY, after, PAGE):
            for video in page:
                yield video
            after = page[-1].id

    async def video(self, video_id: str) -> VideoView:
        if views := await self._views((await self.stored(video_id),)):
            return views[0]
        raise NotFound(f"there is no video {video_id}")

    async def videos(self, after: str, limit: int) -> VideoPage:
        found = await self._store.list_videos(LIBRARY, after, limit + 1)
        return VideoPage(await self._views(found[:limit]), found[limit - 1].id if len(found) > limit else None)

    async def remove(self, video_id: str) -> None:
        """Also finishes a removal that was cut short, after which only files are left."""
        if video_id not in await self._store.video_ids() and video_id not in await self._services.frames.held():
            raise NotFound(f"there is no video {video_id}")
        await asyncio.shield(self._forget(video_id))

    async def _forget(self, video_id: str) -> None:
        try:
            await self._store.delete_video(video_id)
        except DiskFull:  # a database needs room even to delete
            await self._services.frames.delete(video_id)
            await self._store.delete_video(video_id)
        await self._builds.stop(video_id)
        await self._services.frames.delete(video_id)

    async def _needed(
        self, video: Video, subtitles: Transcript | None, language: str, augment: Strategy | None
    ) -> Job | None:
        """The job that `add` calls for. What is not given stays as it was, and a changed model rebuilds nothing."""
        published = video.published
        pending = video.id in await self._builds.pending()
        if pending and video.progress.status != "failed" and not (subtitles or language or augment):
            return None
        if published is None:
            return Job("", video.id, LIBRARY, "build", subtitles, language, augment or self._settings.augment.strategy)
        new_subtitles = subtitles is not None and subtitles_id(subtitles) != published.subtitles_id
        new_base = new_subtitles or language not in ("", published.language)
        if published.gaps and published.recipe_id == recipe_id(await self._ingest.recipe()):
            new_base = True
        if not new_base and augment in (None, published.strategy):
            if video.progress.status != "ready" and not pending:
                await self._store.report(LIBRARY, video.id, Progress("ready", fraction=1.0))
            return None
        kind: Literal["build", "augment"] = "build" if new_base else "augment"
        return Job("", video.id, LIBRARY, kind, subtitles, language, augment or published.strategy)

    async def _submit(self, video: Video, job: Job) -> None:
        """Equal requests share a job while it is under way; a retry after a failure never joins the failed one."""
        nonce = uuid.uuid4().hex if video.progress.status == "failed" else ""
        job = replace(job, id=content_id(job, video.added, video.published, nonce), request_id=request_id.get())
        if video.progress.status not in UNDER_WAY:
            await self._store.report(LIBRARY, video.id, Progress("queued"))
        try:
            await self._builds.submit(job)
        except VideoEvolveError:
            await self._store.report(LIBRARY, video.id, video.progress)
            raise

    async def _views(self, videos: tuple[Video, ...]) -> tuple[VideoView, ...]:
        if not videos:
            return ()
        # Only the store is needed to say how a video stands, so that callers can watch it through an outage.
        current = None
        if any(video.published for video in videos):
            with suppress(TechnicalError):
                current = recipe_id(await self._ingest.recipe()), content_id(await self._services.embedding.describe())
        pending = await self._builds.pending()
        views = await asyncio.gather(*(self._view(video, current, video.id in pending) for video in videos))
        return tuple(filter(None, views))

    async def _view(self, video: Video, current: tuple[str, str] | None, pending: bool) -> VideoView | None:
        """None for a video that was removed since it was read."""
        progress = video.progress
        if pending and progress.status not in UNDER_WAY:  # one job has ended, and another may be waiting
            progress = Progress("building", "finishing", progress.fraction)
        elif not pending and progress.status in UNDER_WAY:
            arriving = video.id in self._arrivals and self._arrivals[video.id].locked()
            try:
                video = await self.stored(video.id)  # it may have ended since it was read
            except NotFound:
                return None
            progress = video.progress
            if progress.status in UNDER_WAY and not arriving and video.id not in await self._builds.pending():
                progress = Progress("failed", fraction=progress.fraction, error=STOPPED, error_code="stopped")
        published, media = video.published, video.media
        outdated: Literal["rebuild", "reindex"] | None = None
        if published and current and (published.recipe_id, published.embedders_id) != current:
            outdated = "rebuild" if published.recipe_id != current[0] else "reindex"
        try:
            holding = await self._services.frames.holding(video.id)
        except Unavailable as error:
            holding = Holding(video.id, 0, 0, str(error))
        return VideoView(
            id=video.id,
            name=video.name,
            duration=media.duration,
            status=progress.status,
            progress=progress.fraction,
            stage=progress.stage,
            gaps=published.gaps if published else media.gaps,
            error=progress.error,
            error_code=progress.error_code,
            version_id=published.version_id if published else None,
            searchable=bool(published or video.draft_id),
            augment=published.strategy if published else "none",
            outdated=outdated,
            width=media.width,
            height=media.height,
            mime=media.mime,
            poster_id=published.poster_id if published else None,
            added=video.added,
            disk_bytes=holding.own_bytes + await self._store.stored_bytes(video.id),
            file_problem=holding.problem and valid_text(holding.problem),
        )
