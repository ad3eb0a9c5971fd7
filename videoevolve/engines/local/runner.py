"""A loaded model: turns requests into lines for the batch, and finished lines into replies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from os.path import commonprefix

import numpy as np

from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Message, Prompt, Reply, Tokens, Weights
from videoevolve.engines.checkpoints import load_model
from videoevolve.engines.grammar import Grammars, ebnf
from videoevolve.engines.hub import pick_device, pick_dtype
from videoevolve.engines.local.batch import Batch
from videoevolve.engines.local.decoder import Decoder, Line
from videoevolve.engines.local.jobs import Reading, Sampling
from videoevolve.engines.scoring import continued, normalised
from videoevolve.engines.template import Template, pictures
from videoevolve.settings import ModelSettings


@dataclass(frozen=True, slots=True)
class Work:
    """`result` may be called once every line is done."""

    lines: list[Line]
    result: Callable[[], object]


class Runner:
    def __init__(self, settings: ModelSettings, context: int) -> None:
        self._context = context
        self._device = pick_device(settings.device)
        # A learner on the CPU works in float32, and must find the log-probabilities that were sampled.
        self._dtype = pick_dtype(settings.dtype, self._device, on_cpu="float32" if settings.trainable else "auto")
        self._template = Template(settings.name)
        self._grammars = Grammars(self._template)
        self._spell = lru_cache(maxsize=4096)(self._template.text_ids)
        self._base = settings.name
        self.load(Weights(settings.name, ""))

    def load(self, weights: Weights) -> None:
        """Nothing computed with the old weights outlives them. If the new ones cannot be read, the old ones stay."""
        base, adapter = (weights.path, "") if weights.kind == "full" else (self._base, weights.path)
        model = load_model(base, self._dtype, adapter).to(self._device)
        self.batch = Batch(Decoder(model, self._template))
        self._base, self._version = base, weights.version

    def sample(self, prompt: Prompt) -> Work:
        ids = self._template.encode(prompt.messages, prompt.previous)
        grammar = ebnf(prompt.constraint)
        job = Sampling(
            ids,
            self._grammars.matcher(grammar),
            self._spell if self.batch.decoder.empty.recurrent is None else None,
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

        return Work([self.batch.decoder.line(job, pictures(prompt.messages))], reply)

    def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> Work:
        """Choices that differ only in their last token, as letters do, share one line."""
        texts = [self._template.lead + continued(prefill, choice) for choice in choices]
        nested = any(text != other and other.startswith(text) for text in texts for other in texts)
        spell = self._template.reply_ids if nested else self._template.text_ids
        spellings = [tuple(spell(text)) for text in texts]
        shared = min(len(commonprefix(spellings)), *(len(spelling) - 1 for spelling in spellings))  # noqa: RUF071
        ids = self._template.encode(messages)
        self._room([*ids, *max(spellings, key=len)])
        jobs = {spelling[:-1]: Reading([*ids, *spelling[:-1]], len(spelling) - shared) for spelling in spellings}

        def scores() -> tuple[float, ...]:
            rows = [(jobs[spelling[:-1]].logprobs, spelling[shared:]) for spelling in spellings]
            return normalised([float(table[np.arange(len(tail)), tail].sum()) for table, tail in rows])

        return Work([self.batch.decoder.line(job, pictures(messages)) for job in jobs.values()], scores)

    def _room(self, ids: list[int]) -> int:
        if len(ids) >= self._context:
            raise ContextOverflow(f"The prompt has {len(ids)} tokens, and {self._template.name} takes {self._context}")
        return self._context - len(ids)
