"""Runs a model with transformers' own `generate`, one request at a time.

This is the path for every architecture that the batching engine does not know. It is slower, and gives no token ids
for training.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from videoevolve.core.generation import Message, Prompt, Reply
from videoevolve.engines.grammar import ebnf
from videoevolve.engines.local.decoder import TokenSequence
from videoevolve.engines.local.runner import Runner, Work
from videoevolve.engines.scoring import normalised


class GenerateRunner(Runner):
    """Each request is computed whole when it begins, so its `Work` has no sequences to step through."""

    def use(self, model: Any) -> None:
        self._model = model

    def step(self, sequences: list[TokenSequence]) -> None:
        """Nothing is left to do between the start of a request and its result."""

    def sample(self, prompt: Prompt) -> Work:
        inputs = self._template.processor_inputs(prompt.messages)
        prompt_ids = inputs["input_ids"][0].tolist()
        matcher = self._grammars.matcher(ebnf(prompt.constraint))

        def legal_tokens(written: list[int]) -> Any:
            if written:
                matcher.accept(written[-1])
            return np.flatnonzero(matcher.legal())

        sampling: dict[str, Any] = {"do_sample": False}
        if prompt.temperature:
            sampling = {"do_sample": True, "temperature": prompt.temperature, "top_k": 0, "top_p": 1.0}
        with torch.random.fork_rng([]):
            torch.manual_seed(prompt.seed)
            result = self._generate(inputs, min(prompt.max_tokens, self._room(prompt_ids)), legal_tokens, **sampling)
        output_ids = result.sequences[0, len(prompt_ids) :].tolist()
        reply = Reply(
            self._template.decode(output_ids),
            cut_off=output_ids[-1] not in self._template.stop_ids,
            input_tokens=len(prompt_ids),
            output_tokens=len(output_ids),
            weight_version=self._version,
        )
        return Work([], lambda: reply)

    def score(self, messages: tuple[Message, ...], prefill: str, choices: tuple[str, ...]) -> Work:
        """The model is made to write each choice. Choices that differ only in their last token share one run."""
        inputs = self._template.processor_inputs(messages)
        choice_ids = self._tokenize_choices(prefill, choices)
        self._room([*inputs["input_ids"][0].tolist(), *max(choice_ids, key=len)])
        by_prefix = {ids[:-1]: ids for ids in choice_ids}
        tables = {prefix: self._logprobs_along(inputs, ids) for prefix, ids in by_prefix.items()}
        scores = normalised([float(tables[ids[:-1]][np.arange(len(ids)), ids].sum()) for ids in choice_ids])
        return Work([], lambda: scores)

    def _logprobs_along(self, inputs: Any, ids: tuple[int, ...]) -> Any:
        """One row for each of `ids`: the log-probability of every token at that position."""
        result = self._generate(
            inputs, len(ids), lambda written: [ids[len(written)]], do_sample=False, output_logits=True
        )
        return torch.cat(result.logits).float().log_softmax(-1).cpu().numpy()

    def _generate(self, inputs: Any, max_tokens: int, legal_tokens: Callable[[list[int]], Any], **options: Any) -> Any:
        """`legal_tokens` gets the reply so far, once for each token, and names the tokens that may come next."""
        prompt_length = inputs["input_ids"].shape[1]
        return self._model.generate(
            **inputs.to(self._device),
            max_new_tokens=max_tokens,
            prefix_allowed_tokens_fn=lambda _, ids: legal_tokens(ids[prompt_length:].tolist()),
            eos_token_id=self._template.stop_ids,
            pad_token_id=self._template.stop_ids[0],
            num_beams=1,
            repetition_penalty=1.0,
            return_dict_in_generate=True,
            **options,
        )
