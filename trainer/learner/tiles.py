"""Feed-forward blocks run on a few tokens at a time. They hold most of a layer's activations, and mix no tokens."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

MOST_TILES = 8


def tile_feed_forward(model: Any) -> None:
    """For a model with checkpointing: each tile's recomputation takes the place of the whole block's."""
    for layer in model.get_decoder().layers:
        if hasattr(block := getattr(layer, "mlp", None), "down_proj"):
            block.forward = partial(_tiled, block, block.forward)  # type: ignore[union-attr]


def _tiled(block: torch.nn.Module, forward: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
    flat = states.flatten(0, -2)
    # Far fewer tokens than the model is wide would leave a product waiting for its weights.
    count = min(MOST_TILES, math.ceil(len(flat) / flat.shape[1]))
    trained = [parameter for parameter in block.parameters() if parameter.requires_grad]
    # This saves the layer's last tensor, so checkpointing's second pass stops before the tiles run.
    zero = _Gradients.apply(forward, count, flat, *trained)  # type: ignore[no-untyped-call]
    with torch.no_grad():
        output = torch.cat([forward(tile) for tile in flat.chunk(count)])
    joined: Tensor = output.add_(zero)
    return joined.view_as(states)


class _Gradients(torch.autograd.Function):
    """Zero on the way forward, and the block's gradients on the way back."""

    @staticmethod
    def forward(ctx: Any, forward: Callable[[Tensor], Tensor], count: int, flat: Tensor, *trained: Tensor) -> Tensor:
        ctx.save_for_backward(flat)
        device = flat.device.type
        ctx.autocast = partial(
            torch.autocast, device, torch.get_autocast_dtype(device), torch.is_autocast_enabled(device)
        )
        ctx.block, ctx.count, ctx.trained = forward, count, trained
        return flat.new_zeros(()).expand_as(flat)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        of_tiles: list[Tensor] = []
        of_trained = [torch.zeros_like(parameter) for parameter in ctx.trained]
        for states, gradient in zip(ctx.saved_tensors[0].chunk(ctx.count), upstream[0].chunk(ctx.count), strict=True):
            tile = states.detach().requires_grad_()
            with torch.enable_grad(), ctx.autocast():
                output = ctx.block(tile)
            of_tile, *shares = torch.autograd.grad(output, (tile, *ctx.trained), gradient)
            of_tiles.append(of_tile)
            for total, share in zip(of_trained, shares, strict=True):
                total += share
        return None, None, torch.cat(of_tiles), *of_trained
