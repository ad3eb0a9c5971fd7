"""The Writer's work on sound: speech detection, recognition and speakers, for one stretch at a time."""

import asyncio
import threading

from cachetools import LRUCache, cached

from videoevolve.core.languages import language_code
from videoevolve.core.media import Sound, Span, Transcript
from videoevolve.core.ports.writer import Diarization, Voice
from videoevolve.services.writer.diarization import diarize
from videoevolve.services.writer.recognizer import Hints, Recognizer
from videoevolve.services.writer.samples import samples_of
from videoevolve.services.writer.segmentation import Segmented, Segmenter
from videoevolve.services.writer.speech import transcribe
from videoevolve.services.writer.transcription_server import TranscriptionServer
from videoevolve.services.writer.whisper import Whisper
from videoevolve.settings import WriterSettings

SEGMENTATIONS_KEPT = 16
"""How many stretches' segmentations are cached. Recognition and diarisation of a stretch share one."""


class Listener:
    """Joins the segmentation model with a recogniser, which is local Whisper or a transcription server."""

    def __init__(self, settings: WriterSettings) -> None:
        where = "served:" if settings.speech_url else ""
        speakers = "+speakers" if settings.speakers else ""
        self.name = f"{where}{settings.speech_model}+{settings.segmentation_model}{speakers}"
        """The name of the speech track's models. It changes with every setting that shapes a transcript."""
        self._tells_speakers = settings.speakers
        self._segmenter = Segmenter(settings.segmentation_model)
        self._recognizer: Recognizer = (
            TranscriptionServer(settings.speech_model, settings.speech_url, settings.speech_api_key)
            if settings.speech_url
            else Whisper(settings.speech_model, settings.speech_device)
        )
        keeping = cached(LRUCache(SEGMENTATIONS_KEPT), key=hash, condition=threading.Condition())
        self._segmented = keeping(self._segment)

    async def find_speech(self, sound: Sound) -> tuple[Span, ...]:
        speech = (await asyncio.to_thread(self._segmented, sound.pcm)).speech
        return tuple(Span(sound.start + span.start, sound.start + span.end) for span in speech)

    async def transcribe(self, sound: Sound, language: str, terms: tuple[str, ...]) -> Transcript:
        speech = (await asyncio.to_thread(self._segmented, sound.pcm)).speech
        hints = Hints(language_code(language), terms)
        return await transcribe(self._recognizer, samples_of(sound.pcm), speech, sound.start, hints)

    async def diarize(self, sound: Sound, voices: tuple[Voice, ...]) -> Diarization:
        def match() -> Diarization:
            speakers = self._segmented(sound.pcm).speakers
            return diarize(self._segmenter, samples_of(sound.pcm), speakers, sound.start, voices)

        return await asyncio.to_thread(match) if self._tells_speakers else Diarization((), voices)

    async def close(self) -> None:
        await self._recognizer.close()

    def _segment(self, pcm: bytes) -> Segmented:
        return self._segmenter.segment(samples_of(pcm))
