"""Attention for many sequences that are packed into one row, each attending to its own key-value cache.

This plugs into transformers as an attention function; the rest of the model's forward pass is the library's. Nothing is
padded, so no work is wasted, and no sequence's numbers depend on another's length.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, DynamicCache

from videoevolve.core.errors import ModelRejected

SPARE = 64
"""How many positions a cache gets beyond what it needs, so that it seldom has to grow."""


@dataclass(slots=True)
class State:
    """The key-value cache of the first `length` tokens of a sequence.

    The axes of `cache` are layer, key or value, batch (always 1), head, position and head width. `recurrent` is the
    state of any linear-attention layers. Unlike the cache, it cannot be cut back to an earlier position.
    """

    cache: torch.Tensor
    recurrent: Any = None
    length: int = 0

    def fork(self, length: int, room: int) -> "State":
        """A copy of the first `length` positions, with space for `room` positions in all."""
        cache = self.cache.new_empty((*self.cache.shape[:4], room + SPARE, self.cache.shape[5]))
        cache[..., :length, :] = self.cache[..., :length, :]
        return State(cache, copy.deepcopy(self.recurrent), length)


class PackedSlice:
    """One sequence's share of a forward pass: its next `count` tokens, and views of its cache by layer.

    `new` is where these tokens' keys and values are written. `keys` and `values` include them.
    """

    def __init__(self, state: State, count: int) -> None:
        start, end = state.length, state.length + count
        if end > state.cache.shape[4]:
            state.cache = state.fork(start, end + end // 4).cache
        self.count = count
        self.recurrent = state.recurrent
        self.new = state.cache[..., start:end, :].unbind()
        self.keys = state.cache[:, 0, :, :, :end].unbind()
        self.values = state.cache[:, 1, :, :, :end].unbind()
        self._masks: dict[int | None, torch.Tensor | None] = {}

    def mask(self, window: int | None, groups: int) -> torch.Tensor | None:
        """The causal attention mask, limited to a sliding window if there is one. None if it would hide nothing.

        Each token's row is repeated `groups` times, once for each query head that shares a key head.
        """
        if window not in self._masks:
            end, mask = self.keys[0].shape[2], None
            if self.count > 1 or window:
                hidden = self.keys[0].new_full((self.count, end), -torch.inf)
                mask = hidden.triu(end - self.count + 1)
                if window:
                    mask += hidden.tril(end - self.count - window)
                mask = mask.repeat_interleave(groups, 0)
            self._masks[window] = mask
        return self._masks[window]


def attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    pieces: list[PackedSlice],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """The attention function that transformers calls in each layer. `pieces` says whose tokens the row holds."""
    if options.get("softcap") or options.get("s_aux") is not None:
        raise ModelRejected("This model's kind of attention does not run in process: serve it and set its URL")
    _, heads, total, width = query.shape
    key_heads, layer = key.shape[1], module.cache_layer
    groups = heads // key_heads
    counts = [piece.count for piece in pieces]
    # Heads that share keys become extra rows of one head, so that the keys are read once and never copied.
    rows = (
        query.reshape(1, key_heads, groups, total, width).transpose(2, 3).reshape(1, key_heads, total * groups, width)
    )
    outputs = []
    for piece, queries, new in zip(
        pieces,
        torch.split(rows, [count * groups for count in counts], 2),
        torch.split(torch.stack((key, value)), counts, 3),
        strict=True,
    ):
        piece.new[layer].copy_(new)
        outputs.append(
            scaled_dot_product_attention(
                queries, piece.keys[layer], piece.values[layer], piece.mask(sliding_window, groups), scale=scaling
            )
        )
    merged = torch.cat(outputs, 2).reshape(1, key_heads, total, groups, width).transpose(1, 2)
    return merged.reshape(1, total, heads, width), None


def pack(model: Any) -> State:
    """Switches the model to packed attention, and returns the state of an empty sequence."""
    decoder = model.get_decoder()
    config, layers = decoder.config, getattr(decoder, "layers", [])
    full = [layer.self_attn for layer in layers if hasattr(layer, "self_attn")]
    linear = [layer.linear_attn for layer in layers if hasattr(layer, "linear_attn")]
    if not (full and len(full) + len(linear) == len(layers) and decoder._can_set_attn_implementation()):
        raise ModelRejected(f"A {config.model_type} model does not run in process: serve it and set its URL")
    AttentionInterface.register("packed", attend)
    config._attn_implementation = "packed"
    for index, module in enumerate(full):
        module.cache_layer = index
    for module in linear:
        module.forward = partial(_one_by_one, module.forward)
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    cache = torch.empty((len(full), 2, 1, heads, 0, full[0].head_dim), dtype=model.dtype, device=model.device)
    return State(cache, DynamicCache(config=config) if linear else None)


def _one_by_one(
    forward: Callable[..., torch.Tensor], hidden_states: torch.Tensor, pieces: list[PackedSlice], **_: Any
) -> torch.Tensor:
    """Runs a linear-attention layer on each sequence of the packed row in turn, with that sequence's state."""
    parts = torch.split(hidden_states, [piece.count for piece in pieces], 1)
    return torch.cat(
        [forward(part, cache_params=piece.recurrent) for part, piece in zip(parts, pieces, strict=True)], 1
    )
