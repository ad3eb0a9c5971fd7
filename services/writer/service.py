"""The writer service: everything that perceives a video, by describing pictures, reading text or hearing speech."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from videoevolve.core.codec import content_id
from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue, Frame, Sound, Span, Transcript, Window
from videoevolve.core.memory.records import Notes, ScreenText
from videoevolve.core.ports import Engine, Frames, Store
from videoevolve.core.ports.writer import (
    ChapterDraft,
    ChapterText,
    Diarization,
    Grouping,
    MacroBrief,
    Observation,
    Observed,
    Voice,
    WriterCard,
)
from videoevolve.engines.hub import model_folder
from videoevolve.engines.microbatch import MicroBatcher
from videoevolve.engines.pretrained import load_tokenizer
from videoevolve.services.writer import prompts
from videoevolve.services.writer.cache import Cache
from videoevolve.services.writer.captions import CaptionWriter
from videoevolve.services.writer.fitting import allowance
from videoevolve.services.writer.listener import Listener
from videoevolve.services.writer.model import WriterModel
from videoevolve.services.writer.ocr import OcrReader
from videoevolve.services.writer.records import RecordWriter
from videoevolve.services.writer.screen_text import page, text_records, unread_text
from videoevolve.services.writer.summaries import Summariser
from videoevolve.services.writer.text import TextWriter
from videoevolve.settings import WriterSettings

NOTES_REVISION, SPEECH_REVISION, SCREEN_TEXT_REVISION = 2, 3, 3
"""A revision is part of its track's name on the Writer's card, so raising it marks that track as outdated.

Raise it when a change to the code changes what the track holds.
"""
CAPTIONS_REVISION = 3
"""The revision of the notes in the `captions` style. Raising it leaves a served model's notes valid."""

LOCAL_MACROS_IN_FLIGHT = 10
"""How many Macros a local model works on at once: enough to fill batches, and little to lose in a stop."""
MACROS_PER_SLOT = 2
"""Macros in flight for each of a server's slots. One has its call ready while another is read or saved."""
CODE_CONTEXT = 1_000_000
"""The context that the card states when code groups the Macros, which is to say no limit."""
NAMED_OUTPUT = 2048
"""A `max_output` above this does not change the name of the notes track."""


class WriterService:
    """Implements the `Writer` port. The `writer.style` setting chooses the class that writes the notes."""

    def __init__(
        self,
        settings: WriterSettings,
        engine: Engine,
        store: Store,
        frames: Frames | None = None,
        open_notes_model: Callable[[], Engine] | None = None,
    ) -> None:
        """Without `frames`, small text is read only as it was sampled. Without a notes model, drafts are empty."""
        self._settings = settings
        self._cache = Cache(store)
        self._model = WriterModel(engine, self._cache)
        self._summariser = Summariser(open_notes_model, self._cache)
        self._scripts = tuple(script.strip() for script in settings.ocr_scripts.split(",") if script.strip())
        self._reader = OcrReader(settings.ocr or settings.style == "text", frames, self._scripts)
        self._listener = Listener(settings)
        self._count = MicroBatcher(self._count_tokens, 1024)
        self._style: CaptionWriter | RecordWriter | TextWriter
        if settings.style == "captions":
            self._style = CaptionWriter(settings, self._model, self._reader)
        elif settings.style == "records":
            self._style = RecordWriter(self._model)
        else:
            self._style = TextWriter(self._reader)

    async def describe(self) -> WriterCard:
        """The Writer's card, which names each track's model. A memory with other names is outdated."""
        settings = self._settings
        writer, in_flight, context = await self._describe_notes()
        speech = settings.speech_model and f"{self._listener.name}#{SPEECH_REVISION}"
        reads_screen = settings.ocr or settings.style == "text"
        screen_text = f"rapidocr:{','.join(self._scripts)}#{SCREEN_TEXT_REVISION}" if reads_screen else ""
        reads_cues = settings.style == "records"
        return WriterCard(writer, speech, settings.tokenizer, in_flight, context, screen_text, reads_cues)

    async def check_model(self) -> str:
        return await self._model.check()

    async def _describe_notes(self) -> tuple[str, int, int]:
        """The name of the notes track, how many Macros may be in flight, and the context for grouping them."""
        settings = self._settings
        if settings.style == "text":
            return f"text#{NOTES_REVISION}", LOCAL_MACROS_IN_FLIGHT, CODE_CONTEXT
        card = await self._model.card()
        if settings.style == "records":
            # Raising `max_output` mends replies that were cut off, and must not outdate the notes that were whole.
            room = allowance(replace(card, max_output=min(card.max_output, NAMED_OUTPUT)), prompts.MACRO)
            shape = content_id(NOTES_REVISION, settings.ocr, prompts.MACRO, prompts.GROUP, room)
            in_flight, context = card.concurrency * MACROS_PER_SLOT, card.context
        else:
            shape = content_id(CAPTIONS_REVISION, settings.ocr, prompts.CAPTION, settings.captions_per_macro)
            in_flight, context = LOCAL_MACROS_IN_FLIGHT, CODE_CONTEXT
        return f"{settings.style}:{card.model}#{shape[:8]}", in_flight, context

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        return await self._style.write_macro(video_id, window, cues, duration)

    async def read_screen(self, video_id: str, window: Window) -> ScreenText:
        readings = await self._reader.read_run(video_id, window.frames)
        return ScreenText(text_records(window, readings), unread_text(window, readings))

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        return await self._style.group(video_id, macros) if macros else Grouping()

    async def observe(self, video_id: str, observation: Observation) -> Observed:
        return await self._style.observe(video_id, observation)

    async def transcribe(self, video_id: str, sound: Sound, language: str, terms: tuple[str, ...] = ()) -> Transcript:
        if not self._settings.speech_model:
            raise InputError("Speech recognition is off: `writer.speech_model` is empty")
        inputs = (self._listener.name, SPEECH_REVISION, sound, language, terms)
        compute = partial(self._listener.transcribe, sound, language, terms)
        return await self._cache.get(video_id, inputs, Transcript, compute)

    async def find_speech(self, sound: Sound) -> tuple[Span, ...]:
        return await self._listener.find_speech(sound)

    async def diarize(self, sound: Sound, voices: tuple[Voice, ...]) -> Diarization:
        return await self._listener.diarize(sound, voices)

    async def summarise(self, video_id: str, chapters: tuple[ChapterText, ...]) -> tuple[ChapterDraft, ...]:
        return await self._summariser.summarise(video_id, chapters)

    async def read_text(self, frames: tuple[Frame, ...]) -> tuple[str, ...]:
        return tuple(page(reading) for reading in await self._reader.read_each(frames))

    async def count_tokens(self, texts: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(await self._count(texts))

    async def close(self) -> None:
        await self._listener.close()

    def _count_tokens(self, texts: list[str]) -> list[int]:
        return [len(self._tokenizer.encode(text, add_special_tokens=False)) for text in texts]

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(model_folder(self._settings.tokenizer, ("tokenizer.json",)))
