"""Builds the memory of a live source in steps. A step takes the footage that is waiting, up to the end of a Macro."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from videoevolve.core.concurrency import both
from videoevolve.core.live import seeing
from videoevolve.core.live.hearing import NEW_SECONDS, HeardSpeech, hear
from videoevolve.core.live.indexing import ChunkIndexer
from videoevolve.core.live.pacing import Pace, pace_for
from videoevolve.core.live.types import Chunk, Live, NewFootage
from videoevolve.core.live.versions import version_between
from videoevolve.core.media import Frame, Gap, Segment, Span, Transcript, Vectors, Window
from videoevolve.core.memory.hierarchy import macro_index
from videoevolve.core.memory.records import MACRO_SECONDS, Keyframe, OCRText, ScreenText
from videoevolve.core.ports import Services
from videoevolve.core.videos import Video
from videoevolve.library.live.describer import Describer
from videoevolve.library.live.journal import LiveJournal
from videoevolve.library.live.retries import Retries, patiently
from videoevolve.library.views import valid_text

log = logging.getLogger(__name__)

NO_FOOTAGE = "no footage was recorded"
OUTAGE_SECONDS = 300.0
"""How long a step waits for a model. After that footage becomes a gap, so that `keep` still bounds the disk."""
RECENT_SECONDS = 60.0
"""How far back the version that listeners get reaches."""


@dataclass(frozen=True, slots=True)
class Perceived:
    """What one step made of its footage."""

    chunk: Chunk
    heard_until: float
    frames: tuple[Frame, ...] = ()
    vectors: dict[str, Vectors] = field(default_factory=dict)


class LiveBuilder:
    def __init__(
        self, services: Services, journal: LiveJournal, describer: Describer, announce: Callable[[NewFootage], None]
    ) -> None:
        self._services, self._journal, self._describer, self._announce = services, journal, describer, announce
        self._indexer = ChunkIndexer(services)
        self._retries = Retries(OUTAGE_SECONDS)
        self._open: Window | None = None
        """The samples so far of the Macro that is not finished yet."""
        self._texts: tuple[OCRText, ...] = ()
        self._listened = 0.0
        """The end of the last sound that the recogniser was given."""

    async def step(self, newest: Segment) -> None:
        """Publish the next stretch of footage. `newest` is the last segment recorded, which is not built yet."""
        built = self._journal.video.media.duration
        span = await patiently(lambda: self._next_span(built, newest))
        if span.start > built:
            await self.finish_speech()
        if self._open and macro_index(self._open.start) != macro_index(span.start):
            await self.finish_macro()
        pace = pace_for(newest.start - span.start)
        if pace.notice and not self._journal.live.behind:
            log.info("%s is sampled less until the machine has caught up", self._journal.video.name)
        perceived = await self._perceive_or_gap(span, pace)
        chunk = replace(perceived.chunk, gaps=(*self._drop_out(built, span.start), *perceived.chunk.gaps))

        def advanced(video: Video, live: Live) -> Video:
            outages = tuple(gap for gap in live.outages if gap.start >= span.end)
            live = replace(live, heard_until=perceived.heard_until, behind=bool(pace.notice), outages=outages)
            return replace(video, media=replace(video.media, duration=span.end), live=live)

        await self._journal.write(advanced, chunk)
        self._published(span, replace(perceived, chunk=chunk))
        opened = self._open or Window(span.start, span.end, (), (), self._journal.live.recipe.sampling.interval)
        self._open = replace(opened, end=span.end, frames=(*opened.frames, *perceived.frames))
        if span.end % MACRO_SECONDS == 0:
            await self.finish_macro()
        await self._journal.trim()

    async def finish_macro(self) -> None:
        window, self._open = self._open, None
        if window:
            await self._describer.offer(window)

    async def finish_speech(self) -> None:
        """Recognise what was held back, since no sound follows on from it."""
        video, live = self._journal.video, self._journal.live
        span = Span(live.heard_until, video.media.duration)
        if not (live.recipe.speech and video.media.has_sound and span.start < span.end):
            return
        chunk = Chunk(macro_index(span.end - 1e-4))
        try:
            heard = await self._retries.run(lambda: hear(self._services, video.id, live.recipe, span, is_last=True))
            chunk = _with_speech(chunk, heard.transcript)
            await self._retries.run(lambda: self._indexer.embed_texts(video, chunk))
        except Exception as error:
            chunk = Chunk(chunk.macro, left_out=(self._failure(span, error),))
        await self._journal.write(lambda now, state: replace(now, live=replace(state, heard_until=span.end)), chunk)
        self._published(Span(span.end, span.end), Perceived(chunk, span.end))

    async def _next_span(self, built: float, newest: Segment) -> Span:
        """From the first footage that is not built, to the next drop-out or the end of its Macro."""
        frames, video_id = self._services.frames, self._journal.video.id
        near = await frames.segments(video_id, Span(built, built + MACRO_SECONDS))
        if not near or near[-1].end <= built:
            near = await frames.segments(video_id, Span(built, newest.start))
        waiting = [segment for segment in near if segment.end > built]
        start = end = max(built, waiting[0].start)
        for segment in waiting:
            if segment.start <= end:
                end = segment.end
        return Span(start, min(end, (macro_index(start) + 1) * MACRO_SECONDS))

    async def _perceive_or_gap(self, span: Span, pace: Pace) -> Perceived:
        try:
            return await self._retries.run(lambda: self._perceive(span, pace))
        except Exception as error:
            return Perceived(Chunk(macro_index(span.start), gaps=(self._failure(span, error),)), span.end)

    def _failure(self, span: Span, error: Exception) -> Gap:
        """A step that fails leaves a gap, so that one bad segment never stops the source."""
        reason = valid_text(str(error)) or type(error).__name__
        if reason not in (gap.reason for gap in self._journal.live.gaps[-1:]):
            log.warning("a part of %s could not be read: %s", self._journal.video.name, reason)
        return Gap(span.start, span.end, reason)

    async def _perceive(self, span: Span, pace: Pace) -> Perceived:
        video, recipe, macro = self._journal.video, self._journal.live.recipe, macro_index(span.start)
        opens_macro = not (self._open and self._open.frames)
        window = await seeing.sample(self._services, video.id, recipe, span, pace, opens_macro=opens_macro)
        vectors = await self._indexer.embed_frames(video, macro, window.frames)
        screen, heard = await both(self._read(window, pace), self._hear(span, pace))
        keyframes = tuple(Keyframe(frame.id, frame.time, frame.repeat) for frame in window.frames)
        thinned = (Gap(span.start, span.end, pace.notice),) if pace.notice else ()
        chunk = Chunk(macro, keyframes, screen.texts, gaps=window.gaps, left_out=(*screen.left_out, *thinned))
        chunk = _with_speech(chunk, heard.transcript)
        await self._indexer.embed_texts(video, chunk)
        self._texts = screen.texts
        return Perceived(chunk, heard.until, window.frames, vectors)

    async def _read(self, window: Window, pace: Pace) -> ScreenText:
        if not (self._journal.live.recipe.screen_text and pace.reads_screen):
            return ScreenText()
        return await seeing.read_screen(self._services, self._journal.video.id, window, self._texts)

    async def _hear(self, span: Span, pace: Pace) -> HeardSpeech:
        video, live = self._journal.video, self._journal.live
        if not (live.recipe.speech and video.media.has_sound and pace.listens):
            return HeardSpeech(Transcript(), span.end)
        start = span.start if span.start > video.media.duration else live.heard_until
        if span.end - max(start, self._listened) < NEW_SECONDS:
            return HeardSpeech(Transcript(), start)
        heard = await hear(self._services, video.id, live.recipe, Span(start, span.end), is_last=False)
        self._listened = span.end
        return heard

    def _drop_out(self, start: float, end: float) -> tuple[Gap, ...]:
        """The gap between two segments, with the reason that the recorder gave."""
        reasons = (gap.reason for gap in self._journal.live.outages if gap.start < end)
        return (Gap(start, end, next(reasons, NO_FOOTAGE)),) if start < end else ()

    def _published(self, span: Span, perceived: Perceived) -> None:
        video, origin, chunk = self._journal.video, self._journal.live.origin, perceived.chunk
        assert origin is not None
        self._describer.cues += chunk.cues
        recent = version_between(video, span.start - RECENT_SECONDS, span.end)
        frames, vectors = perceived.frames, perceived.vectors
        self._announce(NewFootage(video.id, origin, span, recent, frames, vectors, chunk.texts, chunk.cues, chunk.gaps))


def _with_speech(chunk: Chunk, heard: Transcript) -> Chunk:
    """Speech that was not made out is never tried again, so it counts as left out."""
    return replace(chunk, cues=heard.cues, language=heard.language, left_out=(*chunk.left_out, *heard.gaps))
