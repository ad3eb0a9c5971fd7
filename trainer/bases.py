"""Base memories for a run's videos, and the pointers to its current memories."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.errors import BadReply, ContextOverflow, InputError, TechnicalError, TooLarge, UnreadableMedia
from videoevolve.core.media import Transcript
from videoevolve.core.ports import Store
from videoevolve.core.videos import Progress, Published
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.memories import build_memory
from videoevolve.evaluation.subtitles import read_subtitles
from videoevolve.trainer.pools import Subject, subject
from videoevolve.trainer.progress import Tracker
from videoevolve.wiring import Wiring

log = logging.getLogger(__name__)

BASES = "training-bases"
"""The namespace in which all runs share their Bases."""
MIN_BUILDS = 4
REQUESTS_PER_BUILD = 4
"""A video of two minutes has this many Macros, so it takes several at a time to fill the Writer's servers."""
UNUSABLE = (UnreadableMedia, TooLarge, BadReply, ContextOverflow)
"""Failures of one video that no retry would mend: of its file, or of the Writer on every one of its Macros."""


async def build_bases(
    wiring: Wiring, videos: Sequence[Sequence[Item]], subtitles: bool, tracker: Tracker, skip_unusable: bool = False
) -> tuple[Subject, ...]:
    """The videos with their Bases. One that is already built costs only a look at its file.

    With `skip_unusable`, a video that can have no Base is named and left out, unless that is true of them all.
    """

    services, settings = wiring.services, wiring.settings
    plain = settings.model_copy(update={"augment": replace(settings.augment, strategy="none")})
    failures: list[Exception] = []

    async def build_or_skip(items: Sequence[Item]) -> Subject | None:
        try:
            return await build(items)
        except UNUSABLE as error:
            failures.append(error)
            if not skip_unusable or len(failures) == len(videos):
                raise
            log.warning("%s is left out: %s", items[0].video.name, error)
            return None

    async def build(items: Sequence[Item]) -> Subject:
        media = await wiring.link(items[0].video)
        try:
            cues = await read_subtitles(services.frames, items[0], media.duration) if subtitles else Transcript()
        except InputError as error:  # a publisher's empty or broken file is not the user's to mend
            log.warning("%s is used without its subtitle file: %s", items[0].video.name, error)
            cues = None
        published = await build_memory(services, plain, media, items[0].video.name, cues, BASES)
        if published.gaps:
            log.warning(
                "%s has %d gaps in its Base: %s", items[0].video.name, len(published.gaps), published.gaps[0].reason
            )
        return subject(items, media.id, published.version_id)

    writer = settings.models.writer
    builds = max(MIN_BUILDS, writer.concurrency * len(writer.urls) // REQUESTS_PER_BUILD)
    return tuple(filter(None, await tracker.map("Bases", build_or_skip, videos, builds)))


async def publish(store: Store, namespace: str, video_id: str, version_id: str) -> None:
    """Make this the run's memory of the video. Users' pointers are in another namespace."""
    shared = await store.get_video(BASES, video_id)
    video = await store.add_video(replace(shared, namespace=namespace, progress=Progress(), published=None))
    replaces = video.published.version_id if video.published else None
    await store.publish(namespace, video_id, Published(version_id), replaces)


async def current(store: Store, namespace: str, video_id: str) -> str:
    published = (await store.get_video(namespace, video_id)).published
    if not published:
        raise TechnicalError(f"video {video_id} has no memory in this run")
    return published.version_id
