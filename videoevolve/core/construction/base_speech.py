"""Recognising a video's speech stretch by stretch, each saved as soon as it is done."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping

from videoevolve.core.codec import dumps, loads
from videoevolve.core.concurrency import for_each
from videoevolve.core.errors import BadReply
from videoevolve.core.media import Gap, Media, Sound, Transcript
from videoevolve.core.ports import Services

STRETCHES_IN_FLIGHT = 16
WHOLE = "speech"


class Recognition:
    """`transcript()` may be read at any time, and holds what is finished."""

    def __init__(self, services: Services, media: Media, key: str, language: str, parts: Mapping[str, bytes]) -> None:
        self._services, self._media, self._key, self._language, self._parts = services, media, key, language, parts
        self._heard: dict[float, Transcript] = {}
        self._seconds = 0.0
        self.gaps: list[Gap] = []

    async def run(self, on_share: Callable[[float], Awaitable[None]]) -> None:
        if WHOLE in self._parts:
            self._heard = {0.0: loads(self._parts[WHOLE], Transcript)}
            return

        async def hear(sound: Sound) -> None:
            try:
                self._heard[sound.start] = await self._hear(sound)
            except BadReply as error:
                self.gaps.append(Gap(sound.start, sound.end, str(error)))
            self._seconds += sound.end - sound.start
            await on_share(min(1.0, self._seconds / max(self._media.duration, 1.0)))

        # Always from the start: decoding sound is cheap, and a resumed build must cut it at the same places.
        await for_each(self._services.frames.sound(self._media.id, 0.0, self._language), hear, STRETCHES_IN_FLIGHT)
        if not self.gaps:
            await self._save(WHOLE, self.transcript())

    def transcript(self) -> Transcript:
        stretches = [heard for _, heard in sorted(self._heard.items()) if heard.cues]
        if not stretches:
            return Transcript()
        language = Counter(heard.language for heard in stretches).most_common(1)[0][0]
        return Transcript(tuple(cue for heard in stretches for cue in heard.cues), "speech", language)

    async def _hear(self, sound: Sound) -> Transcript:
        name = f"speech-{sound.start:.3f}-{sound.end:.3f}"
        if name in self._parts:
            return loads(self._parts[name], Transcript)
        heard = await self._services.writer.transcribe(self._media.id, sound, self._language)
        await self._save(name, heard)
        return heard

    async def _save(self, name: str, heard: Transcript) -> None:
        await self._services.store.put_part(self._media.id, self._key, name, dumps(heard))
