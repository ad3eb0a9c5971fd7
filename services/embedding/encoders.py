"""BERT and SigLIP's two towers, run on torch straight from their weight files.

Importing transformers takes ten times as long as a query does, and its layers leave oneDNN's kernels unused.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

from videoevolve.core.errors import ModelRejected
from videoevolve.engines import kernels
from videoevolve.engines.hub import first_line, pick_device, pick_dtype


class Weights(dict[str, Tensor]):
    """The tensors whose names start with `prefix`. Those that need no conversion stay mapped from their file."""

    def __init__(self, folder: Path, prefix: str, dtype_on_cpu: str) -> None:
        self._folder, self.device = folder, pick_device()
        self.dtype = pick_dtype("auto", self.device, dtype_on_cpu)
        try:
            for path in _weight_files(folder):
                with safe_open(path, "pt") as file:
                    for name in filter(lambda name: name.startswith(prefix), file.keys()):
                        self[name.removeprefix(prefix)] = file.get_tensor(name).to(self.device, self.dtype)
        except (OSError, SafetensorError, ValueError) as error:
            raise ModelRejected(f"The model in {folder} could not be loaded: {first_line(error)}") from None

    def __missing__(self, name: str) -> Tensor:
        raise ModelRejected(f"The model in {self._folder} could not be loaded: it has no {name}")

    def linear(self, name: str, states: Tensor, gelu: str | None = None) -> Tensor:
        return kernels.linear(states, self[f"{name}.weight"], self[f"{name}.bias"], gelu)

    def norm(self, name: str, states: Tensor, eps: float) -> Tensor:
        return functional.layer_norm(states, states.shape[-1:], self[f"{name}.weight"], self[f"{name}.bias"], eps)


def _weight_files(folder: Path) -> list[Path]:
    """As transformers chooses, since other variants of the weights may lie beside them."""
    whole, index = folder / "model.safetensors", folder / "model.safetensors.index.json"
    if whole.is_file() or not index.is_file():
        return [whole]
    return [folder / name for name in set(json.loads(index.read_bytes())["weight_map"].values())]


class Bert:
    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self._weights, self._config = weights, config

    @staticmethod
    def runs(config: Mapping[str, Any]) -> bool:
        usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
        named = config.get("model_type") == "bert" and config.get("architectures") == ["BertModel"]
        return named and all(config.get(key, value) == value for key, value in usual.items())

    def states(self, ids: Tensor, mask: Tensor) -> Tensor:
        weights, eps = self._weights, self._config.get("layer_norm_eps", 1e-12)
        words = (
            weights["embeddings.word_embeddings.weight"][ids] + weights["embeddings.token_type_embeddings.weight"][0]
        )
        places = weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
        states = weights.norm("embeddings.LayerNorm", words + places, eps)
        for number in range(self._config["num_hidden_layers"]):
            at = f"encoder.layer.{number}"
            parts = (weights.linear(f"{at}.attention.self.{part}", states) for part in ("query", "key", "value"))
            attended = _attend(*parts, heads=self._config["num_attention_heads"], mask=mask[:, None, None].bool())
            states += weights.linear(f"{at}.attention.output.dense", attended)
            states = weights.norm(f"{at}.attention.output.LayerNorm", states, eps)
            states += weights.linear(f"{at}.output.dense", weights.linear(f"{at}.intermediate.dense", states, "none"))
            states = weights.norm(f"{at}.output.LayerNorm", states, eps)
        return states


class Siglip:
    """One tower. A config leaves out what is as in the base size."""

    def __init__(self, weights: Weights, config: Mapping[str, Any]) -> None:
        self._weights = weights
        self._layers, self._heads = config.get("num_hidden_layers", 12), config.get("num_attention_heads", 12)
        self._eps = config.get("layer_norm_eps", 1e-6)

    def texts(self, ids: Tensor) -> Tensor:
        weights = self._weights
        last = self._encode(weights["embeddings.token_embedding.weight"][ids.to(weights.device)])[:, -1]
        return weights.linear("head", weights.norm("final_layer_norm", last, self._eps))

    def pictures(self, pixels: Tensor) -> Tensor:
        weights = self._weights
        kernel, bias = weights["embeddings.patch_embedding.weight"], weights["embeddings.patch_embedding.bias"]
        patches = functional.conv2d(pixels.to(kernel), kernel, bias, stride=kernel.shape[-1]).flatten(2).mT
        states = weights.norm("post_layernorm", self._encode(patches.contiguous()), self._eps)
        sources = (weights["head.probe"].expand(len(states), 1, -1), states, states)
        projections = (weights[f"head.attention.in_proj_{kind}"].chunk(3) for kind in ("weight", "bias"))
        attended = _attend(*map(functional.linear, sources, *projections), heads=self._heads)
        pooled = weights.linear("head.attention.out_proj", attended)
        return (pooled + self._mlp("head.mlp", weights.norm("head.layernorm", pooled, self._eps)))[:, 0]

    def _encode(self, states: Tensor) -> Tensor:
        weights = self._weights
        states = states + weights["embeddings.position_embedding.weight"]
        for number in range(self._layers):
            at = f"encoder.layers.{number}"
            normed = weights.norm(f"{at}.layer_norm1", states, self._eps)
            parts = (weights.linear(f"{at}.self_attn.{part}_proj", normed) for part in "qkv")
            states += weights.linear(f"{at}.self_attn.out_proj", _attend(*parts, heads=self._heads))
            states += self._mlp(f"{at}.mlp", weights.norm(f"{at}.layer_norm2", states, self._eps))
        return states

    def _mlp(self, name: str, states: Tensor) -> Tensor:
        return self._weights.linear(f"{name}.fc2", self._weights.linear(f"{name}.fc1", states, "tanh"))


def _attend(*parts: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    query, key, value = (torch.unflatten(part, 2, (heads, -1)).transpose(1, 2) for part in parts)
    attended: Tensor
    if mask is None and query.is_cpu and query.dtype == torch.bfloat16:  # there the fused kernel takes twice as long
        attended = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
    else:
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
    return attended.transpose(1, 2).flatten(2)
