"""Listening to one sound track from start to end, a few minutes at a time."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.concurrency import both, for_each
from videoevolve.core.errors import BadReply
from videoevolve.core.media import SAMPLE_RATE, Gap, Sound, SoundTrack, Span, Transcript
from videoevolve.core.memory.records import Recipe
from videoevolve.core.ports import Services
from videoevolve.core.ports.writer import SpeakerTurn, Voice
from videoevolve.core.spans import union, within

STRETCH_SECONDS = 240.0
"""The sound is recognised and saved in stretches this long: enough to fill batches, and little to lose in a stop."""
STRETCHES_IN_FLIGHT = 2

OnTime = Callable[[float], Awaitable[None]]
"""Gets the seconds of sound that have just been dealt with."""


@dataclass(frozen=True, slots=True)
class SavedParts:
    """The finished parts of a video's speech track, and the key under which new ones are saved."""

    key: str
    parts: Mapping[str, bytes]


class TrackListener:
    """Recognises one sound track. `transcript()` and `turns` may be read at any time, and hold what is finished."""

    def __init__(self, services: Services, video_id: str, track: SoundTrack, recipe: Recipe, saved: SavedParts) -> None:
        self._services, self._video_id, self._recipe, self._saved = services, video_id, recipe, saved
        self.track = track
        self.speech: list[Span] = []
        self.turns: list[SpeakerTurn] = []
        self.failures: list[Gap] = []
        """Stretches for which the recogniser's reply could not be used. They are not saved."""
        self._heard: dict[float, Transcript] = {}
        self._voices: tuple[Voice, ...] = ()
        self._diarized: set[float] = set()
        self._diarizing = asyncio.Lock()

    async def survey(self, *, diarize: bool) -> None:
        """Find where there is speech, and recognise none."""

        async def look(sound: Sound) -> None:
            if not _is_digital_silence(sound):
                found, _ = await both(self._services.writer.find_speech(sound), self._diarize(sound, diarize))
                self.speech = union([*self.speech, *found])

        await for_each(self._stretches(), look, STRETCHES_IN_FLIGHT)

    async def sample(self, start: float) -> tuple[Span, Transcript]:
        """Recognise about half a minute from `start` on, and keep nothing."""
        async with aclosing(self._sound(start)) as sounds:  # type: ignore[type-var]
            async for sound in sounds:
                return Span(sound.start, sound.end), await self._transcribe(sound)
        return Span(start, start), Transcript()

    async def recognize(self, wanted: Sequence[Span], on_time: OnTime, *, diarize: bool) -> None:
        """Recognise the speech in the wanted times. Each stretch is saved as soon as it is done."""

        async def hear(sound: Sound) -> None:
            if (spans := within(wanted, sound)) and not _is_digital_silence(sound):
                try:
                    self._heard[sound.start], _ = await both(self._hear(sound, spans), self._diarize(sound, diarize))
                except BadReply as error:
                    self.failures += [Gap(span.start, span.end, str(error)) for span in spans]
            await on_time(sound.end - sound.start)

        if wanted:
            await for_each(self._stretches(), hear, STRETCHES_IN_FLIGHT)

    def transcript(self) -> Transcript:
        stretches = [heard for _, heard in sorted(self._heard.items())]
        cues = tuple(cue for heard in stretches for cue in heard.cues)
        languages = Counter(heard.language for heard in stretches for _ in heard.cues)
        gaps = (*self.failures, *(gap for heard in stretches for gap in heard.gaps))
        return Transcript(cues, "speech", languages.most_common(1)[0][0], gaps=gaps) if cues else Transcript(gaps=gaps)

    async def _hear(self, sound: Sound, spans: list[Span]) -> Transcript:
        name = f"stretch-{content_id(self.track.number, sound.start, sound.end, spans)}"
        if saved := loads_if_whole(self._saved.parts.get(name), Transcript):
            return saved
        heard = await self._transcribe(_only(sound, spans))
        await self._services.store.put_part(self._video_id, self._saved.key, name, dumps(heard))
        return heard

    async def _transcribe(self, sound: Sound) -> Transcript:
        return await self._services.writer.transcribe(self._video_id, sound, self._recipe.language, self._recipe.terms)

    async def _diarize(self, sound: Sound, wanted: bool) -> None:
        """Finds the speakers of a stretch. Stretches go in order, since each needs the voices of those before it."""
        async with self._diarizing:
            if wanted and sound.start not in self._diarized:
                found = await self._services.writer.diarize(sound, self._voices)
                self._diarized.add(sound.start)
                self._voices = found.voices
                self.turns += found.turns

    def _sound(self, start: float) -> AsyncIterator[Sound]:
        return self._services.frames.sound(self._video_id, start, self._recipe.language, self.track.number)

    async def _stretches(self) -> AsyncIterator[Sound]:
        """The track's stretches, always from its start, so that a resumed build cuts it at the same places."""
        pieces: list[Sound] = []
        async for sound in self._sound(0.0):
            if pieces and (sound.start != pieces[-1].end or sound.end - pieces[0].start > STRETCH_SECONDS):
                yield _joined(pieces)
                pieces = []
            pieces.append(sound)
        if pieces:
            yield _joined(pieces)


def _joined(pieces: list[Sound]) -> Sound:
    return Sound(pieces[0].start, pieces[-1].end, b"".join(piece.pcm for piece in pieces))


def _is_digital_silence(sound: Sound) -> bool:
    return sound.pcm == bytes(len(sound.pcm))


def _only(sound: Sound, spans: list[Span]) -> Sound:
    """The sound with silence outside the spans."""
    pcm = bytearray(len(sound.pcm))
    for span in spans:
        first, last = (2 * round((time - sound.start) * SAMPLE_RATE) for time in (span.start, span.end))
        pcm[first:last] = sound.pcm[first:last]
    return replace(sound, pcm=bytes(pcm))
