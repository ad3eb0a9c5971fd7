"""Whisper in this process, run by faster-whisper, with the choice of each clip's language."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from videoevolve.core.concurrency import usable_cores
from videoevolve.core.errors import ModelRejected
from videoevolve.core.media import SAMPLE_RATE
from videoevolve.engines.hub import first_line
from videoevolve.engines.resident import Resident
from videoevolve.services.writer.conversion import converted_folder
from videoevolve.services.writer.recognizer import Hints, Recognized, RecognizedWord, is_loop, text_of
from videoevolve.services.writer.samples import Samples

MAX_WORKERS = 4
"""Clips recognised at once. On a CPU, several clips on a core each finish sooner than a batch on all cores."""

SURE_LANGUAGE = 0.8
"""Above this the language heard wins over the one expected, since Whisper translates into a wrong one."""
POSSIBLE_LANGUAGE = 0.03
"""A language with at least this probability is worth a second try."""
POSSIBLE_EXPECTED_LANGUAGE = 0.01
"""Below this the language expected is not the one spoken, however unsure the model is of which is."""
DOUBTFUL_LOGPROB = -0.7
"""An accent can pass for another language, which the model then writes with less confidence than this."""
MIN_SECONDS_FOR_SECOND_LANGUAGE = 3.0

SHORT_CLIP_SECONDS = 4.0
TOKENS_PER_SECOND = 40
"""A generous limit for short clips, on which a decoder that loops would otherwise write a whole window's tokens."""


def likely_languages(chances: Mapping[str, float], expected: str) -> tuple[str, ...]:
    """The language to write a clip in, then any other that is worth a second try."""
    first, *others = sorted(chances, key=lambda code: -chances[code])
    if expected != first and chances.get(expected, 0.0) >= POSSIBLE_EXPECTED_LANGUAGE:
        return (expected, first) if chances[first] < SURE_LANGUAGE else (first, expected)
    return (first, *(code for code in others[:1] if chances[code] >= POSSIBLE_LANGUAGE))


@dataclass(frozen=True, slots=True)
class _Decoding:
    recognized: Recognized
    chances: Mapping[str, float]
    """The probability of each language, whichever one the clip was written in."""


def _commonest_language(clips: Sequence[Samples], drafts: Sequence[_Decoding]) -> str:
    votes: Counter[str] = Counter()
    for clip, draft in zip(clips, drafts, strict=True):
        votes.update({code: round(chance * len(clip)) for code, chance in draft.chances.items()})
    return votes.most_common(1)[0][0]


class Whisper:
    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, device
        cores = usable_cores()
        self._workers = min(MAX_WORKERS, cores)
        self._threads_per_worker = min(4, cores // self._workers)
        self._pool = ThreadPoolExecutor(self._workers)
        self._model = Resident(self._load)
        self._last_language: str | None = None

    async def recognize(self, clips: Sequence[Samples], hints: Hints) -> list[Recognized]:
        # A clip's language is known only once it is encoded. So each is first written in the language that is
        # expected, which is nearly always right, and written again if it was not.
        expected = hints.language or hints.language_nearby
        drafts = await asyncio.gather(*(self._decode(clip, expected, hints.prompt) for clip in clips))
        if not expected:
            expected = self._last_language = _commonest_language(clips, drafts)
        pairs = zip(clips, drafts, strict=True)
        return await asyncio.gather(*(self._in_best_language(*pair, expected, hints.prompt) for pair in pairs))

    async def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    async def _in_best_language(self, clip: Samples, draft: _Decoding, expected: str, prompt: str) -> Recognized:
        async def written_in(language: str) -> Recognized:
            if language == draft.recognized.language:
                return draft.recognized
            return (await self._decode(clip, language, prompt)).recognized

        first, *others = likely_languages(draft.chances, expected)
        best = await written_in(first)
        # A short clip is doubtful in any language, so only the expected one gets a second try.
        long_enough = len(clip) >= MIN_SECONDS_FOR_SECOND_LANGUAGE * SAMPLE_RATE
        if others and best.logprob < DOUBTFUL_LOGPROB and (long_enough or others[0] == expected):
            other = await written_in(others[0])
            if other.words and other.logprob > best.logprob / 2 and not is_loop(text_of(other.words)):
                return other
        return best

    async def _decode(self, clip: Samples, language: str, prompt: str) -> _Decoding:
        return await asyncio.get_running_loop().run_in_executor(self._pool, self._run, clip, language, prompt)

    def _run(self, clip: Samples, language: str, prompt: str) -> _Decoding:
        from videoevolve.services.writer.whisper_pipeline import LanguageReportingPipeline

        model, seconds = self._model.get(), len(clip) / SAMPLE_RATE
        pipeline = LanguageReportingPipeline(model)
        segments, info = pipeline.transcribe(
            clip,
            language=language if language in model.supported_languages else self._last_language,
            clip_timestamps=[{"start": 0.0, "end": seconds}],
            beam_size=1,
            temperature=0.0,
            word_timestamps=True,
            hotwords=prompt or None,
            max_new_tokens=round(TOKENS_PER_SECOND * (seconds + 1)) if seconds < SHORT_CLIP_SECONDS else None,
        )
        (segment,) = segments
        self._last_language = self._last_language or info.language
        words = tuple(
            RecognizedWord(float(word.start), float(word.end), word.word, float(word.probability))
            for word in segment.words
        )
        recognized = Recognized(words, info.language, segment.avg_logprob, segment.no_speech_prob)
        return _Decoding(recognized, pipeline.chances)

    def _load(self) -> Any:
        from faster_whisper import WhisperModel

        folder = converted_folder(self._name)
        try:
            return WhisperModel(
                str(folder),
                device=self._device,
                compute_type="int8",
                cpu_threads=self._threads_per_worker,
                num_workers=self._workers,
            )
        except (RuntimeError, ValueError) as error:
            raise ModelRejected(f"{self._name} cannot run on {self._device}: {first_line(error)}") from None
