"""The builds of a user's library, which also restore lost keyframes beforehand and collect garbage afterwards."""

import logging
from contextlib import suppress

from videoevolve.core.errors import Damaged, DiskFull, NotFound, VersionGone, underlying
from videoevolve.core.media import Sampling
from videoevolve.core.memory.hierarchy import macro_spans
from videoevolve.core.ports import Services
from videoevolve.core.videos import Job, Video
from videoevolve.library.collection import Collector
from videoevolve.library.ingest import Ingest
from videoevolve.library.locks import VideoLocks
from videoevolve.library.subtitles import KeptSubtitles
from videoevolve.settings import Settings

log = logging.getLogger(__name__)

KEYFRAME_BATCH = 64


async def lacks_keyframes(services: Services, video_id: str, ids: list[str]) -> bool:
    try:
        for first in range(0, len(ids), KEYFRAME_BATCH):
            await services.frames.keyframes(video_id, tuple(ids[first : first + KEYFRAME_BATCH]))
    except (NotFound, Damaged):
        return True
    return False


class RepairingIngest(Ingest):
    """An `Ingest` that first checks a video's keyframes. A plain build reuses saved Macros, and would not notice."""

    def __init__(self, services: Services, settings: Settings, collector: Collector, locks: VideoLocks) -> None:
        super().__init__(services, settings)
        self._collector = collector
        self._locks = locks
        self.full_disks: dict[str, DiskFull] = {}
        """The error of each video whose build ran out of disk. It is kept here because the store may be full too."""

    async def fail(self, job: Job, error: Exception) -> None:
        if isinstance(cause := underlying(error), DiskFull):
            self.full_disks[job.video_id] = cause
        await super().fail(job, error)

    async def attempt(self, job: Job) -> Video:
        self.full_disks.pop(job.video_id, None)
        await self._restore_keyframes(await self._store.get_video(job.namespace, job.video_id))
        video = await super().attempt(job)
        async with self._locks.of(video.id):
            await KeptSubtitles(self._services.frames).settle(video)
        await self._collector.collect_some()
        return video

    async def _restore_keyframes(self, video: Video) -> None:
        frames = self._services.frames
        sampling = await self._sampling_to_repeat(video)
        if sampling and not (await frames.holding(video.id)).problem:
            log.warning("sampling %s again, since it has lost keyframes", video.id)
            async for _ in frames.sample(video.id, sampling, macro_spans(video.media.duration)):
                pass

    async def _sampling_to_repeat(self, video: Video) -> Sampling | None:
        """How the memory or draft that is served was sampled, if any of its keyframes is missing."""
        version_id = video.published.version_id if video.published else video.draft_id
        if version_id is None:
            return None
        with suppress(VersionGone, Damaged):
            base = await self._store.get_base(video.id, (await self._store.get_version(version_id)).base_id)
            ids = [keyframe.id for macro in base.macros for keyframe in macro.keyframes]
            if await lacks_keyframes(self._services, video.id, ids):
                return base.recipe.sampling
        return None
