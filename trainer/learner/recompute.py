"""Activations that per-layer checkpointing still holds, and that cost little to compute again."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

NORM_TILES = 8
LONG_ROW_WIDTHS = 4
"""A row is long once it has this many times more tokens than the model is wide: 16,384 for Qwen3-VL-8B."""

_recomputed = partial(checkpoint, use_reentrant=False, preserve_rng_state=False)


def recompute_norms(model: Any) -> None:
    """An RMS norm holds several fp32 copies of its input, so on a long row it runs on a few tokens at a time."""
    decoder = model.get_decoder()
    for module in decoder.modules():
        if type(module).__name__.endswith("RMSNorm"):
            module.forward = partial(_in_tiles, module.forward, LONG_ROW_WIDTHS * decoder.config.hidden_size)


def recompute_mergers(model: Any) -> None:
    """Qwen's vision mergers run before the first layer, so their activations would be held through all of them."""
    for module in model.modules():
        if type(module).__name__.endswith("PatchMerger"):
            module.forward = partial(_recomputed, module.forward)


def _in_tiles(norm: Callable[[Tensor], Tensor], longest: int, states: Tensor) -> Tensor:
    if states.dim() < 3 or states.shape[1] <= longest:
        return norm(states)
    return torch.cat([_recomputed(norm, tile) for tile in states.chunk(NORM_TILES, 1)], 1)
