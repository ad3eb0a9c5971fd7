"""Saves memory in training by running each feed-forward block on a few tokens, a tile, at a time.

These blocks hold most of a layer's activations, and treat each token by itself, so the result is the same.
"""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from videoevolve.trainer.learner.lora import transposed

GATED = ("LlamaMLP", "Qwen3MLP", "Qwen3VLTextMLP", "Qwen3_5MLP")
"""Blocks that compute down(act(gate(x)) · up(x)) and nothing else."""
MOST_TILES = 8


def tile_feed_forward(model: Any) -> None:
    """Makes a model's feed-forward blocks tiled. The model must use gradient checkpointing.

    The backward pass then recomputes one tile at a time, in place of the whole block.
    """
    for block in model.get_decoder().modules():
        if type(block).__name__ in GATED and block.down_proj.bias is None:
            block.forward = partial(_tiled, block)


def _tiled(block: Any, states: Tensor) -> Tensor:
    flat = states.flatten(0, -2)
    # A tile has about as many tokens as the model is wide. With far fewer, reading the weights would take most time.
    count = min(MOST_TILES, math.ceil(len(flat) / flat.shape[1]))
    trained = [parameter for parameter in block.parameters() if parameter.requires_grad]
    # This saves the layer's last tensor, so checkpointing's second pass stops before the tiles run.
    zero = _Gradients.apply(block, count, flat, *trained)
    with torch.no_grad():
        output = torch.cat([block.down_proj(_gated(block, tile)) for tile in flat.chunk(count)])
    return output.add_(zero).view_as(states)


def _gated(block: Any, tile: Tensor) -> Tensor:
    hidden: Tensor = block.act_fn(block.gate_proj(tile)) * block.up_proj(tile)
    return hidden


class _Gradients(torch.autograd.Function):
    """A term that adds zero to the block's output, and computes the block's gradients tile by tile on the way back."""

    @staticmethod
    def forward(ctx: Any, block: Any, count: int, flat: Tensor, *trained: Tensor) -> Tensor:
        ctx.save_for_backward(flat)
        device = flat.device.type
        ctx.autocast = device, torch.get_autocast_dtype(device), torch.is_autocast_enabled(device)
        ctx.block, ctx.count, ctx.trained = block, count, trained
        return flat.new_zeros(()).expand_as(flat)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        of_tiles: list[Tensor] = []
        of_trained = [torch.zeros_like(parameter) for parameter in ctx.trained]
        for states, gradient in zip(ctx.saved_tensors[0].chunk(ctx.count), upstream[0].chunk(ctx.count), strict=True):
            tile = states.detach().requires_grad_()
            with torch.enable_grad(), torch.autocast(*ctx.autocast):
                hidden, pulled = _gated(ctx.block, tile), transposed(ctx.block.down_proj, gradient)
            # gradient · down(hidden) is pulled · hidden, so each is the other's gradient and down itself need not run.
            of_tile, *shares = torch.autograd.grad((hidden, pulled), (tile, *ctx.trained), (pulled, hidden))
            of_tiles.append(of_tile)
            for total, share in zip(of_trained, shares, strict=True):
                total += share
        return None, None, torch.cat(of_tiles), *of_trained
