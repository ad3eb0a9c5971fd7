"""The memories that users are served, and how one damaged memory is kept from failing work on all the others."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.errors import BrokenIndex, Conflict, Damaged, VersionGone
from videoevolve.core.media import Gap
from videoevolve.core.ports import Services
from videoevolve.core.videos import Video
from videoevolve.library.catalog import Catalog
from videoevolve.library.views import Unseen

T = TypeVar("T")


def served_version(video: Video) -> str:
    """The published memory; before there is one, the latest draft."""
    if video.published:
        return video.published.version_id
    if video.draft_id:
        return video.draft_id
    if video.progress.error:
        raise Conflict(f"{video.name} has no memory: {video.progress.error}")
    raise Conflict(f"nothing of {video.name} is in memory yet; try again in a moment")


@dataclass(frozen=True, slots=True)
class Covered:
    """The videos that some work was meant for, and what it could not see of them."""

    videos: Sequence[Video]
    unseen: tuple[Unseen, ...]


class ServedVideos:
    def __init__(self, services: Services, catalog: Catalog) -> None:
        self._services, self._catalog = services, catalog

    async def run(
        self, video_ids: Sequence[str], work: Callable[[Sequence[LibraryVideo]], Awaitable[T]]
    ) -> tuple[T, Covered]:
        """Runs `work` on those of these videos that can be read, or with no ids on those of the whole library."""
        try:
            return await self._run(video_ids, work)
        except VersionGone:  # a video was removed meanwhile, which is no reason to withhold the others
            return await self._run(video_ids, work)

    async def _run(
        self, video_ids: Sequence[str], work: Callable[[Sequence[LibraryVideo]], Awaitable[T]]
    ) -> tuple[T, Covered]:
        if video_ids:
            videos = [await self._catalog.stored(video_id) for video_id in dict.fromkeys(video_ids)]
        else:
            videos = [video async for video in self._catalog.all_stored()]
        is_only_one = len(set(video_ids)) == 1  # its own problem is then the result
        readable = [
            LibraryVideo(video.id, video.name, served_version(video))
            for video in videos
            if video.published or video.draft_id or is_only_one
        ]
        problems: dict[str, str] = {}
        try:
            result = await work(readable)
        except (BrokenIndex, Damaged):
            if is_only_one:
                raise
            problems = await self._problems(readable)
            result = await work([video for video in readable if video.id not in problems])
        unseen = [await self._unseen(video, problems.get(video.id)) for video in videos]
        return result, Covered(videos, tuple(filter(None, unseen)))

    async def _problems(self, videos: Sequence[LibraryVideo]) -> dict[str, str]:
        """Why each damaged memory among these cannot be read, by video. Halving the list finds a few among many."""
        try:
            await self._services.tools.search(tuple(video.version_id for video in videos), "video", 1)
        except (BrokenIndex, Damaged) as error:
            if len(videos) == 1:
                return {videos[0].id: str(error)}
            half = len(videos) // 2
            return await self._problems(videos[:half]) | await self._problems(videos[half:])
        return {}

    async def _unseen(self, video: Video, problem: str | None) -> Unseen | None:
        if not (video.published or video.draft_id) and video.progress.error_code == Damaged.code:
            problem = video.progress.error
        if problem:
            return Unseen(video.id, False, 0.0, (Gap(0.0, video.media.duration, problem),))
        if video.published:
            return Unseen(video.id, False, 1.0, video.published.gaps) if video.published.gaps else None
        coverage = (await self._services.store.get_version(video.draft_id)).coverage if video.draft_id else 0.0
        return Unseen(video.id, True, coverage, video.media.gaps)
