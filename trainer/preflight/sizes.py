"""How large a policy is, from its config alone, and what training it takes of a GPU and of the disk."""

from dataclasses import dataclass

import torch

from videoevolve.core.errors import ModelRejected
from videoevolve.engines.checkpoints import base_of, read_config
from videoevolve.engines.hub import CONFIGS, first_line, import_transformers, model_folder
from videoevolve.trainer.config import Learning

OPTIMISER_BYTES = 12
"""For each trained parameter: its fp32 value and Adam's two moments."""
GRADIENT_BYTES = 4
WORKING_LAYERS = 30
"""A pass keeps one hidden state for each layer. All else at its peak is as large as this many more of them, as
`benchmarks/learner_memory.py` measures it for Qwen3-VL-8B."""


@dataclass(frozen=True, slots=True)
class ModelSize:
    """`value_bytes` is the size of a weight or an activation as it is computed with and exported."""

    parameters: int
    layers: int
    width: int
    value_bytes: int
    full_weights: bool

    @property
    def checkpoint(self) -> int:
        return self.parameters * self.value_bytes

    @property
    def sampler_copy(self) -> int:
        """The weights that one step hands to the policy's server. A LoRA adapter is too small to count."""
        return self.checkpoint * self.full_weights

    @property
    def optimiser(self) -> int:
        return self.parameters * OPTIMISER_BYTES * self.full_weights

    def resident(self, with_reference: bool) -> int:
        """What the learner's workers hold between them before any activation."""
        if not self.full_weights:
            return self.checkpoint
        return self.optimiser + self.parameters * GRADIENT_BYTES + self.checkpoint * with_reference

    def activations(self, tokens: int) -> int:
        return tokens * self.width * self.value_bytes * (self.layers + WORKING_LAYERS)


def model_size(name: str, learning: Learning, on_gpu: bool) -> ModelSize:
    """No weights are downloaded or loaded."""
    import_transformers()
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

    kind = AutoModelForImageTextToText if "vision_config" in read_config(name) else AutoModelForCausalLM
    try:
        config = AutoConfig.from_pretrained(model_folder(base_of(name), CONFIGS))
        with torch.device("meta"):
            model = kind.from_config(config)
    except (OSError, ValueError) as error:
        raise ModelRejected(f"Could not load {name}: {first_line(error)}") from None
    text = config.get_text_config()
    half = learning.dtype == "bfloat16" or (learning.dtype == "auto" and on_gpu)
    return ModelSize(
        model.num_parameters(), text.num_hidden_layers, text.hidden_size, 2 if half else 4, not learning.lora_rank
    )


def gigabytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"
