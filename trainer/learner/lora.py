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
    """Peft's public switch also flips `requires_grad`, which FSDP reads only once."""
    layers = _lora_layers(model)
    for layer in layers:
        layer._disable_adapters = True
    try:
        yield
    finally:
        for layer in layers:
            layer._disable_adapters = False


def _adapted(layer: Any, states: Tensor) -> Tensor:
    """The frozen product accumulates into the adapter's, where peft writes four tensors of the output's size.

    It also comes last, so checkpointing, which stops at the last saved tensor, never recomputes a layer's final one.
    """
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
