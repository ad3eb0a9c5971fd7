"""Embedding models in this process. Each loads at its first `encode`, which blocks."""

import io
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from videoevolve.core.errors import BrokenIndex, InputError, ModelRejected
from videoevolve.core.media import Vectors
from videoevolve.engines.hub import first_line, model_folder, pick_device, pick_dtype
from videoevolve.engines.pretrained import load_model, load_tokenizer

if TYPE_CHECKING:
    import torch

MAX_TOKENS = 512
POOLINGS = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "lasttoken",
    "pooling_mode_max_tokens": "max",
}


class _LocalModel:
    def __init__(self, name: str, configured: bool) -> None:
        self._name, self._configured = name, configured

    @cached_property
    def _folder(self) -> Path:
        return model_folder(self._name) if self._configured else _downloaded(self._name)

    def _config(self, name: str) -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}


class SentenceModel(_LocalModel):
    """Pools and truncates as the model's sentence-transformers files say; by the mean where it has none."""

    def encode(self, texts: list[str]) -> list[Vectors]:
        import torch

        pooling, model = self._pooling, self._model
        rows = self._tokenizer.encode_batch_fast(texts)
        mask = torch.tensor([row.attention_mask for row in rows], device=model.device)
        with torch.inference_mode():
            ids = torch.tensor([row.ids for row in rows], device=model.device)
            return _rows(pool(model(input_ids=ids, attention_mask=mask).last_hidden_state.float(), mask, pooling))

    @cached_property
    def _model(self) -> Any:
        device = pick_device()
        # In float32 on a CPU the weights stay mapped from their file, so a first query reads only what it needs.
        return load_model("AutoModel", self._folder, pick_dtype("float32" if device.type == "cpu" else "auto", device))

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = load_tokenizer(self._folder)
        stated = self._config("sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS
        tokenizer.enable_truncation(min(stated, getattr(self._model.config, "max_position_embeddings", stated)))
        tokenizer.enable_padding(pad_id=getattr(self._model.config, "pad_token_id", None) or 0)
        return tokenizer

    @cached_property
    def _pooling(self) -> str:
        modules = {module["type"].rpartition(".")[2]: module["path"] for module in self._config("modules.json")}
        config = self._config(f"{modules['Pooling']}/config.json") if "Pooling" in modules else {"pooling_mode": "mean"}
        modes = [POOLINGS.get(key, key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
        modes = modes or [config.get("pooling_mode")]
        if modules.keys() - {"Transformer", "Pooling", "Normalize"} or modes[1:] or modes[0] not in POOLINGS.values():
            raise ModelRejected(f"{self._name} needs more than plain pooling; serve it and set `embedding.url`")
        return str(modes[0])


class PictureTower(_LocalModel):
    """The picture half of a SigLIP model."""

    def encode(self, jpegs: list[bytes]) -> list[Vectors]:
        import torch
        from PIL import Image

        try:
            pictures = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs]
        except OSError as error:
            raise InputError(f"A frame is not a readable picture: {first_line(error)}") from None
        model = self._model
        pixels = self._processor(pictures, return_tensors="pt")["pixel_values"].to(model.device, model.dtype)
        with torch.inference_mode():
            return _rows(model(pixel_values=pixels).pooler_output)

    @cached_property
    def _model(self) -> Any:
        return load_model("SiglipVisionModel", _siglip(self._folder, self._name), pick_dtype("auto", pick_device()))

    @cached_property
    def _processor(self) -> Any:
        from transformers import SiglipImageProcessor

        return SiglipImageProcessor.from_pretrained(self._folder)


class CaptionTower(_LocalModel):
    """The text half of a SigLIP model, which was trained on lower-case text padded to a fixed length."""

    def encode(self, texts: list[str]) -> list[Vectors]:
        import torch

        model, rows = self._model, self._tokenizer.encode_batch_fast([text.lower() for text in texts])
        with torch.inference_mode():
            return _rows(model(input_ids=torch.tensor([row.ids for row in rows], device=model.device)).pooler_output)

    @cached_property
    def _model(self) -> Any:
        import torch

        return load_model("SiglipTextModel", _siglip(self._folder, self._name), torch.float32)

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer, length = load_tokenizer(self._folder), self._model.config.max_position_embeddings
        pad = self._config("tokenizer_config.json").get("pad_token", "<pad>")
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(pad) or 0)
        return tokenizer


def pool(states: "torch.Tensor", mask: "torch.Tensor", mode: str) -> "torch.Tensor":
    """One vector for each row of token states, padded on the right."""
    lengths = mask.sum(1).clamp(min=1)
    if mode == "cls":
        return states[:, 0]
    if mode == "lasttoken":
        return states[range(len(states)), lengths - 1]
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, -1e4).amax(1)
    return (states * mask[..., None]).sum(1) / lengths[:, None]


def _rows(vectors: "torch.Tensor") -> list[Vectors]:
    return list(vectors.float().cpu().numpy())


def _siglip(folder: Path, name: str) -> Path:
    config = folder / "config.json"
    if not config.is_file() or json.loads(config.read_bytes()).get("model_type") != "siglip":
        raise ModelRejected(f"`embedding.image_model` must be a fixed-resolution SigLIP model, and {name} is not")
    return folder


def _downloaded(name: str) -> Path:
    """The name comes from an index or a caller, so it is never taken for a path and never fetched."""
    from huggingface_hub import errors, try_to_load_from_cache

    with suppress(errors.HFValidationError):
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent
    raise BrokenIndex(f"The index was made with {name}, which is not here; run `videoevolve reindex`")
