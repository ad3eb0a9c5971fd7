"""Loading a float32 checkpoint into 16 bits, one tensor at a time.

Given a folder, `from_pretrained` maps the whole file, which stays resident beside the converted copy until it ends.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import AutoConfig, GenerationConfig


def from_pretrained(kind: Any, folder: Path, dtype: torch.dtype) -> Any:
    """The model and its loading report, as the auto class `kind` gives them."""
    config, path = AutoConfig.from_pretrained(folder), folder / "model.safetensors"
    options: dict[str, Any] = {"dtype": dtype, "output_loading_info": True}
    narrows = config.dtype == torch.float32 != dtype
    if not (narrows and path.is_file() and type(config) in kind._model_mapping):
        return kind.from_pretrained(folder, use_safetensors=True, **options)
    if (folder / "generation_config.json").is_file():
        options["generation_config"] = GenerationConfig.from_pretrained(folder)
    with safe_open(path, "pt", backend="pread") as file:
        unread = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
        architecture = kind._model_mapping[type(config)]
        model, report = architecture.from_pretrained(None, config=config, state_dict=unread, **options)
    model.name_or_path = model.config.name_or_path = str(folder)  # an adapter records it as its base
    return model, report
