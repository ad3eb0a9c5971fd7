"""A micro-batch as tensors, with each decision's legal tokens replayed from its grammar."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from videoevolve.engines.grammar import Grammars
from videoevolve.engines.template import Template
from videoevolve.trainer.learner.rows import TrainingRow


@dataclass(frozen=True, slots=True)
class Batch:
    """`free` marks, among all output tokens, those at which the grammar left a choice; the others have probability 1.

    `rows`, `positions`, `ids`, `temperatures` and `illegal` cover only the free tokens, and the rest cover all.
    `illegal` has a bit for each word of the vocabulary, eight to a byte with the lowest bit first.
    """

    inputs: dict[str, Tensor]
    free: Tensor
    rows: Tensor
    positions: Tensor
    ids: Tensor
    temperatures: Tensor
    illegal: Tensor | None
    sampler_logprobs: Tensor
    advantages: Tensor
    weights: Tensor


def collate(rows: Sequence[TrainingRow], template: Template, grammars: Grammars, device: torch.device) -> Batch:
    free: list[bool] = []
    places: list[tuple[int, int, int]] = []
    numbers: list[tuple[float, float, float, float]] = []
    masks = []
    for index, row in enumerate(rows):
        for target in row.targets:
            choice = np.ones(len(target.ids), dtype=bool)
            if target.grammar is not None:
                legal = grammars.replay(target.grammar, target.ids)
                choice = np.count_nonzero(legal, axis=-1) > 1
                masks.append(~np.packbits(legal, axis=-1, bitorder="little")[choice])
            free += choice.tolist()
            # The state at one position predicts the next token.
            places += [(index, target.start + offset - 1, token) for offset, token in enumerate(target.ids)]
            logprobs = target.logprobs or (0.0,) * len(target.ids)
            numbers += [(target.temperature, logprob, row.advantage, row.weight) for logprob in logprobs]

    if rows[0].images:
        inputs = template.model_inputs(list(rows[0].ids), list(rows[0].images))
    else:
        # Padding comes after everything that is scored, so causal attention needs no mask.
        inputs = {"input_ids": pad_sequence([torch.tensor(row.ids) for row in rows], batch_first=True)}
    chosen = torch.tensor(free, device=device)
    row_indices, positions, ids = torch.tensor(places, device=device)[chosen].unbind(1)
    temperatures, sampler_logprobs, advantages, weights = torch.tensor(numbers, device=device).unbind(1)
    return Batch(
        inputs={name: tensor.to(device) for name, tensor in inputs.items()},
        free=chosen,
        rows=row_indices,
        positions=positions,
        ids=ids,
        temperatures=temperatures[chosen],
        illegal=torch.from_numpy(np.concatenate(masks)).to(device) if masks else None,
        sampler_logprobs=sampler_logprobs,
        advantages=advantages,
        weights=weights,
    )
