"""Runs Whisper in this process through faster-whisper, and chooses the language of each clip."""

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
from videoevolve.services.writer.recognizer import Hints, Recognized, is_loop, text_of
from videoevolve.services.writer.samples import Samples

MAX_WORKERS = 4
"""The most batches recognised at once. On a CPU, a small batch on each core is faster than one large batch."""
MAX_BATCH = 3

SURE_LANGUAGE = 0.8
"""A detected language with this probability overrides the expected one, which Whisper would translate into."""
POSSIBLE_LANGUAGE = 0.03
"""A language with at least this probability is worth a second try."""
POSSIBLE_EXPECTED_LANGUAGE = 0.01
"""If the expected language has a lower probability than this, it is not tried at all."""
DOUBTFUL_LOGPROB = -0.7
"""A clip with a lower mean log-probability is tried in a second language. An accent can mislead detection."""
MIN_SECONDS_FOR_SECOND_LANGUAGE = 3.0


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
    """The most probable language over all the clips, each weighted by its length."""
    votes: Counter[str] = Counter()
    for clip, draft in zip(clips, drafts, strict=True):
        votes.update({code: round(chance * len(clip)) for code, chance in draft.chances.items()})
    return votes.most_common(1)[0][0]


class Whisper:
    """A `Recognizer` that runs locally. The model loads at its first use."""

    def __init__(self, name: str, device: str) -> None:
        self._name, self._device = name, device
        cores = usable_cores()
        self._workers = min(MAX_WORKERS, cores)
        self._threads_per_worker = min(4, cores // self._workers)
        self._pool = ThreadPoolExecutor(self._workers)
        self._model = Resident(self._load)
        self._last_language = "en"
        self._has_run = False

    async def recognize(self, clips: Sequence[Samples], hints: Hints) -> list[Recognized]:
        # A clip's language is known only once it is encoded. So each is first written in the language that is
        # expected, which is nearly always right, and written again if it was not.
        expected = hints.language or hints.language_nearby
        drafts = await self._decode(clips, expected, hints.prompt)
        if not expected:
            expected = self._last_language = _commonest_language(clips, drafts)
        pairs = zip(clips, drafts, strict=True)
        return await asyncio.gather(*(self._in_best_language(*pair, expected, hints.prompt) for pair in pairs))

    async def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    async def _in_best_language(self, clip: Samples, draft: _Decoding, expected: str, prompt: str) -> Recognized:
        """The clip's words in the language that fits it best. Decodes again only if the draft will not do."""

        async def written_in(language: str) -> Recognized:
            if language == draft.recognized.language:
                return draft.recognized
            return (await self._decode([clip], language, prompt))[0].recognized

        first, *others = likely_languages(draft.chances, expected)
        best = await written_in(first)
        # A short clip is doubtful in any language, so only the expected one gets a second try.
        long_enough = len(clip) >= MIN_SECONDS_FOR_SECOND_LANGUAGE * SAMPLE_RATE
        if others and best.logprob < DOUBTFUL_LOGPROB and (long_enough or others[0] == expected):
            other = await written_in(others[0])
            if other.words and other.logprob > best.logprob / 2 and not is_loop(text_of(other.words)):
                return other
        return best

    async def _decode(self, clips: Sequence[Samples], language: str, prompt: str) -> list[_Decoding]:
        """Recognises the clips in one language, in batches spread over the workers."""
        # The very first clips go one by one, so that little is written twice if the first guess is wrong.
        single = 0 if self._has_run else self._workers
        self._has_run = True
        rest = clips[single:]
        size = min(MAX_BATCH, max(1, len(rest) // self._workers))
        batches = [[clip] for clip in clips[:single]] + [list(rest[i : i + size]) for i in range(0, len(rest), size)]
        loop = asyncio.get_running_loop()
        running = (loop.run_in_executor(self._pool, self._run, batch, language, prompt) for batch in batches)
        return [decoding for batch in await asyncio.gather(*running) for decoding in batch]

    def _run(self, clips: list[Samples], language: str, prompt: str) -> list[_Decoding]:
        from videoevolve.services.writer.whisper_pipeline import ClipPipeline

        model = self._model.get()
        written_in = next(code for code in (language, self._last_language, "en") if code in model.supported_languages)
        pipeline = ClipPipeline(model)
        recognized = pipeline.recognize(clips, written_in, prompt)
        if not language:
            self._last_language = likely_languages(pipeline.chances[-1], written_in)[0]
        return [_Decoding(*pair) for pair in zip(recognized, pipeline.chances, strict=True)]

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
