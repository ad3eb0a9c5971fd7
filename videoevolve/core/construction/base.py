"""Building a Base (A.1.1): words first, since they are cheap, then the Macros, then the Supers.

Vectors are made beside the Writer and at their own pace, so that a model server never waits for this machine's.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from videoevolve.core.concurrency import both, for_each, map_bounded
from videoevolve.core.construction.base_speech import Hearing
from videoevolve.core.construction.base_supers import find_supers
from videoevolve.core.construction.indexing import index_part
from videoevolve.core.construction.picture_tracks import PICTURE_TRACKS
from videoevolve.core.construction.saved_tracks import SavedTracks
from videoevolve.core.errors import BadReply, ContextOverflow, UnreadableMedia, VideoEvolveError
from videoevolve.core.hearing.listening import SavedParts
from videoevolve.core.media import Cue, Frame, Gap, Media, Span, Transcript, Window
from videoevolve.core.memory.hierarchy import assemble, cues_by_macro, macro_index, macro_spans, make_macro
from videoevolve.core.memory.records import Base, Keyframe, Macro, Notes, Recipe, Track
from videoevolve.core.ports import Services
from videoevolve.core.ports.writer import Grouping, WriterCard

OnProgress = Callable[[str, float, Callable[[], Base]], Awaitable[None]]
"""Gets the stage, the share of the work that is done, and a function that assembles a Base of what is finished."""

MAX_FRAMES = 24
"""The most frames of one Macro that the Writer is shown."""
FAILURES_BEFORE_GIVING_UP = 8
"""A build stops after this many failed Macros if none has succeeded, so a useless model is not sent them all."""
MACROS_EMBEDDED_TOGETHER = 4

# Rough shares of a build's time.
SPEECH_SHARE = 0.3
SUPERS_SHARE = 0.02


async def build_base(
    services: Services,
    media: Media,
    recipe: Recipe,
    subtitles: Transcript | None,
    on_progress: OnProgress,
    earlier: Base | None = None,
) -> Base:
    """Go on from whatever another run saved, and keep each track of the `earlier` Base whose recipe is unchanged.

    Without `subtitles` the file's own track is used, then speech; an empty transcript rules both out. A reply that
    cannot be used leaves a gap, which the next run retries. Every other error stops the build.
    """
    saved = await SavedTracks.load(services.store, media.id, recipe, earlier)
    return await _Build(services, media, subtitles, saved, on_progress).run()


def at_most(frames: Sequence[Frame], limit: int) -> tuple[Frame, ...]:
    """At most `limit` of the frames. Repeats are dropped first, and the rest are thinned evenly."""
    if len(frames) > limit:
        frames = [frame for frame in frames if not frame.repeat]
    count = min(limit, len(frames))
    return tuple(frames[round(i * (len(frames) - 1) / max(count - 1, 1))] for i in range(count))


class _Build:
    """One run of `build_base`. Two tasks run side by side: one makes each Macro's tracks, and the other embeds them."""

    def __init__(
        self,
        services: Services,
        media: Media,
        subtitles: Transcript | None,
        saved: SavedTracks,
        on_progress: OnProgress,
    ) -> None:
        self._services, self._media, self._subtitles, self._saved = services, media, subtitles, saved
        self._recipe, self._key = saved.recipe, saved.base_key()
        self._on_progress = on_progress
        self._reporting = asyncio.Lock()
        self._spans = macro_spans(media.duration)
        self._transcript: Callable[[], Transcript] = Transcript
        self._speech_gaps: list[Gap] = []
        self._speech_share = 0.0
        self._notes: dict[int, Macro] = {}
        self._picture_parts = {name: saved.picture_parts(name, len(self._spans)) for name in PICTURE_TRACKS}
        self._macros: dict[int, Macro] = {}
        """The Macros that have all of their tracks, by index."""
        self._unembedded: dict[int, Macro] = {}
        self._more_to_embed = asyncio.Event()
        self._finished: dict[int, Macro] = {}
        """The Macros that are both written and embedded. A draft is made of these."""
        self._failures: list[VideoEvolveError] = []
        self._wrote_any = False

    async def run(self) -> Base:
        card = await self._services.writer.describe()
        await self._find_words()
        cues = cues_by_macro(self._transcript().cues, len(self._spans))
        self._notes = await asyncio.to_thread(self._saved.notes, cues, self._subtitles, card.reads_cues)
        for index in self._notes:
            if all(index in parts for parts in self._picture_parts.values()):
                self._join_tracks(index)
        groupings, _ = await both(self._write_all(card, cues), self._embed_all())
        return await asyncio.to_thread(self._assemble, groupings)

    async def _write_all(self, card: WriterCard, cues: Sequence[tuple[Cue, ...]]) -> list[Grouping]:
        """Makes the tracks that each Macro lacks, and then finds the chapters."""
        if left := tuple(span for index, span in enumerate(self._spans) if index not in self._macros):
            windows = self._services.frames.sample(self._media.id, self._recipe.sampling, left)
            await for_each(windows, lambda w: self._perceive(w, cues[macro_index(w.start)]), card.concurrency)
        if not self._wrote_any:
            self._refuse_if_broken()
        macros = [self._macros[index] for index in range(len(self._spans))]
        spoken = self._transcript().cues if self._recipe.searchable_transcript else None
        return await find_supers(self._services, card, self._media.id, macros, spoken, self._saved.earlier)

    async def _embed_all(self) -> None:
        """Embeds Macros as they arrive, earliest first. Their pictures are read back from the frames service."""
        await self._report_macros()
        while len(self._finished) < len(self._spans):
            while not self._unembedded:
                self._more_to_embed.clear()
                await self._more_to_embed.wait()
            taken = {i: self._unembedded.pop(i) for i in sorted(self._unembedded)[:MACROS_EMBEDDED_TOGETHER]}
            written = {index: macro for index, macro in taken.items() if index in self._macros}
            part = assemble(self._key, self._media, self._recipe, Transcript(), list(taken.values()))
            await index_part(self._services, part)
            if written:
                self._finished |= written
                await self._report_macros()
        await self._report("supers", 1.0 - SUPERS_SHARE)

    async def _find_words(self) -> None:
        """Makes the speech track, unless the earlier Base's can be kept."""
        if kept := self._saved.transcript(self._subtitles):
            self._transcript = lambda: kept
            return

        async def advance(share: float) -> None:
            self._speech_share = SPEECH_SHARE if self._media.width else 1.0 - 2 * SUPERS_SHARE
            await self._report("speech", share * self._speech_share)

        parts = SavedParts(self._saved.key("speech"), self._saved.parts["speech"])
        hearing = Hearing(self._services, self._media, self._recipe, parts)
        self._transcript = hearing.transcript
        await hearing.run(self._subtitles, advance)
        self._speech_gaps = hearing.failures

    async def _perceive(self, window: Window, cues: tuple[Cue, ...]) -> None:
        """Make the tracks that one Macro lacks."""
        pictures = map_bounded(lambda name: self._make_picture_part(name, window), PICTURE_TRACKS, len(PICTURE_TRACKS))
        await both(self._write_notes(window, cues), pictures)
        self._join_tracks(macro_index(window.start))

    async def _make_picture_part(self, name: Track, window: Window) -> None:
        index, track = macro_index(window.start), PICTURE_TRACKS[name]
        if index in self._picture_parts[name]:
            return
        part = await track.perceive(self._services.writer, self._media.id, window) if window.frames else track.part()
        if not window.gaps:
            await self._saved.save_picture_part(name, index, part)
        self._picture_parts[name][index] = part

    async def _write_notes(self, window: Window, cues: tuple[Cue, ...]) -> None:
        """Makes one Macro's part of the notes track. Its keyframes are embedded while the Writer works."""
        index = macro_index(window.start)
        if index in self._notes:
            return
        span = Span(window.start, window.end)
        notes, gaps = Notes(), window.gaps
        keyframes = tuple(Keyframe(frame.id, frame.time, frame.repeat) for frame in window.frames)
        self._embed_later(index, make_macro(span, notes, keyframes))
        try:
            if window.frames or cues:
                shown = replace(window, frames=at_most(window.frames, MAX_FRAMES))
                notes = await self._services.writer.write_macro(self._media.id, shown, cues, self._media.duration)
        except (BadReply, ContextOverflow) as error:
            self._failures.append(error)
            if len(self._failures) >= FAILURES_BEFORE_GIVING_UP and not self._wrote_any:
                raise
            gaps += (Gap(window.start, window.end, str(error)),)
        macro = make_macro(span, notes, keyframes, gaps)
        if not gaps:
            await self._saved.save_notes(index, cues, macro)
        self._notes[index] = macro

    def _embed_later(self, index: int, macro: Macro) -> None:
        self._unembedded[index] = macro
        self._more_to_embed.set()

    def _join_tracks(self, index: int) -> None:
        macro = self._notes[index]
        joined = macro
        for name, track in PICTURE_TRACKS.items():
            joined = track.join(joined, self._picture_parts[name][index])
        self._macros[index] = joined
        self._embed_later(index, joined)
        self._wrote_any |= macro.notes != Notes() or bool(macro.keyframes and not macro.gaps)

    def _refuse_if_broken(self) -> None:
        """Raises if the memory is empty because something failed. An empty memory of silence is fine."""
        if self._failures:
            raise self._failures[0]
        if self._speech_gaps and not self._transcript().cues:
            raise BadReply(self._speech_gaps[0].reason)
        gaps = [gap for macro in self._macros.values() for gap in macro.gaps]
        if gaps and self._media.width and not any(macro.keyframes for macro in self._macros.values()):
            raise UnreadableMedia(f"No part of the video could be read: {gaps[0].reason}")

    async def _report_macros(self) -> None:
        share = len(self._finished) / len(self._spans)
        await self._report("macros", self._speech_share + share * (1.0 - SUPERS_SHARE - self._speech_share))

    async def _report(self, stage: str, fraction: float) -> None:
        async with self._reporting:
            await self._on_progress(stage, min(fraction, 1.0 - SUPERS_SHARE), self._assemble)

    def _assemble(self, groupings: Sequence[Grouping] = ()) -> Base:
        """A Base of what is finished. An unfinished Macro is included but empty, so that its cues have an owner."""
        macros = [self._finished.get(i) or make_macro(span, Notes()) for i, span in enumerate(self._spans)]
        transcript, gaps = self._transcript(), self._speech_gaps
        return assemble(self._key, self._media, self._recipe, transcript, macros, groupings, gaps, self._subtitles)
