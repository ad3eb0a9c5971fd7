"""A learner's weights and optimiser on disk, all as safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.distributed.tensor import DTensor

from videoevolve.core.errors import Conflict
from videoevolve.engines.checkpoints import load_model
from videoevolve.trainer.learner.lora import add_lora
from videoevolve.trainer.learner.spec import LearnerSpec

MOMENTS = ("exp_avg", "exp_avg_sq")


def whole(tensor: Tensor) -> Tensor:
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def _own_shard(tensor: Tensor) -> Tensor:
    return (tensor.to_local() if isinstance(tensor, DTensor) else tensor).detach()


def gathered(tensors: Mapping[str, Tensor], dtype: torch.dtype, keep: bool) -> dict[str, Tensor]:
    """The whole tensors from their shards. Every worker takes part, and only one needs to `keep` the result."""
    kept = {}
    for name, tensor in tensors.items():
        full = whole(tensor.detach())
        if keep:
            kept[name] = full.to("cpu", dtype if full.is_floating_point() else full.dtype)
    return kept


def write_model(
    folder: Path, spec: LearnerSpec, model: Any, weights: dict[str, Tensor], dtype: torch.dtype, standalone: bool
) -> None:
    if spec.lora_rank and standalone:
        # Merging into the live model would round its weights, and cannot be done on shards.
        base = load_model(spec.model, dtype)
        adapted = add_lora(base, spec.lora_rank)
        base.load_state_dict(weights, strict=False)
        adapted.merge_and_unload().save_pretrained(folder)
    elif spec.lora_rank:
        named = {f"base_model.model.{name}": tensor for name, tensor in weights.items()}
        model.save_pretrained(folder, state_dict=named, save_embedding_layers=False)
    else:
        untied = {name: tensor for name, tensor in weights.items() if name not in model.all_tied_weights_keys}
        model.save_pretrained(folder, state_dict=untied)
        model.config.dtype = dtype  # transformers names the fp32 master weights' type
        model.config.save_pretrained(folder)


def state_file(folder: Path, rank: int, workers: int) -> Path:
    # In a folder of its own, since vLLM loads every safetensors file beside a model's.
    return folder / "state" / f"worker-{rank}-of-{workers}.safetensors"


def save_state(path: Path, parameters: Mapping[str, Tensor], optimizer: torch.optim.Optimizer) -> None:
    """This worker's shard of the fp32 weights and of Adam's state."""
    tensors = {}
    for name, parameter in parameters.items():
        for part, tensor in {"weight": parameter, **optimizer.state.get(parameter, {})}.items():
            tensors[f"{name}/{part}"] = _own_shard(tensor).cpu().contiguous()
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, path)


def load_state(path: Path, parameters: Mapping[str, Tensor], optimizer: torch.optim.Optimizer) -> None:
    if not path.is_file():
        raise Conflict(f"{path} is missing: a run resumes with as many learner workers as saved it")
    tensors = load_file(path)
    state = {}
    for index, (name, parameter) in enumerate(parameters.items()):
        _own_shard(parameter.detach()).copy_(tensors[f"{name}/weight"])
        if f"{name}/step" in tensors:
            moments = {part: torch.zeros_like(parameter) for part in MOMENTS}
            for part, moment in moments.items():
                _own_shard(moment).copy_(tensors[f"{name}/{part}"])
            state[index] = moments | {"step": tensors[f"{name}/step"]}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
