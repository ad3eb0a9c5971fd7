"""LoRA on the language model: peft's parameters and files, with a leaner pass through each layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn


def add_lora(model: Any, rank: int) -> Any:
    """Adapt the language model's linear layers in place and freeze all else. Returns peft's handle on it."""
    from peft import LoraConfig, get_peft_model

    layers = set(model.get_decoder().layers.modules())
    names = [name for name, module in model.named_modules() if module in layers and isinstance(module, nn.Linear)]
    adapted = get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names))
    for layer in _lora_layers(model):
        layer.forward = partial(_adapted, layer)
    return adapted


@contextmanager
def without_lora(model: nn.Module) -> Iterator[None]:
    """Turns the adapter off inside the block. peft's own switch also flips `requires_grad`, which FSDP reads once."""
    layers = _lora_layers(model)
    for layer in layers:
        layer._disable_adapters = True
    try:
        yield
    finally:
        for layer in layers:
            layer._disable_adapters = False


def transposed(layer: Any, rows: Tensor) -> Tensor:
    """`rows` times the matrix of a linear layer, adapted or not: from its outputs' space to its inputs'."""
    product: Tensor = rows @ layer.weight
    if isinstance(layer, nn.Linear):
        return product
    name = layer.active_adapters[0]
    narrow = rows @ layer.lora_B[name].weight * layer.scaling[name]
    return product.addmm_(narrow, layer.lora_A[name].weight.to(narrow.dtype))


def _adapted(layer: Any, states: Tensor) -> Tensor:
    """A LoRA layer's output. The frozen product is added in place, where peft would allocate four such tensors."""
    base, name = layer.base_layer, layer.active_adapters[0]
    if layer.disable_adapters:
        return nn.functional.linear(states, base.weight, base.bias)
    flat = states.flatten(0, -2).to(base.weight.dtype)
    narrow = layer.lora_A[name](flat) * layer.scaling[name]
    output = nn.functional.linear(narrow, layer.lora_B[name].weight, base.bias).addmm_(flat, base.weight.T)
    return output.view(*states.shape[:-1], -1)


def _lora_layers(model: nn.Module) -> list[Any]:
    from peft.tuners.lora import LoraLayer

    return [module for module in model.modules() if isinstance(module, LoraLayer)]
