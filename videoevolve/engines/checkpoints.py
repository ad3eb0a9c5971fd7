"""Reading a model by name: a hub id, a checkpoint folder, or a folder with a LoRA adapter."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from videoevolve.core.errors import ModelRejected
from videoevolve.engines.hub import CONFIGS, first_line, import_transformers, model_folder
from videoevolve.engines.pretrained import LOADING

if TYPE_CHECKING:
    import torch

LONG_EDGE = 896
"""The longer side, in pixels, of the largest frame that a model is sent."""


def base_of(name: str) -> str:
    """The model that an adapter was trained on; any other name is its own base."""
    adapter = model_folder(name, CONFIGS) / "adapter_config.json"
    return str(_read(adapter)["base_model_name_or_path"]) if adapter.is_file() else name


def read_config(name: str) -> dict[str, Any]:
    """The model's `config.json`, read directly because importing transformers takes seconds."""
    return _read(model_folder(base_of(name), CONFIGS) / "config.json")


def context_of(config: dict[str, Any]) -> int:
    return int(config.get("text_config", config).get("max_position_embeddings", 4096))


def image_tokens_of(config: dict[str, Any]) -> int:
    """The most tokens that one frame takes, with the markers around it. It is 0 for a text-only model."""
    if not (vision := config.get("vision_config")):
        return 0
    if "mm_tokens_per_image" in config:
        return int(config["mm_tokens_per_image"]) + 4
    patch = vision.get("patch_size", 16)
    if "scale_factor" in config:
        side = vision["image_size"] // patch // config["scale_factor"]
    else:
        side = math.ceil(LONG_EDGE / patch / vision.get("spatial_merge_size", 1))
    return int(side**2 + 3)


def load_model(name: str, dtype: "torch.dtype", adapter: str = "") -> Any:
    """Loads a model on the CPU, with a LoRA adapter if one is given or if `name` is itself one."""
    import_transformers()
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

    base = base_of(name)
    adapter = adapter or (name if base != name else "")
    kind = AutoModelForImageTextToText if "vision_config" in read_config(base) else AutoModelForCausalLM
    folder = model_folder(base)
    try:
        with LOADING:
            model, report = kind.from_pretrained(folder, dtype=dtype, use_safetensors=True, output_loading_info=True)
        if missing := report["missing_keys"]:
            raise ValueError(f"it has no {min(missing)}")
        if not adapter:
            return model
        from peft import PeftModel

        adapted = PeftModel.from_pretrained(model, model_folder(adapter), torch_device="cpu")
    except ImportError as error:
        raise ModelRejected(f"{adapter or name} needs the `train` extra: {first_line(error)}") from None
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise ModelRejected(f"Could not load {adapter or name}: {first_line(error)}") from None
    # Merging into 16-bit weights would round most of a small update away.
    return adapted.merge_and_unload() if dtype == torch.float32 else adapted.get_base_model()


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise ModelRejected(f"{path.parent} holds no model: {first_line(error)}") from None
