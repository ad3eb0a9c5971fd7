"""The port of the small models that read evidence. The embedding service serves it."""

from dataclasses import dataclass
from typing import Protocol

from videoevolve.core.answering.intent import Intent
from videoevolve.core.retrieval.evidence import Box


@dataclass(frozen=True, slots=True)
class Readers:
    """The names of the models."""

    reranker: str
    reader: str
    entailment: str
    detector: str


@dataclass(frozen=True, slots=True)
class ShortAnswer:
    """The reader's answer in a few words. It gives one even where it doubts that the context holds any."""

    text: str
    answerable: float
    """The log-odds that the context answers the question."""
    logprob: float
    """The log-probability of these words, given that it does."""


@dataclass(frozen=True, slots=True)
class Entailment:
    """The chances that a premise implies a hypothesis, and that it rules it out. The rest is that it does neither."""

    entailed: float
    contradicted: float


@dataclass(frozen=True, slots=True)
class Detections:
    """The objects in one picture, the surest first."""

    boxes: tuple[Box, ...]


class Reading(Protocol):
    """Each model is fetched and loaded when it is first needed.

    The reader knows only some scripts. On text in any other, `extract` gives None, and `choose` and `judge` nothing.
    """

    async def describe_readers(self) -> Readers:
        """The configured models. Loads none."""

    async def interpret(self, question: str) -> Intent: ...

    async def rerank(self, question: str, passages: tuple[str, ...]) -> tuple[float, ...]:
        """For each passage, the log-odds that it answers the question."""

    async def extract(self, question: str, context: str) -> ShortAnswer | None: ...

    async def choose(self, question: str, context: str, options: tuple[str, ...]) -> tuple[float, ...]:
        """The log-probability of each option."""

    async def judge(self, question: str, context: str) -> Entailment | None:
        """The chances that the context answers a yes-or-no question with yes, and with no."""

    async def entail(self, premises: tuple[str, ...], hypotheses: tuple[str, ...]) -> tuple[Entailment, ...]:
        """One result for each premise and the hypothesis in the same place."""

    async def known_objects(self) -> tuple[str, ...]:
        """The labels that the detector can give."""

    async def detect(self, jpegs: tuple[bytes, ...]) -> tuple[Detections, ...]: ...
