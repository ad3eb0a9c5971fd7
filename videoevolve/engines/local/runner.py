"""A loaded model: turns requests into sequences for the batch, and finished sequences into replies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from os.path import commonprefix
from typing import Any

import numpy as np

from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Message, Prompt, Reply, Tokens, Weights
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.grammar import Grammars, ebnf
from videoevolve.engines.hub import pick_device, pick_dtype
from videoevolve.engines.local.batch import ContinuousBatch
from videoevolve.engines.local.decoder import Decoder, TokenSequence
from videoevolve.engines.local.jobs import SamplingJob, ScoringJob
from videoevolve.engines.scoring import continued, normalised
from videoevolve.engines.template import Template, pictures
from videoevolve.settings import ModelSettings


@dataclass(frozen=True, slots=True)
class Work:
    """A request's sequences, and a function that gives its result once they are all done."""

    sequences: list[TokenSequence]
    result: Callable[[], object]


class Runner:
    """Holds the model, its template and its grammars. Its calls block, and run on the engine's thread."""

    def __init__(self, settings: ModelSettings, context: int) -> None:
        self._context = context
        self._device = pick_device(settings.device)
        # A learner on the CPU works in float32, and must find the log-probabilities that were sampled.
        self._dtype = pick_dtype(settings.dtype, self._device, on_cpu="float32" if settings.trainable else "auto")
        self._template = Template(settings.name)
        self._grammars = Grammars(self._template)
        self._tokenize = lru_cache(maxsize=4096)(self._template.text_ids)
        self._base = settings.name
        self.load(Weights(settings.name, ""))

    def load(self, weights: Weights) -> None:
        """Loads full weights or a LoRA adapter, and empties the prefix cache. If that fails, the old weights stay."""
        base, adapter = (weights.path, "") if weights.kind == "full" else (self._base, weights.path)
        self.use(load_model(base, self._dtype, adapter).to(self._device))
        self._base, self._version = base, weights.version

    def use(self, model: Any) -> None:
        """Run later requests on `model`."""
        self.batch = ContinuousBatch(Decoder(model, self._template))

    def step(self, sequences: list[TokenSequence]) -> None:
        self.batch.step(sequences)

    def sample(self, prompt: Prompt) -> Work:
        """The work of sampling one reply."""
        ids = self._template.encode(prompt.messages, prompt.previous)
        grammar = ebnf(prompt.constraint)
        job = SamplingJob(
            ids,
            self._grammars.matcher(grammar),
            self._tokenize if self.batch.decoder.empty.recurrent is None else None,
            self._template.stop_ids,
            min(prompt.max_tokens, self._room(ids)),
            prompt.temperature,
            prompt.seed,
        )

        def reply() -> Reply:
            tokens = Tokens(tuple(ids), tuple(job.output), tuple(job.logprobs), grammar, prompt.temperature)
            return Reply(
                self._template.decode(job.output),
                cut_off=not job.stopped,
                input_tokens=len(ids),
                output_tokens=len(job.output),
                weight_version=self._version,
                tokens=tokens if prompt.want_tokens else None,
            )

        return Work([self.batch.decoder.sequence(job, pictures(prompt.messages))], reply)

    def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> Work:
        """The work of scoring each choice as the reply. Choices that differ only in their last token share a pass."""
        choice_ids = self._tokenize_choices(prefill, choices)
        shared = min(len(commonprefix(choice_ids)), *(len(ids) - 1 for ids in choice_ids))  # noqa: RUF071
        prompt_ids = self._template.encode(messages)
        self._room([*prompt_ids, *max(choice_ids, key=len)])
        jobs = {ids[:-1]: ScoringJob([*prompt_ids, *ids[:-1]], len(ids) - shared) for ids in choice_ids}

        def scores() -> tuple[float, ...]:
            rows = [(jobs[ids[:-1]].logprobs, ids[shared:]) for ids in choice_ids]
            return normalised([float(table[np.arange(len(tail)), tail].sum()) for table, tail in rows])

        return Work([self.batch.decoder.sequence(job, pictures(messages)) for job in jobs.values()], scores)

    def _tokenize_choices(self, prefill: str, choices: tuple[str, ...]) -> list[tuple[int, ...]]:
        """The ids of each whole reply. If one choice begins another, all get a stop token to tell them apart."""
        texts = [self._template.lead + continued(prefill, choice) for choice in choices]
        nested = any(text != other and other.startswith(text) for text in texts for other in texts)
        tokenize = self._template.reply_ids if nested else self._template.text_ids
        return [tuple(tokenize(text)) for text in texts]

    def _room(self, ids: list[int]) -> int:
        """How many tokens the context has left after these. Raises ContextOverflow if none."""
        if len(ids) >= self._context:
            raise ContextOverflow(f"The prompt has {len(ids)} tokens, and {self._template.name} takes {self._context}")
        return self._context - len(ids)
