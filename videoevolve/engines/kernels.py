"""Linear layers on oneDNN, for inference. Torch leaves float32 to MKL, which on AMD runs it at half the speed."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

ONEDNN = torch.backends.cpu.get_cpu_capability().startswith("AVX") and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def linear(states: Tensor, weight: Tensor, bias: Tensor | None, gelu: str | None = None) -> Tensor:
    """`gelu` names the approximation of a GELU that follows, `none` for the exact one."""
    if ONEDNN and states.is_cpu:  # what `torch.compile` calls
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(
            states, weight, bias, "gelu" if gelu else "none", [], gelu or ""
        )
        return fused
    states = functional.linear(states, weight, bias)
    return functional.gelu(states, approximate=gelu) if gelu else states


def use_onednn(model: nn.Module) -> None:
    """The model can then no longer be trained, moved or converted."""
    for layer in model.modules():
        if type(layer) is nn.Linear:
            layer.forward = partial(linear, weight=layer.weight, bias=layer.bias)  # type: ignore[method-assign]
