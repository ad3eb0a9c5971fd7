"""The speech track of a Base: subtitles where they cover the speech, and recognition for the rest."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from math import inf

from videoevolve.core.clock import timestamp
from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.errors import BadReply, ModelRejected
from videoevolve.core.hearing.coverage import covered, may_not_be_speech, uncovered
from videoevolve.core.hearing.listening import SavedParts, TrackListener
from videoevolve.core.hearing.sound_tracks import left_out_notice, merge_tracks
from videoevolve.core.hearing.speakers import with_speakers
from videoevolve.core.hearing.wording import CueIndex, shared_wording
from videoevolve.core.media import Cue, Gap, Media, Span, Transcript, TranscriptSource
from videoevolve.core.memory.records import Recipe
from videoevolve.core.ports import Services
from videoevolve.core.spans import total_seconds, union, within

SAMPLES = 3
"""The most places at which subtitles are compared with the sound."""
SAME_SPEECH = 0.15
"""Subtitles count as what is said if they share this much of their word pairs with the recognised speech."""
OUT_OF_STEP_SECONDS = 5.0
"""Recognised words that the subtitles have within this time are not added again."""

IGNORED = "Subtitles were ignored, as asked"
NOT_SPEECH = "The subtitles are not what is said, so they stand beside the recognised speech"


class Hearing:
    """Makes one video's transcript. `transcript()` may be read at any time, and holds what is finished."""

    def __init__(self, services: Services, media: Media, recipe: Recipe, saved: SavedParts) -> None:
        self._services, self._media, self._recipe, self._saved = services, media, recipe, saved
        self._subtitles = Transcript()
        self._listeners: list[TrackListener] = []
        self._finished: Transcript | None = None

    @property
    def failures(self) -> list[Gap]:
        """The ranges for which the recogniser's reply could not be used. Another run tries them again."""
        return [gap for listener in self._listeners for gap in listener.failures]

    async def run(self, given: Transcript | None, on_share: Callable[[float], Awaitable[None]]) -> Transcript:
        """Without `given` subtitles the file's own are used.

        An edited transcript is taken as it is, and an empty one rules out both subtitles and speech.
        `on_share` gets the share of the recognition that is done, and is not called if there is none to do.
        """
        name = f"transcript-{content_id(given)}"
        if given is not None and (given.source == "edited" or given == Transcript()):
            self._finished = given
        elif saved := loads_if_whole(self._saved.parts.get(name), Transcript):
            self._finished = saved
        else:
            self._subtitles = await self._find_subtitles(given or Transcript())
            if self._recipe.speech and self._media.has_sound:
                await self._listen(on_share)
            self._finished = self.transcript()
            if self._listeners and not self.failures:
                await self._services.store.put_part(self._media.id, self._saved.key, name, dumps(self._finished))
        return self._finished

    def transcript(self) -> Transcript:
        if self._finished:
            return self._finished
        said, asides = self._said(), [cue for cue in self._subtitles.cues if cue.source == "aside"]
        heard = merge_tracks({each.track: self._with_voices(each, bool(said)) for each in self._listeners})
        known = CueIndex(said)
        recognized = [cue for cue in heard.cues if not known.repeats(cue, OUT_OF_STEP_SECONDS)]
        notices = [*self._subtitles.notices, *heard.notices]
        if said and recognized:
            seconds = total_seconds(union(recognized))
            notices.append(f"The subtitles leave out {timestamp(max(1.0, seconds))} of speech, which was recognised")
        source: TranscriptSource = self._subtitles.source
        if recognized:
            source = "mixed" if said or asides else "speech"
        if source == "mixed":
            said = [replace(cue, source="subtitle") for cue in said]
            recognized = [replace(cue, source="speech") for cue in recognized]
        spoken = sorted([*said, *recognized], key=lambda cue: cue.start)
        if said and len(self._listeners) == 1:
            spoken = with_speakers(spoken, self._listeners[0].turns)
        cues = tuple(sorted([*asides, *spoken], key=lambda cue: cue.start))
        language = self._subtitles.language if said or not recognized else heard.language
        return Transcript(cues, source, language, tuple(notices), heard.gaps)

    def _said(self) -> list[Cue]:
        """The subtitles that count as speech."""
        return [cue for cue in self._subtitles.cues if cue.source != "aside"]

    def _with_voices(self, listener: TrackListener, has_subtitles: bool) -> Transcript:
        """Beside subtitles, voices are named later, for the subtitles and the recognised cues together."""
        heard = listener.transcript()
        return heard if has_subtitles else replace(heard, cues=tuple(with_speakers(heard.cues, listener.turns)))

    async def _find_subtitles(self, given: Transcript) -> Transcript:
        """The subtitles to use: the given ones, with the file's own if those hold no speech."""
        if given.source == "ignored":
            return Transcript(notices=(IGNORED,))
        if any(cue.source != "aside" for cue in given.cues):
            return given
        own = await self._services.frames.subtitles(self._media.id, self._recipe.language)
        if not any(cue.source != "aside" for cue in own.cues) and given.cues:
            return given
        return replace(own, cues=(*given.cues, *own.cues), notices=(*given.notices, *own.notices))

    async def _listen(self, on_share: Callable[[float], Awaitable[None]]) -> None:
        tracks = await self._services.frames.sound_tracks(self._media.id, self._recipe.language)
        self._listeners = [
            TrackListener(self._services, self._media.id, track, self._recipe, self._saved)
            for track in tracks
            if not track.left_out
        ]
        self._notice(*(left_out_notice(track, track.left_out) for track in tracks if track.left_out))
        if self._said():
            await self._check_subtitles()
        said, seconds = self._said(), 0.0

        async def advance(more: float) -> None:
            nonlocal seconds
            seconds += more
            await on_share(min(1.0, seconds / max(self._media.duration * len(self._listeners), 1.0)))

        for listener in self._listeners:
            if wanted := uncovered(listener.speech, said) if said else [Span(0.0, inf)]:
                await advance(0.0)
                await listener.recognize(wanted, advance, diarize=not said)

    async def _check_subtitles(self) -> None:
        """Finds the speech, and makes asides of subtitles that turn out to be something else."""
        said = self._said()
        unnamed = len(self._listeners) == 1 and not any(cue.speaker for cue in said)
        for listener in self._listeners:
            await listener.survey(diarize=unnamed)
        speech = union(span for listener in self._listeners for span in listener.speech)
        if speech and may_not_be_speech(said, speech) and await self._differ_from_sound(said):
            cues = tuple(replace(cue, source="aside") for cue in self._subtitles.cues)
            self._subtitles = replace(self._subtitles, cues=cues)
            self._notice(NOT_SPEECH)

    async def _differ_from_sound(self, said: list[Cue]) -> bool:
        """Whether other words than the subtitles' are heard, in all of a few places where both are present."""
        index, spans, differ = CueIndex(said), covered(said), False
        for listener in self._listeners:
            places = [part for span in spans for part in within(listener.speech, span)]
            sampled = Span(0.0, 0.0)
            for place in places[:: -(-len(places) // SAMPLES) or 1]:
                if place.start < sampled.end:
                    continue
                try:
                    sampled, heard = await listener.sample(max(0.0, place.start - 1.0))
                except (BadReply, ModelRejected) as error:
                    self._notice(f"The subtitles could not be compared with the sound: {error}")
                    return False
                shown = index.near(sampled.start, sampled.end, 0.0)
                if max(shared_wording(shown, heard.cues), shared_wording(heard.cues, shown)) >= SAME_SPEECH:
                    return False
                differ |= bool(heard.cues)
        return differ

    def _notice(self, *sentences: str) -> None:
        self._subtitles = replace(self._subtitles, notices=(*self._subtitles.notices, *sentences))
