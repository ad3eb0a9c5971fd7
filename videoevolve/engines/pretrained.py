"""Loading the small models that perceive and embed. Both calls block."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from videoevolve.core.errors import ModelRejected
from videoevolve.engines.hub import first_line, import_transformers, pick_device

if TYPE_CHECKING:
    import torch

LOADING = threading.Lock()
"""`from_pretrained` changes torch's process-wide defaults while it runs, so models load one at a time."""


def load_model(kind: str, folder: Path, dtype: "torch.dtype") -> Any:
    """`kind` names a class of transformers."""
    import_transformers()
    import transformers

    with LOADING:
        try:
            model = getattr(transformers, kind).from_pretrained(folder, dtype=dtype, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise ModelRejected(f"The model in {folder} could not be loaded: {first_line(error)}") from None
    return model.to(pick_device()).eval()


def load_tokenizer(folder: Path) -> Any:
    """Without transformers, which takes seconds to import. It reads no special token in the text that it is given."""
    from tokenizers import Tokenizer

    if not (folder / "tokenizer.json").is_file():
        raise ModelRejected(f"The model in {folder} has no tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception as error:  # the library raises nothing narrower
        raise ModelRejected(f"The tokenizer.json in {folder} could not be read: {error}") from None
    tokenizer.encode_special_tokens = True
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
