"""The library as this process serves it: to the REST routes, and to an embedded client."""

import logging
from pathlib import Path
from typing import Protocol

from videoevolve.core.media import Media
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.ports import Services
from videoevolve.library.builds import Builds, DirectBuilds, QueuedBuilds
from videoevolve.library.catalog import Catalog, read_subtitles
from videoevolve.library.doctor import diagnose
from videoevolve.library.estimate import estimate
from videoevolve.library.ingest import Ingest
from videoevolve.library.queries import Queries
from videoevolve.library.views import Diagnosis, Estimate, VideoView
from videoevolve.settings import Settings

log = logging.getLogger(__name__)


class Files(Protocol):
    """How a file of this machine reaches the frames service."""

    async def link(self, path: Path) -> Media: ...

    async def identify(self, path: Path) -> str: ...


class Library:
    """With `queued`, jobs go through the store's queue."""

    def __init__(self, services: Services, settings: Settings, files: Files, *, queued: bool) -> None:
        self.services = services
        self.settings = settings
        self._files = files
        self.identify = files.identify
        ingest = Ingest(services, settings)
        shared = bool(settings.services.store or settings.store.redis_url.get_secret_value())
        self._builds: Builds = (
            QueuedBuilds(ingest, services.store, services.frames, settings.server)
            if queued
            else DirectBuilds(ingest, services.store, shared=shared)
        )
        self.catalog = catalog = Catalog(services, settings, ingest, self._builds)
        queries = Queries(services, settings.retrieval, catalog)
        self.video, self.videos, self.remove = catalog.video, catalog.videos, catalog.remove
        self.ask, self.search, self.memory, self.tool = queries.ask, queries.search, queries.memory, queries.tool

    async def add(self, path: Path, subtitles: Path | None, language: str, augment: Strategy | None) -> VideoView:
        given = read_subtitles(subtitles) if subtitles else None
        return await self.catalog.accept(await self._files.link(path), path.name, given, language, augment)

    async def estimate(self, media: Media, has_subtitles: bool, augment: Strategy | None) -> Estimate:
        return estimate(self.settings, media, has_subtitles, augment or self.settings.augment.strategy)

    async def rebuild(self, video_id: str) -> VideoView:
        return await self.catalog.redo(video_id, "rebuild")

    async def reindex(self, video_id: str) -> VideoView:
        return await self.catalog.redo(video_id, "reindex")

    async def export(self, video_id: str, path: Path) -> None:
        from videoevolve.library.archive import export_memory

        await export_memory(self.services, await self.catalog.stored(video_id), path)

    async def import_(self, path: Path, replace: bool) -> VideoView:
        from videoevolve.library.archive import import_memory

        return await self.video(await import_memory(self.services, self.catalog, path, replace))

    async def doctor(self) -> Diagnosis:
        return await diagnose(self.services, self.settings, self.catalog)

    async def warm(self) -> None:
        """Search once, so that no caller waits for the embedders and keyword indexes to load."""
        try:
            await self.search(None, "video", 1)
        except Exception as error:
            log.warning("searches may fail: %s", error)

    async def close(self) -> None:
        await self._builds.close()
