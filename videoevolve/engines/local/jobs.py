"""The two kinds of work that a request gives the model: scoring given tokens, and sampling new ones.

A job shows the batch its token ids and says how many positions it wants logits for. It then takes those logits and
updates both, until it wants no more.
"""

import random
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.errors import TechnicalError
from videoevolve.engines.grammar import Matcher

Logits = NDArray[np.float32]
MAX_DRAFT = 16
"""The most draft tokens that are sent along in one pass."""


class DecodingJob(Protocol):
    ids: list[int]
    wanted: int
    """Logits are wanted after each of the last this many `ids`; 0 once the job is done."""

    def advance(self, logits: Logits) -> int:
        """Takes the wanted logits. Returns how many of the `ids` just read remain valid in the cache."""


def log_softmax(logits: Logits) -> NDArray[np.float64]:
    shifted = (logits - logits.max(-1, keepdims=True)).astype(np.float64)
    if np.isnan(shifted).any():
        raise TechnicalError("The model's output is not a number: its weights are broken, or need float32")
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


class ScoringJob:
    """The log-probabilities of every token after each of the last `wanted` positions."""

    def __init__(self, ids: list[int], wanted: int) -> None:
        self.ids = ids
        self.wanted = wanted

    def advance(self, logits: Logits) -> int:
        self.logprobs = log_softmax(logits)
        self.wanted = 0
        return len(self.ids)


class SamplingJob:
    """Samples a reply under a grammar, with speculative decoding of the text that the grammar fixes.

    A token that is the only legal one is taken without a forward pass. Longer fixed text, such as a JSON key, can be
    tokenized in several ways, so its usual tokens are sent along as a draft. Each token is still drawn from its own
    logits, and the first that differs from the draft discards the rest. So the distribution is that of plain sampling.
    """

    def __init__(
        self,
        prompt: list[int],
        matcher: Matcher,
        tokenize: Callable[[str], list[int]] | None,
        stop_ids: list[int],
        max_tokens: int,
        temperature: float,
        seed: int,
    ) -> None:
        self.prompt = prompt
        self.ids = list(prompt)
        self.output: list[int] = []
        self.logprobs: list[float] = []
        self.stopped = False
        self._matcher = matcher
        self._tokenize = tokenize
        self._stop_ids = stop_ids
        self._max_tokens = max_tokens
        self._temperature = temperature
        self._random = random.Random(seed)
        self._draft: list[int] = []
        self._legal = np.flatnonzero(matcher.legal())
        self._plan()

    def advance(self, logits: Logits) -> int:
        valid = len(self.ids) - len(self._draft)
        for row, drafted in zip(logits, [*self._draft, None], strict=True):
            self._take(*self._draw(row))
            if self.output[-1] != drafted or self._over():
                break
            valid += 1
        self._plan()
        return valid

    def _plan(self) -> None:
        """Takes every forced token, and sets `ids` and `wanted` for the next pass."""
        while not self._over() and len(self._legal) == 1:
            self._take(int(self._legal[0]), 0.0)
        fixed = self._matcher.fixed_text() if self._tokenize and not self._over() else ""
        self._draft = self._tokenize(fixed)[:MAX_DRAFT] if self._tokenize and fixed else []
        self.ids = self.prompt + self.output + self._draft
        self.wanted = 0 if self._over() else len(self._draft) + 1

    def _draw(self, logits: Logits) -> tuple[int, float]:
        """A legal token and its log-probability among the legal ones. Greedy at temperature 0."""
        if len(self._legal) == 1:
            return int(self._legal[0]), 0.0
        logprobs = log_softmax(logits[self._legal] / np.float32(self._temperature or 1.0))
        if self._temperature:
            cumulative = np.exp(logprobs).cumsum()
            index = cumulative.searchsorted(self._random.random() * cumulative[-1], side="right")
        else:
            index = logprobs.argmax()
        return int(self._legal[index]), float(logprobs[index])

    def _take(self, token: int, logprob: float) -> None:
        self._matcher.accept(token)
        self.output.append(token)
        self.logprobs.append(logprob)
        self.stopped = token in self._stop_ids
        if not self._over():
            self._legal = np.flatnonzero(self._matcher.legal())

    def _over(self) -> bool:
        return self.stopped or len(self.output) >= self._max_tokens
