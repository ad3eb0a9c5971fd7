"""Embedding models in this process. `encode` blocks, and loads the model if it is not in memory."""

import io
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from videoevolve.core.errors import BrokenIndex, InputError, ModelRejected
from videoevolve.core.media import Vectors
from videoevolve.engines.hub import REVISIONS, first_line, model_folder
from videoevolve.engines.pretrained import shared_model, text_model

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
    """`configured` says that the settings name this model. Otherwise the name comes from an index or a caller."""

    def __init__(self, name: str, configured: bool) -> None:
        self._name, self._configured = name, configured

    @cached_property
    def _folder(self) -> Path:
        if self._configured:
            return model_folder(self._name)
        # A name that is not configured is never taken for a path and never fetched.
        from huggingface_hub import try_to_load_from_cache

        with suppress(ValueError):
            config = try_to_load_from_cache(self._name, "config.json", revision=REVISIONS.get(self._name))
            if isinstance(config, str):
                return Path(config).parent
        raise BrokenIndex(f"The index was made with {self._name}, which is not here; run `videoevolve reindex`")

    @property
    def _source(self) -> str:
        """The name under which the model is loaded and shared."""
        return self._name if self._configured else str(self._folder)

    def _config(self, name: str = "config.json") -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}


class SentenceModel(_LocalModel):
    """Pools and truncates as the model's sentence-transformers files say; by the mean where it has none."""

    def encode(self, texts: list[str]) -> list[Vectors]:
        pooling = self._pooling
        model, tokenizer = text_model("AutoModel", self._source)
        import torch

        inputs = tokenizer.encode(texts, self._max_tokens)
        with torch.inference_mode():
            states = model(**inputs).last_hidden_state.float()
            return _rows(pool(states, inputs["attention_mask"], pooling))

    @cached_property
    def _max_tokens(self) -> int:
        stated = self._config("sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS
        return int(min(stated, self._config().get("max_position_embeddings", stated)))

    @cached_property
    def _pooling(self) -> str:
        modules = {module["type"].rpartition(".")[2]: module["path"] for module in self._config("modules.json")}
        config = self._config(f"{modules['Pooling']}/config.json") if "Pooling" in modules else {"pooling_mode": "mean"}
        modes = [POOLINGS.get(key, key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
        modes = modes or [config.get("pooling_mode")]
        if modules.keys() - {"Transformer", "Pooling", "Normalize"} or modes[1:] or modes[0] not in POOLINGS.values():
            raise ModelRejected(f"{self._name} needs more than plain pooling; serve it and set `embedding.url`")
        return str(modes[0])


class _Tower(_LocalModel):
    """One half of a SigLIP model. The other half is not loaded."""

    @cached_property
    def _siglip(self) -> str:
        if self._config().get("model_type") != "siglip":
            raise ModelRejected(f"`embedding.image_model` must be a fixed-resolution SigLIP model, not {self._name}")
        return self._source


class PictureTower(_Tower):
    """The picture half of a SigLIP model."""

    def encode(self, jpegs: list[bytes]) -> list[Vectors]:
        model = shared_model("SiglipVisionModel", self._siglip)
        import torch
        from PIL import Image

        try:
            pictures = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs]
        except OSError as error:
            raise InputError(f"A frame is not a readable picture: {first_line(error)}") from None
        pixels = self._processor(pictures, return_tensors="pt")["pixel_values"]
        with torch.inference_mode():
            return _rows(model(pixel_values=pixels.to(model.device, model.dtype)).pooler_output)

    @cached_property
    def _processor(self) -> Any:
        from transformers import SiglipImageProcessorPil

        try:
            return SiglipImageProcessorPil.from_pretrained(self._folder)
        except OSError:
            raise ModelRejected(f"{self._name} has no preprocessor_config.json to say how it takes pictures") from None


class CaptionTower(_Tower):
    """The text half of a SigLIP model, which was trained on lower-case text, padded to a fixed length with no mask."""

    def encode(self, texts: list[str]) -> list[Vectors]:
        model, tokenizer = text_model("SiglipTextModel", self._siglip)
        import torch

        lower_case = [text.lower() for text in texts]
        inputs = tokenizer.encode(lower_case, model.config.max_position_embeddings, pad_to_max=True)
        with torch.inference_mode():
            return _rows(model(input_ids=inputs["input_ids"]).pooler_output)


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
