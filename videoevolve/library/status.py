"""How the library's videos stand, from their records, their jobs and their files."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import Literal

from videoevolve.core.codec import content_id
from videoevolve.core.errors import NotFound, TechnicalError, Unavailable
from videoevolve.core.live.types import Live
from videoevolve.core.ports import Services
from videoevolve.core.ports.frames import Holding
from videoevolve.core.videos import LIBRARY, Progress, Video
from videoevolve.library.builds import Builds
from videoevolve.library.ingest import recipe_id
from videoevolve.library.locks import VideoLocks
from videoevolve.library.repair import RepairingIngest
from videoevolve.library.subtitles import KeptSubtitles
from videoevolve.library.views import BuildUsage, LiveView, VideoView, valid_text

UNDER_WAY = ("queued", "building")
BEHIND = "the machine has fallen behind this source, so its newest footage is not in memory yet, and is sampled less"
STOPPED = "the build was stopped; add the video again to go on from where it was"


def damage_of(video: Video, holding: Holding) -> str | None:
    """What has been lost of the files that we keep for a video."""
    if holding.damage:
        return holding.damage
    has_pictures = video.published is not None and video.published.poster_id is not None
    return "its keyframes are missing" if has_pictures and not holding.keyframes else None


def current_name(video: Video, holding: Holding) -> str:
    """A video's name follows its file: it changes with a rename, and passes to new content added from the same path."""
    if holding.replaced:
        name = PurePath(video.name)
        return f"{name.stem} (earlier){name.suffix}"
    return holding.new_name or video.name


def _live_view(live: Live) -> LiveView:
    return LiveView(live.origin, live.start, live.keep, live.is_watched(time.time()), live.behind)


class StatusReader:
    def __init__(self, services: Services, ingest: RepairingIngest, builds: Builds, locks: VideoLocks) -> None:
        self._services = services
        self._store = services.store
        self._ingest = ingest
        self._builds = builds
        self._locks = locks

    async def views(self, videos: tuple[Video, ...]) -> tuple[VideoView, ...]:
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

    async def notices(self, video: Video) -> tuple[str, ...]:
        """What whoever gets an answer from this video should know about its files."""
        with suppress(Unavailable):
            holding = await self._services.frames.holding(video.id)
            file_notice = holding.problem and f"answered from memory alone, since {valid_text(holding.problem)}"
            behind = BEHIND if video.live and video.live.behind else None
            return tuple(filter(None, (file_notice, behind, await self._subtitle_change(video, holding))))
        return ()

    async def _view(self, video: Video, current: tuple[str, str] | None, pending: bool) -> VideoView | None:
        """None for a video that was removed since it was read."""
        progress = video.progress
        if pending and progress.status not in UNDER_WAY:  # one job has ended, and another may be waiting
            progress = Progress("building", "finishing", progress.fraction)
        elif not pending and progress.status in UNDER_WAY:
            arriving = self._locks.is_held(video.id)
            try:
                video = await self._store.get_video(LIBRARY, video.id)  # it may have ended since it was read
            except NotFound:
                return None
            progress = video.progress
            if progress.status in UNDER_WAY and not arriving and video.id not in await self._builds.pending():
                progress = Progress("failed", fraction=progress.fraction, error=STOPPED, error_code="stopped")
                if full := self._ingest.full_disks.get(video.id):
                    progress = replace(progress, error=valid_text(str(full)), error_code=full.code)
        published, media, live = video.published, video.media, video.live
        outdated: Literal["rebuild", "reindex"] | None = None
        if published and current and not video.live and (published.recipe_id, published.embedders_id) != current:
            outdated = "rebuild" if published.recipe_id != current[0] else "reindex"
        try:
            holding = await self._services.frames.holding(video.id)
            damage, changes = damage_of(video, holding), await self._subtitle_change(video, holding)
        except Unavailable as error:
            holding, damage, changes = Holding(video.id, 0, 0, str(error)), None, None
        return VideoView(
            id=video.id,
            name=current_name(video, holding),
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
            has_sound=media.has_sound,
            live=_live_view(live) if live else None,
            poster_id=published.poster_id if published else None,
            added=video.added,
            disk_bytes=holding.own_bytes + await self._store.stored_bytes(video.id),
            file_problem=holding.problem and valid_text(holding.problem),
            language=published.language if published else "",
            damage=damage and valid_text(damage),
            subtitles_problem=changes,
            terms=published.terms if published else (),
            transcript_source=published.transcript_source if published else "none",
            notices=published.notices if published else (),
            usage=BuildUsage(video.progress.input_tokens, video.progress.output_tokens),
        )

    async def _subtitle_change(self, video: Video, holding: Holding) -> str | None:
        if not holding.changed_subtitles:
            return None
        changed = f"{holding.changed_subtitles} has changed since the video was added"
        if await KeptSubtitles(self._services.frames).follows_sidecar(video):
            return f"{changed}: add the video again"
        return f"{changed}: the subtitles that were given stay, unless you pass it with --subtitles"
