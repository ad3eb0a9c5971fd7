"""The library as this process serves it: to the REST routes, and to an embedded client."""

import dataclasses
import logging
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Protocol

from videoevolve.core.capture import Recording
from videoevolve.core.errors import TooLarge, UnreadableMedia
from videoevolve.core.media import Media, Span
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.ports import Services
from videoevolve.library.addresses import AllowedHosts
from videoevolve.library.alerts.service import LibraryAlerts
from videoevolve.library.builds import Builds, DirectBuilds, QueuedBuilds
from videoevolve.library.catalog import Catalog
from videoevolve.library.collection import Collector
from videoevolve.library.disk import replacing
from videoevolve.library.doctor import diagnose
from videoevolve.library.estimate import estimate
from videoevolve.library.folder import DataFolder
from videoevolve.library.live.sources import LiveSources
from videoevolve.library.locks import VideoLocks
from videoevolve.library.queries import Queries
from videoevolve.library.repair import RepairingIngest
from videoevolve.library.searches import Searches
from videoevolve.library.served import ServedVideos
from videoevolve.library.speech_options import NO_SPEECH_OPTIONS, SpeechOptions
from videoevolve.library.status import current_name
from videoevolve.library.streams import chunks_of
from videoevolve.library.subtitles import KeptSubtitles, Origin, SubtitleFile, read_subtitles
from videoevolve.library.transcripts import Transcripts
from videoevolve.library.views import Diagnosis, Estimate, VideoView
from videoevolve.library.watching.run import RunParts
from videoevolve.library.watching.watches import Watches
from videoevolve.settings import Settings

log = logging.getLogger(__name__)


class Files(Protocol):
    """How a file of this machine, or a live source, reaches the frames service."""

    async def link(self, path: Path) -> Media: ...

    async def identify(self, path: Path) -> str: ...

    async def last_added_from(self, path: Path) -> str | None: ...

    def record(self, source: str | Path, hosts: AllowedHosts, position: str) -> Recording: ...


class Library:
    """The `Backend` in this process. With `queued`, builds go through the store's queue, as in a server."""

    def __init__(self, services: Services, settings: Settings, files: Files, *, queued: bool) -> None:
        self.services = services
        self.settings = settings
        self.folder = DataFolder(settings)
        self._files = files
        self.identify, self.last_added_from = files.identify, files.last_added_from
        shared = bool(settings.services.store or settings.store.redis_url.get_secret_value())
        locks = VideoLocks()
        self.collector = Collector(services, self.folder, locks, alone=not (shared or settings.services.frames))
        ingest = RepairingIngest(services, settings, self.collector, locks)
        self._builds: Builds = (
            QueuedBuilds(ingest, services.store, self.collector, settings.server)
            if queued
            else DirectBuilds(ingest, services.store, shared=shared)
        )
        self.catalog = catalog = Catalog(services, settings, ingest, self._builds, locks)
        self.live = LiveSources(services, catalog, ingest)
        queries = Queries(services, settings.retrieval, settings.answering.options, catalog)
        self.video, self.videos, self.remove = catalog.video, catalog.videos, catalog.remove
        self.ask, self.ask_library = queries.ask, queries.ask_library
        self.memory, self.tool, self.notes = queries.memory, queries.tool, queries.notes
        searches = Searches(services.tools, ServedVideos(services, catalog))
        self.search, self.search_picture = searches.search, searches.search_picture
        transcripts = Transcripts(services, catalog, self._builds)
        self.transcript, self.replace_transcript = transcripts.get, transcripts.replace
        self.rename_speakers = transcripts.rename_speakers
        self.alerts = LibraryAlerts(services, settings, catalog)
        self.live.subscribe(lambda footage: self.alerts.wake(footage.video_id))
        parts = RunParts(self.live, self.alerts, files.record, AllowedHosts.of(settings.watch.allowed_hosts))
        self.watches = Watches(parts, services.store, settings, is_server=queued, shared=shared)

    async def add(
        self,
        path: Path,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        origin: Origin = "given",
        speech: SpeechOptions = NO_SPEECH_OPTIONS,
    ) -> VideoView:
        self.folder.require_writable()
        given = read_subtitles(subtitles, origin) if subtitles else None
        return await self.catalog.accept(await self._files.link(path), path.name, given, language, augment, speech)

    async def upload(
        self,
        path: Path,
        name: str,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        speech: SpeechOptions,
    ) -> VideoView:
        self.folder.require_writable()
        given = read_subtitles(subtitles, "given") if subtitles else None
        with path.open("rb") as file:
            return await self.receive(file, name, given, language, augment, speech)

    async def receive(
        self,
        file: IO[bytes],
        name: str,
        subtitles: SubtitleFile | None,
        language: str,
        augment: Strategy | None,
        speech: SpeechOptions,
    ) -> VideoView:
        """Keep a copy of an open file, and take it in."""
        try:
            media = await self.services.frames.upload(chunks_of(file))
        except (UnreadableMedia, TooLarge) as error:
            raise type(error)(f"{name}: {error}") from None
        return await self.catalog.accept(media, name, subtitles, language, augment, speech)

    async def estimate(self, media: Media, has_subtitles: bool, augment: Strategy | None) -> Estimate:
        return estimate(self.settings, media, has_subtitles, augment or self.settings.augment.strategy)

    async def rebuild(self, video_id: str) -> VideoView:
        return await self.catalog.redo(video_id, "rebuild")

    async def reindex(self, video_id: str) -> VideoView:
        return await self.catalog.redo(video_id, "reindex")

    async def clip_bytes(self, video_id: str, span: Span) -> AsyncIterator[bytes]:
        """The clip has the sound track of the language that the memory was written for."""
        published = (await self.catalog.stored(video_id)).published
        async for chunk in self.services.frames.clip(video_id, span, published.language if published else ""):
            yield chunk

    async def clip(self, video_id: str, span: Span, path: Path) -> None:
        with replacing(path) as file:
            async for chunk in self.clip_bytes(video_id, span):
                file.write(chunk)

    async def export(self, video_id: str, path: Path) -> None:
        from videoevolve.library.archive import export_memory

        video = await self.catalog.stored(video_id)
        name = current_name(video, await self.services.frames.holding(video_id))
        await export_memory(self.services, dataclasses.replace(video, name=name), path)

    async def import_(self, path: Path, replace: bool) -> VideoView:
        from videoevolve.library.archive import import_memory

        video = await self.catalog.stored(await import_memory(self.services, self.catalog, path, replace))
        await KeptSubtitles(self.services.frames).keep(video, None, "given", "")
        return await self.video(video.id)

    async def doctor(self, try_models: bool = False) -> Diagnosis:
        return await diagnose(self.services, self.settings, self.catalog, try_models)

    async def warm(self) -> None:
        """Search once, so that no caller waits for the embedders and keyword indexes to load."""
        try:
            await self.search(None, "video", 1)
        except Exception as error:
            log.warning("searches may fail: %s", error)

    async def close(self) -> None:
        await self.watches.close()
        await self.live.close()
        await self.alerts.close()
        await self._builds.close()
