"""One job, from a stored file to a published memory: Base, then Delta, then index, then the pointer."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.errors import Conflict, Damaged, VersionGone, VideoEvolveError
from videoevolve.core.media import Media, Transcript
from videoevolve.core.memory.hierarchy import coverage, notices
from videoevolve.core.memory.records import Base, Recipe
from videoevolve.core.memory.tracks import track_key
from videoevolve.core.memory.versions import Memory, Version, load_memory
from videoevolve.core.metering import metered, tokens_so_far
from videoevolve.core.ports import Services, Store
from videoevolve.core.videos import LIBRARY, Job, Progress, Published, Video
from videoevolve.library.views import valid_text
from videoevolve.settings import Settings

log = logging.getLogger(__name__)

VERSION_TTL = 3600.0
"""How long a replaced version stays, for the queries that pinned it."""
DRAFT_TTL = 600.0
DRAFT_SECONDS = 5.0
DRAFT_SHARE = 0.05
"""The most of a build's time that goes to drafts. A draft costs more as the memory grows, so they get rarer."""
BASE_DONE, DELTA_DONE = 0.9, 0.98
"""The progress that is reported when each is made. With no Delta, the Base runs up to the second. Indexing follows."""


def subtitles_id(subtitles: Transcript | None) -> str:
    return "" if subtitles is None else content_id(subtitles)


def recipe_id(recipe: Recipe) -> str:
    """A hash of the part of a recipe that the settings decide, without what is chosen for each video."""
    return content_id(replace(recipe, language="", terms=()))


def pointer(version: Version, memory: Memory, subtitles: str) -> Published:
    """The record that says which version of a video is served, with what a listing shows of it."""
    return Published(
        version_id=version.id,
        recipe_id=recipe_id(memory.base.recipe),
        embedders_id=content_id(version.embedders),
        subtitles_id=subtitles,
        language=memory.base.recipe.language,
        strategy=memory.delta.strategy if memory.delta else "none",
        gaps=memory.base.gaps,
        poster_id=_poster(memory.base),
        terms=memory.base.recipe.terms,
        transcript_source=memory.base.transcript.source,
        notices=notices(memory.base),
        origin=memory.base.root.origin,
    )


async def publish(store: Store, video: Video, version: Version, memory: Memory, subtitles: str) -> None:
    """Serve an indexed memory in place of the one that `video` names. Its records replace any that are damaged.

    Subtitles that the user gave cannot be made again, so they are also saved outside the Base.
    """
    base = memory.base
    await store.put_version(version, base, memory.delta, VERSION_TTL)
    if base.subtitles is not None:
        key = track_key(video.id, base.recipe, "speech")
        await store.put_part(video.id, key, _subtitles_part(subtitles), dumps(base.subtitles))
    replaces = video.published.version_id if video.published else None
    await store.publish(video.namespace, video.id, pointer(version, memory, subtitles), replaces)


async def is_readable(store: Store, published: Published) -> bool:
    """Whether the records of a published memory are whole."""
    try:
        await load_memory(store, await store.get_version(published.version_id))
    except Damaged:
        return False
    return True


def _subtitles_part(subtitles: str) -> str:
    return f"subtitles-{subtitles}"


def _poster(base: Base) -> str | None:
    """The keyframe that stands for the video: the middle of its longest Event, which is seldom a fade or a title."""
    events = (event for macro in base.macros for event in macro.notes.events)
    longest = max(events, key=lambda event: event.end - event.start, default=None)
    middle = (longest.start + longest.end) / 2 if longest else base.root.duration / 2
    keyframes = (keyframe for macro in base.macros for keyframe in macro.keyframes)
    nearest = min(keyframes, key=lambda keyframe: abs(keyframe.time - middle), default=None)
    return nearest.id if nearest else None


class Ingest:
    """Runs one job from start to end: builds the Base, adds any Delta, indexes the memory and publishes it."""

    def __init__(self, services: Services, settings: Settings) -> None:
        self._services = services
        self._store = services.store
        self._settings = settings

    async def recipe(self, language: str = "") -> Recipe:
        card = await self._services.writer.describe()
        searchable = self._settings.writer.searchable_transcript
        return Recipe(self._settings.sampling, card.writer, card.speech, language, searchable, card.screen_text)

    async def register(self, media: Media, name: str, namespace: str) -> Video:
        return await self._store.add_video(Video(media.id, namespace, name, media, time.time()))

    async def run(self, job: Job) -> Video:
        """Do the job, and record its failure on the video before raising it."""
        try:
            return await self.attempt(job)
        except Exception as error:
            await self.fail(job, error)
            raise

    async def attempt(self, job: Job) -> Video:
        """Do the job. A second attempt goes on from the Macros that the first one saved."""
        video = await self._store.get_video(job.namespace, job.video_id)
        if job.namespace == LIBRARY and video.published:
            job = await self._with_earlier_words(job, video.published)
        if job.kind == "build" and await self._satisfies(video.published, job):
            await self._store.report(job.namespace, job.video_id, Progress("ready", fraction=1.0))
        else:
            with metered():
                await self._build(video, job)
        return await self._store.get_video(job.namespace, job.video_id)

    async def wait(self, job: Job, outage: Exception) -> None:
        """Record on the video why its build is waiting."""
        with suppress(VideoEvolveError):
            video = await self._store.get_video(job.namespace, job.video_id)
            await self._report(job, f"waiting: {outage}", video.progress.fraction)

    async def fail(self, job: Job, error: Exception) -> None:
        known = error if isinstance(error, VideoEvolveError) else VideoEvolveError(f"{type(error).__name__}: {error}")
        log.info("building %s failed: %s", job.video_id, known, exc_info=known is not error)
        failed = Progress("failed", error=valid_text(str(known)), error_code=known.code)
        with suppress(VideoEvolveError):  # the video may have been removed meanwhile
            await self._store.report(job.namespace, job.video_id, failed)

    async def _with_earlier_words(self, job: Job, published: Published) -> Job:
        """The job with the video's current subtitles and language, unless it brings others."""
        if job.subtitles is None and published.subtitles_id:
            job = replace(job, subtitles=await self.published_subtitles(job.video_id, published))
        return replace(job, language=job.language or published.language, terms=job.terms or published.terms)

    async def published_subtitles(self, video_id: str, published: Published) -> Transcript:
        """The published memory's subtitles: from its Base or, if that is damaged, from the copy `publish` saved."""
        with suppress(Damaged):
            base = await self._published_base(published)
            return base.subtitles or base.transcript  # format 1 kept them as the transcript
        recipe = replace(await self.recipe(published.language), terms=published.terms)
        keys = [track_key(video_id, recipe, "speech")]
        with suppress(Damaged):
            keys += (await self._store.get_version(published.version_id)).track_keys
        for key in keys:
            parts = await self._store.get_parts(video_id, key)
            if saved := loads_if_whole(parts.get(_subtitles_part(published.subtitles_id)), Transcript):
                return saved
        raise Damaged("its memory is damaged, and its subtitles with it; add it with --subtitles or --no-subtitles")

    async def _published_base(self, published: Published) -> Base:
        version = await self._store.get_version(published.version_id)
        return await self._store.get_base(version.video_id, version.base_id)

    async def _earlier_base(self, video: Video) -> Base | None:
        """The Base whose tracks a build may keep. One that cannot be read is made anew."""
        if video.published:
            with suppress(VersionGone, Damaged):
                return await self._published_base(video.published)
        return None

    async def _satisfies(self, published: Published | None, job: Job) -> bool:
        """Whether the published memory is already what this job would make."""
        return published is not None and published == replace(
            published,
            recipe_id=recipe_id(await self.recipe()),
            embedders_id=content_id(await self._services.embedding.describe()),
            subtitles_id=subtitles_id(job.subtitles),
            language=job.language,
            strategy=job.strategy,
            gaps=(),
            terms=job.terms,
        )

    async def _build(self, video: Video, job: Job) -> None:
        from videoevolve.core.construction.augment import augment
        from videoevolve.core.construction.indexing import index_memory

        async def advance(share: float) -> None:
            await self._report(job, "augmenting", BASE_DONE + (DELTA_DONE - BASE_DONE) * share)

        await self._report(job, "starting", 0.0)
        if video.published and job.kind in ("augment", "reindex"):
            memory = await load_memory(self._store, await self._store.get_version(video.published.version_id))
            subtitles = video.published.subtitles_id
        else:
            memory, subtitles = Memory(await self._base(video, job)), subtitles_id(job.subtitles)
        if job.kind != "reindex":
            delta = None
            if job.strategy != "none":
                await advance(0.0)
                options = replace(self._settings.augment, strategy=job.strategy)
                delta = (await augment(self._services, memory.base, options, on_progress=advance)).delta
            memory = Memory(memory.base, delta)
        await self._report(job, "indexing", DELTA_DONE)
        version = await index_memory(self._services, memory, ttl=VERSION_TTL)
        try:
            await publish(self._store, video, version, memory, subtitles)
        except Conflict:
            await self.attempt(job)  # another job published meanwhile; this one was asked for all the same

    async def _base(self, video: Video, job: Job) -> Base:
        """Builds the Base, and publishes drafts on the way if the video has no memory yet."""
        from videoevolve.core.construction.base import build_base
        from videoevolve.core.construction.indexing import index_memory

        share = DELTA_DONE if job.strategy == "none" else BASE_DONE
        next_draft = 0.0

        async def on_progress(stage: str, fraction: float, snapshot: Callable[[], Base]) -> None:
            nonlocal next_draft
            await self._report(job, stage, share * fraction)
            started = time.monotonic()
            if video.published or job.namespace != LIBRARY or started < next_draft:
                return
            base = snapshot()
            if not base.transcript.cues and not coverage(base):
                return
            draft = await index_memory(self._services, Memory(base), ttl=DRAFT_TTL, draft=True, coverage=coverage(base))
            await self._store.publish_draft(job.namespace, job.video_id, draft.id)
            # The first draft also pays for loading the embedder, which says nothing about the next one.
            cost = time.monotonic() - started if next_draft else 0.0
            next_draft = time.monotonic() + max(DRAFT_SECONDS, cost / DRAFT_SHARE)

        recipe = replace(await self.recipe(job.language), terms=job.terms)
        earlier = await self._earlier_base(video)
        return await build_base(self._services, video.media, recipe, job.subtitles, on_progress, earlier)

    async def _report(self, job: Job, stage: str, fraction: float) -> None:
        progress = Progress("building", stage, fraction, **asdict(tokens_so_far()))
        await self._store.report(job.namespace, job.video_id, progress)
