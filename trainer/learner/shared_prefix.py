"""A group's first prompt, run once for all of the group's rows.

The prefix runs alone and its keys and values are kept. Each row then runs only the rest of its tokens over them, and
their gradients collect there. A last pass over the prefix carries those on to the weights, so the sum is exact.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.functional import scaled_dot_product_attention as sdpa
from transformers import AttentionInterface

ARCHITECTURES = ("llama", "qwen3", "qwen3_vl_text")
"""Decoders in which a token sees earlier ones only through plain causal attention, with rotary positions."""
BLOCK = 192

Visit = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]
"""Gets a layer's number, keys and values, and gives those to attend over."""


def can_share(model: Any) -> bool:
    config = model.get_decoder().config
    return config.model_type in ARCHITECTURES and not getattr(config, "sliding_window", None)


class SharedPrefix:
    """One model's keys and values for the first `length` tokens. Passes, backward included, go inside its contexts."""

    def __init__(self, model: Any, length: int) -> None:
        self._decoder, self._length = model.get_decoder(), length
        self._states: dict[int, tuple[Tensor, Tensor]] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        """A forward pass over the prefix alone, inside this context, saves its keys and values."""

        def record(layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
            self._states[layer] = keys.detach().requires_grad_(), values.detach().requires_grad_()
            for kept in self._states[layer]:
                kept.grad = torch.zeros_like(kept)  # or it could become a view that holds a whole row's gradient
            return keys, values

        with torch.no_grad(), self._visiting(record):
            yield

    @contextmanager
    def continuing(self) -> Iterator[None]:
        """Rows without their prefix, run inside this context, attend to its saved keys and values."""

        def prepend(layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
            first_keys, first_values = (kept.expand(len(keys), -1, -1, -1) for kept in self._states[layer])
            return torch.cat((first_keys, keys), 2), torch.cat((first_values, values), 2)

        def shift(_: Any, arguments: tuple[Tensor, ...], named: dict[str, Tensor]) -> tuple[Any, dict[str, Any]]:
            states, positions = *arguments, *named.values()
            return (states, positions + self._length), {}

        with self._decoder.rotary_emb.register_forward_pre_hook(shift, with_kwargs=True), self._visiting(prepend):
            yield

    @contextmanager
    def closing(self) -> Iterator[None]:
        """A backward pass over the prefix, even of a loss of zero, then adds what the rows left for it."""

        def repay(layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
            for fresh, kept in zip((keys, values), self._states[layer], strict=True):
                assert kept.grad is not None
                fresh.register_hook(kept.grad.add)  # type: ignore[no-untyped-call]
            return keys, values

        with self._visiting(repay):
            yield

    @contextmanager
    def _visiting(self, visit: Visit) -> Iterator[None]:
        config, usual = self._decoder.config, self._decoder.config._attn_implementation
        for layer in self._decoder.layers:
            layer.self_attn.visit = visit
        config._attn_implementation = "shared_prefix"
        try:
            yield
        finally:
            config._attn_implementation = usual
            for layer in self._decoder.layers:
                del layer.self_attn.visit


def _attend(
    module: Any, query: Tensor, keys: Tensor, values: Tensor, _: None, *, scaling: float, **options: Any
) -> tuple[Tensor, None]:
    keys, values = module.visit(module.layer_idx, keys, values)
    attention = in_blocks if query.is_cpu else as_square
    return attention(query, keys, values, scaling).transpose(1, 2), None


def as_square(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    """Causal attention of the last tokens. Blank queries stand in for the others, since a mask rules out flash."""
    blanks = keys.shape[2] - query.shape[2]
    padded = pad(query, (0, 0, blanks, 0))
    return sdpa(padded, keys, values, is_causal=True, scale=scale, enable_gqa=True)[:, :, blanks:]


def in_blocks(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    """The same for the CPU, whose kernel takes a mask at no cost: each block of queries gets only the keys it sees."""
    total = keys.shape[2]
    mask = query.new_full((BLOCK, total), -torch.inf).triu_(total - BLOCK + 1)
    end, outputs = total - query.shape[2], []
    for block in torch.split(query, BLOCK, 2):
        end += block.shape[2]
        corner = mask[-block.shape[2] :, -end:]
        outputs.append(sdpa(block, keys[:, :, :end], values[:, :, :end], corner, scale=scale, enable_gqa=True))
    return torch.cat(outputs, 2)


AttentionInterface.register("shared_prefix", _attend)
