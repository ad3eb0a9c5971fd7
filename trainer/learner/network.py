"""A policy's network, written for one device and sharded from outside."""

import re
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from videoevolve.trainer.learner.batch import Batch

VISION = re.compile(r"(^|\.)(visual|vision_model|vision_tower)\.")
MERGER = re.compile(r"merger|connector|multi_modal_projector")
LOGIT_TRANSFORMS = ("final_logit_softcapping", "logits_scaling", "logit_scale", "lm_head_multiplier")
"""Settings of models that change their logits after the head. Only their own pass does that, so they get one chunk."""


class Network(nn.Module):
    """Gives the log-probability of each output token under its grammar's mask and its temperature."""

    def __init__(self, model: Any, dtype: torch.dtype, logits_per_chunk: int) -> None:
        super().__init__()
        self.model = model
        self.dtype = dtype
        config = model.config.get_text_config()
        rescales = any(getattr(config, name, None) for name in LOGIT_TRANSFORMS)
        self._chunk_tokens = 2**31 if rescales else max(1, logits_per_chunk // config.vocab_size)
        self._merging = [name for name, one in model.named_parameters() if one.requires_grad and MERGER.search(name)]
        if self._merging:
            # A sharded worker whose first layer needed no input gradient would reduce out of turn with the others.
            model.get_input_embeddings().register_forward_hook(lambda _, __, states: states.requires_grad_())

    def forward(self, batch: Batch) -> Tensor:
        """The model's own pass makes the first chunk of logits. Later chunks are made again in the backward pass."""
        head, size = self.model.get_output_embeddings(), self._chunk_tokens
        chunks: list[Tensor] = []

        def narrow(_: nn.Module, states: tuple[Tensor, ...]) -> Tensor:
            chunks.extend(torch.split(states[0][batch.rows, batch.positions], size))
            return chunks[0][None]

        def later_chunk(states: Tensor, start: int) -> Tensor:
            return _logprobs(head(states), batch, start)

        with torch.autocast(batch.ids.device.type, self.dtype, enabled=self.dtype != torch.float32):
            with head.register_forward_pre_hook(narrow):
                parts = [_logprobs(self.model(**batch.inputs, use_cache=False).logits[0], batch, 0)]
            for index, states in enumerate(chunks[1:], 1):
                parts.append(
                    checkpoint(later_chunk, states, index * size, use_reentrant=False, preserve_rng_state=False)
                )
        chosen = torch.cat(parts)
        # Sharded workers hang unless all reduce the same gradients, and one may have had no picture to merge.
        touched = sum(self.model.get_parameter(name).flatten()[0] for name in self._merging)
        logprobs: Tensor = torch.zeros_like(batch.weights).masked_scatter(batch.free, chosen) + 0 * touched
        return logprobs


def _logprobs(logits: Tensor, batch: Batch, start: int) -> Tensor:
    """The log-probabilities of the batch's free tokens from `start` on, one for each row of `logits`."""
    tokens = slice(start, start + len(logits))
    logits = logits.float() / batch.temperatures[tokens, None]
    if batch.illegal is not None:
        bits = 1 << torch.arange(8, dtype=torch.uint8, device=logits.device)
        illegal = (batch.illegal[tokens, :, None] & bits).flatten(1)[:, : logits.shape[1]].bool()
        logits.masked_fill_(illegal, -torch.inf)
    return -nn.functional.cross_entropy(logits, batch.ids[tokens], reduction="none")


def merger_parameters(model: nn.Module) -> list[nn.Parameter]:
    return [parameter for name, parameter in model.named_parameters() if MERGER.search(name)]


def freeze_vision_encoder(model: nn.Module) -> None:
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(not VISION.search(name) or bool(MERGER.search(name)))


def shard(network: Network, device: torch.device, workers: int) -> None:
    """FSDP2. The vision tower stays in the root unit, which every worker gathers whether or not it has a picture."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    mesh = init_device_mesh(device.type, (workers,))
    precision = MixedPrecisionPolicy(network.dtype, reduce_dtype=torch.float32, cast_forward_inputs=False)
    for layer in network.model.get_decoder().layers:
        fully_shard(layer, mesh=mesh, mp_policy=precision)
    # The root stays gathered until its backward pass, and a frozen reference has none to release it.
    frozen = not any(parameter.requires_grad for parameter in network.parameters())
    fully_shard(network, mesh=mesh, mp_policy=precision, reshard_after_forward=frozen)
