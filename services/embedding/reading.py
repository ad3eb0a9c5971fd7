"""The `Reading` port on models in this process. Concurrent calls share each model's batches."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from videoevolve.core.answering.intent import Intent
from videoevolve.core.errors import InputError
from videoevolve.core.ports.reading import Detections, Entailment, Readers, ShortAnswer
from videoevolve.engines.microbatch import MicroBatcher
from videoevolve.engines.pretrained import preload_tokenizers
from videoevolve.services.embedding.cross_encoders import CrossEncoder, Pair
from videoevolve.services.embedding.detector import Detector
from videoevolve.services.embedding.reader import PassageReader
from videoevolve.settings import EmbeddingSettings

T = TypeVar("T")

PAIRS_AT_ONCE = 8
"""The batch size of the two cross-encoders, which score pairs of texts."""
QUESTIONS_AT_ONCE = 16
"""The batch size of the interpreter."""


class ReadingService:
    """The five small models that help to answer a question. Each loads at its first use, and has a thread of its own.

    The interpreter finds what a question asks for, the reranker orders passages, the reader takes an answer from one,
    the entailment model checks a statement against one, and the detector finds objects in pictures.
    """

    def __init__(self, settings: EmbeddingSettings) -> None:
        self._readers = Readers(settings.reranker, settings.reader, settings.entailment, settings.detector)
        self._reader = PassageReader(settings.reader)
        self._detector = Detector(settings.detector)
        self._tokenizers_to_preload = [settings.reranker, settings.reader, settings.image_model]
        self._rerank = MicroBatcher(CrossEncoder(settings.reranker).relevance, PAIRS_AT_ONCE)
        self._entail = MicroBatcher(CrossEncoder(settings.entailment).entailment, PAIRS_AT_ONCE)
        self._detect = MicroBatcher(self._detector.detect, 1)
        # The reader's calls differ in kind and cannot share a batch. Batches of one only queue them on its thread.
        self._reader_calls: MicroBatcher[Callable[[], Any], Any] = MicroBatcher(lambda calls: [calls[0]()], 1)

    async def describe_readers(self) -> Readers:
        return self._readers

    async def interpret(self, question: str) -> Intent:
        if self._tokenizers_to_preload:
            # A question starts here. The tokenizers that it needs later then load while torch is being imported.
            names, self._tokenizers_to_preload = self._tokenizers_to_preload, []
            await asyncio.to_thread(preload_tokenizers, names)
        return (await self._interpret([question]))[0]

    async def rerank(self, question: str, passages: tuple[str, ...]) -> tuple[float, ...]:
        return await _by_length(self._rerank, [(question, passage) for passage in passages])

    async def extract(self, question: str, context: str) -> ShortAnswer | None:
        return await self._read(partial(self._reader.extract, question, context))

    async def choose(self, question: str, context: str, options: tuple[str, ...]) -> tuple[float, ...]:
        return await self._read(partial(self._reader.choose, question, context, options))

    async def judge(self, question: str, context: str) -> Entailment | None:
        return await self._read(partial(self._reader.judge, question, context))

    async def entail(self, premises: tuple[str, ...], hypotheses: tuple[str, ...]) -> tuple[Entailment, ...]:
        if len(premises) != len(hypotheses):
            raise InputError("give one hypothesis for each premise")
        return await _by_length(self._entail, list(zip(premises, hypotheses, strict=True)))

    async def known_objects(self) -> tuple[str, ...]:
        return await asyncio.to_thread(self._detector.labels)

    async def detect(self, jpegs: tuple[bytes, ...]) -> tuple[Detections, ...]:
        return tuple(await self._detect(jpegs))

    @cached_property
    def _interpret(self) -> MicroBatcher[str, Intent]:
        from videoevolve.services.embedding.interpreter.interpreter import Interpreter

        return MicroBatcher(Interpreter().interpret, QUESTIONS_AT_ONCE)

    async def _read(self, call: Callable[[], T]) -> T:
        """Runs one call of the reader at a time, on its own thread."""
        result: T = (await self._reader_calls([call]))[0]
        return result


async def _by_length(score: Callable[[Sequence[Pair]], Awaitable[list[T]]], pairs: list[Pair]) -> tuple[T, ...]:
    """Scores the pairs from the shortest up, so that a batch holds little padding."""
    distinct = sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
    results = dict(zip(distinct, await score(distinct), strict=True))
    return tuple(results[pair] for pair in pairs)
