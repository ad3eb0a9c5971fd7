"""What a learner is made from."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class LearnerSpec:
    """`model` is the policy as training begins, which is also the KL reference. No `lora_rank` trains full weights.

    `auto` means bf16 on a GPU where there is one, and otherwise fp32 on the CPU.
    """

    model: str
    loss: Literal["policy", "imitation"] = "policy"
    lora_rank: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpointing: bool = True
    clip: float = 0.2
    kl_coefficient: float = 0.02
    max_grad_norm: float = 1.0
    seed: int = 0
    logits_per_chunk: int = 2**27
    """The most logits that are held at once. In fp32 these take 0.5 GB, or about 900 tokens of Qwen's vocabulary."""
