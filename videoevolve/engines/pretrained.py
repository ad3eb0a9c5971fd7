"""The small models that embed, rank, read and perceive. Every call here blocks.

A shared model is in memory once for all its users, and is released after long idleness. So ask for it at each use,
which costs microseconds, and keep no reference to it.
"""

import threading
import warnings
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from safetensors import SafetensorError

from videoevolve.core.errors import ModelRejected, VideoEvolveError
from videoevolve.engines.hub import REVISIONS, first_line, import_transformers, model_folder, pick_device, pick_dtype
from videoevolve.engines.resident import Resident, return_memory
from videoevolve.engines.tokenizer_process import TokenizerProcess

if TYPE_CHECKING:
    import torch

T = TypeVar("T")

LOADING = threading.Lock()
"""`from_pretrained` changes torch's process-wide defaults while it runs, so models load one at a time."""

LARGE_VOCABULARY = 100_000
"""The size of vocabulary from which the table of token embeddings is most of a small model's weights."""

_residents: dict[Hashable, Resident[Any]] = {}


def text_model(kind: str, name: str, dtype: str = "auto") -> tuple[Any, TokenizerProcess]:
    """A shared model and its shared tokenizer, which loads while torch is imported."""
    tokenizer = shared_tokenizer(name)
    return shared_model(kind, name, dtype), tokenizer


def shared_model(kind: str, name: str, dtype: str = "auto") -> Any:
    """`kind` names a class of transformers, and `name` a model on the hub or a folder.

    The `dtype` "auto" is bfloat16 where the hardware computes in it, and float32 elsewhere.
    """
    return _shared((kind, name, dtype), lambda: load_model(kind, model_folder(name), dtype))


def shared_tokenizer(name: str) -> TokenizerProcess:
    """Returns before the tokenizer has loaded, so calling it early hides that time behind other work."""
    return _shared(name, lambda: TokenizerProcess(model_folder(name)))


def release_shared() -> None:
    """Makes room for a large model. Each shared model and tokenizer loads again when it is next needed."""
    for resident in list(_residents.values()):
        resident.release()
    return_memory()


def preload_tokenizers(names: Iterable[str]) -> None:
    """Starts loading the tokenizers of those models that are on disk. Any fault is left to the model's first use."""
    from huggingface_hub import try_to_load_from_cache

    def is_cached(name: str) -> bool:
        return isinstance(try_to_load_from_cache(name, "model.safetensors", revision=REVISIONS.get(name)), str)

    for name in filter(None, names):
        with suppress(ValueError, VideoEvolveError):
            if Path(name).expanduser().is_dir() or is_cached(name):
                shared_tokenizer(name)


def _shared(key: Hashable, load: Callable[[], T]) -> T:
    resident: Resident[T] = _residents.setdefault(key, Resident(load))
    return resident.get()


def load_model(kind: str, folder: Path, dtype: "str | torch.dtype") -> Any:
    """A model of the caller's own, for inference. Only the weights that the class `kind` uses are read."""
    import_transformers()
    import torch
    import transformers

    with LOADING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")  # raised by importing DeBERTa
        try:
            # In the precision that they are stored in, weights stay mapped from their file and are read only when used.
            model, report = getattr(transformers, kind).from_pretrained(
                folder, dtype="auto", use_safetensors=True, output_loading_info=True
            )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise ModelRejected(f"The model in {folder} could not be loaded: {first_line(error)}") from None
    # transformers fills missing weights with random numbers. Sentence models often omit BERT's unused pooler.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ModelRejected(f"The model in {folder} could not be loaded: it has no {missing[0]}")
    device = pick_device()
    _convert(model, pick_dtype(dtype, device) if isinstance(dtype, str) else dtype)
    return_memory()  # what the conversion left behind
    return model.to(device, memory_format=torch.channels_last).eval()  # convolutions run fastest in this layout


def _convert(model: Any, dtype: "torch.dtype") -> None:
    """Converts the weights to `dtype`, except a large table of token embeddings, whose rows are converted as used.

    A text needs a few of its rows. Converting them all would cost a cold command time and hundreds of megabytes.
    """
    kept = None
    if getattr(model.config, "vocab_size", 0) >= LARGE_VOCABULARY and model.get_output_embeddings() is None:
        table = model.get_input_embeddings()
        table.register_forward_hook(lambda module, ids, rows: rows.to(dtype))
        kept = table.weight
    for tensor in model.state_dict(keep_vars=True).values():
        if tensor.is_floating_point() and tensor is not kept:
            tensor.data = tensor.data.to(dtype)


def load_tokenizer(folder: Path) -> Any:
    """A tokenizer in this process, without transformers, which takes seconds to import.

    It reads no special token in the text that it is given.
    """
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
