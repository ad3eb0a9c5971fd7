"""Speech recognition that writes nothing for silence and music."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.media import SAMPLE_RATE, Cue, Sound, Transcript
from videoevolve.engines.microbatch import MicroBatcher
from videoevolve.services.writer.whisper import Heard, Request, Segment, Whisper

BATCH = 8
BLOCK = SAMPLE_RATE // 20
SILENCE = 10 ** (-60 / 20)
LEAD_IN_BLOCKS = 4
MIN_SECONDS = 0.25
MAX_PASSES = 4
DOUBTFUL_LANGUAGE = -0.7

# Whisper's own tests of a decoding.
DOUBTFUL_SPEECH = 0.6
MIN_LOGPROB = -1.0
MAX_COMPRESSION = 2.4

SOUND_LABEL = re.compile(r"\[[^\]]*\]?|\([^)]*\)?|\*[^*]*\*|[♪♫]")


class Listener:
    def __init__(self, model: str) -> None:
        self._whisper = MicroBatcher(Whisper(model).hear, BATCH)

    async def transcribe(self, sound: Sound, language: str) -> Transcript:
        samples = (np.frombuffer(sound.pcm, "<i2", len(sound.pcm) // 2) / 32768).astype(np.float32)
        cues: list[Cue] = []
        spoken, position = "", 0
        for _ in range(MAX_PASSES):
            first, last = audible(samples[position:])
            if last - first < MIN_SECONDS * SAMPLE_RATE:
                break
            request = Request(samples[position + first : position + last], language.partition("-")[0].lower())
            heard = await self._hear(request)
            offset = sound.start + (position + first) / SAMPLE_RATE
            for cue in believable(heard):
                cues.append(Cue(round(offset + cue.start, 2), round(min(offset + cue.end, sound.end), 2), cue.text))
                spoken = spoken or heard.languages[0]
            if not heard.resume:
                break
            position += first + round(heard.resume * SAMPLE_RATE)
        return Transcript(tuple(cues), "speech", spoken) if cues else Transcript()

    async def _hear(self, request: Request) -> Heard:
        """An accent can pass for another language, which the model then writes with little confidence."""
        (heard,) = await self._whisper([request])
        if heard.languages[1:] and believable(heard) and _confidence(heard) < DOUBTFUL_LANGUAGE:
            (other,) = await self._whisper([Request(request.samples, heard.languages[1], insist=True)])
            if believable(other) and _confidence(other) > _confidence(heard) / 2:
                return other
        return heard


def audible(samples: NDArray[np.float32]) -> tuple[int, int]:
    """The range without the silence at its ends: the model starts its first cue within a second, speech or not."""
    blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
    loud = np.flatnonzero(blocks.std(axis=1) > SILENCE).tolist()
    if not loud:
        return 0, 0
    return max(0, loud[0] - LEAD_IN_BLOCKS) * BLOCK, min(len(samples), (loud[-1] + 1 + LEAD_IN_BLOCKS) * BLOCK)


def believable(heard: Heard) -> list[Cue]:
    cues: list[Cue] = []
    for segment in heard.segments:
        cue = segment.cue
        text = " ".join(SOUND_LABEL.sub(" ", cue.text).split())
        repeated = [each.text for each in cues[-2:]] == [text, text]
        if any(map(str.isalnum, text)) and cue.end > cue.start and not repeated and _plausible(segment, heard):
            cues.append(Cue(cue.start, cue.end, text))
    return cues


def _plausible(segment: Segment, heard: Heard) -> bool:
    data = segment.cue.text.encode()
    loops = len(data) > MAX_COMPRESSION * len(zlib.compress(data))
    return not loops and not (heard.no_speech > DOUBTFUL_SPEECH and segment.logprob < MIN_LOGPROB)


def _confidence(heard: Heard) -> float:
    """The mean log-probability of a token, with long segments counting for more."""
    lengths = [1 + len(segment.cue.text) for segment in heard.segments]
    return float(np.average([segment.logprob for segment in heard.segments], weights=lengths))
