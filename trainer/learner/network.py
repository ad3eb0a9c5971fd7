"""A policy's network, written for one device and sharded from outside."""

import re
from typing import Any

import torch
from torch import Tensor, nn

from videoevolve.trainer.learner.batch import Batch

VISION = re.compile(r"(^|\.)(visual|vision_model|vision_tower)\.")
MERGER = re.compile(r"merger|connector|multi_modal_projector")


class Network(nn.Module):
    """Gives the log-probability of each output token under its grammar's mask and its temperature."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = model
        self.dtype = dtype
        self._merging = [name for name, one in model.named_parameters() if one.requires_grad and MERGER.search(name)]
        if self._merging:
            # A sharded worker whose first layer needed no input gradient would reduce out of turn with the others.
            model.get_input_embeddings().register_forward_hook(lambda _, __, states: states.requires_grad_())

    def forward(self, batch: Batch) -> Tensor:
        # Narrowing the head's input, rather than calling the head ourselves, keeps what a model does to its logits.
        narrowing = self.model.get_output_embeddings().register_forward_pre_hook(
            lambda _, states: (states[0][batch.rows, batch.positions][None],)
        )
        with narrowing, torch.autocast(batch.ids.device.type, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.model(**batch.inputs, use_cache=False).logits[0]
        logits = logits.float() / batch.temperatures[:, None]
        if batch.illegal is not None:
            logits.masked_fill_(batch.illegal, -torch.inf)
        chosen = -nn.functional.cross_entropy(logits, batch.ids, reduction="none")
        # Sharded workers hang unless all reduce the same gradients, and one may have had no picture to merge.
        touched = sum(self.model.get_parameter(name).flatten()[0] for name in self._merging)
        logprobs: Tensor = torch.zeros_like(batch.weights).masked_scatter(batch.free, chosen) + 0 * touched
        return logprobs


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
    for module in (*network.model.get_decoder().layers, network):
        fully_shard(module, mesh=mesh, mp_policy=precision)
