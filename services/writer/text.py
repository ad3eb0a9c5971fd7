"""The `text` style: no generative model. The memory is what OCR reads."""

from videoevolve.core.media import Cue, Window
from videoevolve.core.memory.records import Notes
from videoevolve.core.ports.writer import Grouping, MacroBrief, Observation, Observed
from videoevolve.services.writer.ocr import OcrReader
from videoevolve.services.writer.screen_text import text_claims, text_records

SUMMARY_CHARS = 600


class TextWriter:
    """Writes notes that only repeat the text on screen."""

    def __init__(self, reader: OcrReader) -> None:
        self._reader = reader

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        texts = text_records(window, await self._reader.read_run(video_id, window.frames))
        distinct = list(dict.fromkeys(" ".join(text.text.split()) for text in texts))
        return Notes(next(iter(distinct), "")[:80], ". ".join(distinct)[:SUMMARY_CHARS])

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        return Grouping()

    async def observe(self, video_id: str, observation: Observation) -> Observed:
        readings = await self._reader.read_each(observation.frames, video_id)
        return Observed(tuple(text_claims(observation, readings)), len(observation.frames))
