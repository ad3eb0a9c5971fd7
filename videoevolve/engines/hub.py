"""Where a model's files are, and where and in what precision it runs."""

import gc
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from videoevolve.core.errors import DiskFull, InputError, ModelRejected, Unavailable, underlying

if TYPE_CHECKING:
    import torch

CONFIGS = ("*.json", "*.txt", "*.jinja")
WEIGHTS = (*CONFIGS, "*.safetensors")

REVISIONS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct": "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "onnx-community/pyannote-segmentation-3.0": "733a93b6473d019a773298e08cefa686894b1854",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""The commit of each default model on the hub. Any other model is taken from its main branch.

Stored memories name a model without its commit, so a publisher's later upload must not change what the name means.
"""

_importing = threading.Lock()


def model_folder(name: str, patterns: Sequence[str] = WEIGHTS) -> Path:
    """A folder as it is, or the hub's files that match `patterns`. What is cached costs no network call."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder

    from httpx2 import HTTPError
    from huggingface_hub import errors, snapshot_download

    snapshot = partial(snapshot_download, name, revision=REVISIONS.get(name), allow_patterns=list(patterns))
    try:
        with suppress(FileNotFoundError):
            return Path(snapshot(local_files_only=True))
        print(f"Downloading {name} from the Hugging Face hub", file=sys.stderr)
        return Path(snapshot())
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise ModelRejected(f"The model {name!r} is neither a folder nor open to you on the Hugging Face hub") from None
    except (OSError, HTTPError) as error:
        if isinstance(underlying(error), DiskFull):
            raise DiskFull(f"The disk filled up while {name} was downloading") from None
        raise Unavailable(f"Could not download {name}: {first_line(error)}") from None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def import_transformers() -> None:
    """Call this before a thread imports from transformers, whose lazy first import breaks when two threads race."""
    with _importing:
        collecting = gc.isenabled()
        gc.disable()  # the import makes only lasting objects, and collections would take a third of its time
        try:
            from transformers import AutoModel, AutoProcessor, AutoTokenizer, logging  # noqa: F401
        finally:
            if collecting:
                gc.enable()

        logging.set_verbosity_error()
        # Loading bars go, and download bars stay: `disable_progress_bar` would take both.
        logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))


def pick_device(setting: str = "auto") -> "torch.device":
    import torch

    if setting == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=setting).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {setting!r} cannot be used: {first_line(error)}") from None


def pick_dtype(setting: str, device: "torch.device", on_cpu: str = "auto") -> "torch.dtype":
    """`auto` is bfloat16 where the hardware computes in it; emulated, it is several times slower than float32.

    On a CPU, `auto` stands for `on_cpu`.
    """
    import torch

    if setting == "auto" and device.type == "cpu":
        setting = on_cpu
    if setting != "auto":
        named: torch.dtype = getattr(torch, setting)
        return named
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32
