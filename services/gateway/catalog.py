"""The library's videos: taking them in, saying how they stand, and removing them."""

import asyncio
import os
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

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
from videoevolve.core.videos import LIBRARY, Job, Progress, Published, Video
from videoevolve.services.gateway.builds import Builds
from videoevolve.services.gateway.ingest import Ingest, recipe_id, subtitles_id
from videoevolve.services.gateway.views import VideoPage, VideoView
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
    return os.fsencode(last).decode(errors="replace").replace("\0", "")[:MAX_NAME_CHARS] or "video"


class Catalog:
    def __init__(self, services: Services, settings: Settings, ingest: Ingest, builds: Builds) -> None:
        self._services = services
        self._store = services.store
        self._settings = settings
        self._ingest = ingest
        self._builds = builds

    async def accept(
        self, media: Media, name: str, subtitles: SubtitleFile | None, language: str, augment: Strategy | None
    ) -> VideoView:
        """Take in a file that the frames service holds. A new one that is refused leaves nothing behind."""
        known = media.id in await self._store.video_ids()
        try:
            cues = None
            if subtitles:
                cues = await self._services.frames.parse_subtitles(subtitles.name, subtitles.data, media.duration)
            video = await self._ingest.register(media, display_name(name), LIBRARY)
            if job := await self._needed(video, cues, language, augment):
                await self._submit(video, job)
        except VideoEvolveError as error:
            # During an outage the job may have been queued although its receipt was lost, so the file stays.
            if not known and not isinstance(error, Unavailable):
                await self._forget(media.id)
            raise
        return await self.video(media.id)

    async def redo(self, video_id: str, kind: Literal["rebuild", "reindex"]) -> VideoView:
        """Build or index again with today's settings, and with the subtitles and strategy that it had."""
        video = await self.stored(video_id)
        if video.published is None:
            raise Conflict(f"{video.name} has no memory to {kind} yet; add it first")
        if kind == "rebuild" and (problem := (await self._services.frames.holding(video_id)).problem):
            raise Conflict(f"{video.name} cannot be rebuilt: {problem}")
        await self._submit(video, replace(await self._as_before(video.id, video.published), kind=kind))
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
        return (await self._views((await self.stored(video_id),)))[0]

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
        await self._services.frames.delete(video_id)

    async def _needed(
        self, video: Video, subtitles: Transcript | None, language: str, augment: Strategy | None
    ) -> Job | None:
        """The job that `add` calls for. What is not given stays as it was, and a changed model rebuilds nothing."""
        published = video.published
        if published is None:
            return Job("", video.id, LIBRARY, "build", subtitles, language, augment or self._settings.augment.strategy)
        new_subtitles = subtitles is not None and subtitles_id(subtitles) != published.subtitles_id
        new_base = new_subtitles or language not in ("", published.language)
        if published.gaps and published.recipe_id == recipe_id(await self._ingest.recipe()):
            new_base = True
        if not new_base and augment in (None, published.strategy):
            if video.progress.status != "ready" and await self._builds.abandoned(video.id):
                await self._store.report(LIBRARY, video.id, Progress("ready", fraction=1.0))
            return None
        before = await self._as_before(video.id, published)
        return replace(
            before,
            kind="build" if new_base else "augment",
            subtitles=subtitles or before.subtitles,
            language=language or before.language,
            strategy=augment or before.strategy,
        )

    async def _as_before(self, video_id: str, published: Published) -> Job:
        subtitles = None
        if published.subtitles_id:
            version = await self._store.get_version(published.version_id)
            subtitles = (await self._store.get_base(video_id, version.base_id)).transcript
        return Job("", video_id, LIBRARY, "build", subtitles, published.language, published.strategy)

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
        return tuple(await asyncio.gather(*(self._view(video, current) for video in videos)))

    async def _view(self, video: Video, current: tuple[str, str] | None) -> VideoView:
        progress = video.progress
        if progress.status in UNDER_WAY and await self._builds.abandoned(video.id):
            video = await self.stored(video.id)  # it may have ended since it was read
            progress = video.progress
            if progress.status in UNDER_WAY:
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
            file_problem=holding.problem,
        )
