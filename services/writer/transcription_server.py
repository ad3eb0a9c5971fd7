"""Speech recognition on a server with OpenAI's `/v1/audio/transcriptions` route."""

import io
import math
import wave
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import msgspec
import regex
from pydantic import SecretStr

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import BadReply
from videoevolve.core.languages import language_code
from videoevolve.core.media import SAMPLE_RATE
from videoevolve.engines.endpoint import Endpoint, Json
from videoevolve.services.writer.recognizer import Hints, Recognized, RecognizedWord
from videoevolve.services.writer.samples import Samples, pcm_of

ROUTE = "/v1/audio/transcriptions"
CLIPS_IN_FLIGHT = 4
WORD = regex.compile(r"\s*(?:[\p{Han}\p{Hiragana}\p{Katakana}]\p{P}*|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+)")
"""A word with the space before it. In Chinese and Japanese, which write no spaces, it is one character."""
FORMATS: tuple[Json, ...] = (
    {"response_format": "verbose_json", "timestamp_granularities[]": ["word", "segment"]},
    {"response_format": "verbose_json"},
    {"response_format": "json"},
)
"""The reply formats to ask for, from the finest times to none. A server that refuses one is asked for the next."""


@dataclass(frozen=True, slots=True)
class _ReplyWord:
    word: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class _ReplySegment:
    text: str
    start: float
    end: float
    avg_logprob: float | None = None
    no_speech_prob: float | None = None
    words: list[_ReplyWord] | None = None


@dataclass(frozen=True, slots=True)
class _Reply:
    text: str
    language: str | None = None
    segments: list[_ReplySegment] | None = None
    words: list[_ReplyWord] | None = None


class TranscriptionServer:
    def __init__(self, model: str, url: str, api_key: SecretStr) -> None:
        self._model = model
        self._endpoint = Endpoint(url, api_key, concurrency=CLIPS_IN_FLIGHT)
        self._formats = FORMATS

    async def recognize(self, clips: Sequence[Samples], hints: Hints) -> list[Recognized]:
        return await map_bounded(lambda clip: self._recognize_one(clip, hints), clips, CLIPS_IN_FLIGHT)

    async def close(self) -> None:
        await self._endpoint.close()

    async def _recognize_one(self, clip: Samples, hints: Hints) -> Recognized:
        fields = {"model": self._model, "language": hints.language, "prompt": hints.prompt}
        data = await self._post({name: value for name, value in fields.items() if value}, _wav(clip))
        try:
            reply = msgspec.convert(data, _Reply, strict=False)
        except msgspec.ValidationError as error:
            raise BadReply(f"{self._endpoint.name} sent no transcription: {error}") from None
        segments = reply.segments or [_ReplySegment(reply.text, 0.0, len(clip) / SAMPLE_RATE)]
        timed = reply.words or [word for segment in segments for word in segment.words or ()]
        return Recognized(
            tuple(word for segment in segments for word in _words(segment, timed, whole=len(segments) == 1)),
            language_code(reply.language or "") or hints.language,
            max(segment.avg_logprob or 0.0 for segment in segments),
            min(segment.no_speech_prob or 0.0 for segment in segments),
        )

    async def _post(self, fields: Json, wav: bytes) -> Json:
        files, formats = {"file": ("speech.wav", wav, "audio/wav")}, self._formats
        while True:
            try:
                data = await self._endpoint.post_form(ROUTE, fields | formats[0], files)
            except BadReply:
                if not (formats := formats[1:]):
                    raise
            else:
                self._formats = formats
                return data


def _wav(clip: Samples) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        writer.writeframes(pcm_of(clip))
    return file.getvalue()


def _words(segment: _ReplySegment, timed: list[_ReplyWord], whole: bool) -> Iterator[RecognizedWord]:
    """A segment's words as its text spells them, since the timed words of a reply may lack punctuation.

    Where the timed words do not pair with the text, the segment's time is shared out by the length of each word.
    """
    texts = WORD.findall(f" {segment.text.strip()}")
    own = [word for word in timed if whole or segment.start <= (word.start + word.end) / 2 < segment.end]
    if len(own) == len(texts):
        times = [(word.start, word.end) for word in own]
    else:
        seconds_per_character = (segment.end - segment.start) / max(1, sum(map(len, texts)))
        edges = accumulate((len(text) * seconds_per_character for text in texts), initial=segment.start)
        times = list(pairwise(edges))
    probability = math.exp(min(0.0, segment.avg_logprob or 0.0))
    return (RecognizedWord(start, end, text, probability) for (start, end), text in zip(times, texts, strict=True))
