"""Embedding models in this process. Each loads at its first `encode`, which blocks."""

import io
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from videoevolve.core.errors import BrokenIndex, InputError, ModelRejected
from videoevolve.core.media import Vectors
from videoevolve.engines.hub import WEIGHTS, first_line, model_folder, pick_device, pick_dtype
from videoevolve.engines.pretrained import load_model, load_tokenizer
from videoevolve.services.embedding.spelling import Speller, speller

if TYPE_CHECKING:
    import torch

    from videoevolve.services.embedding.encoders import Siglip

MAX_TOKENS = 512
SIGLIP_GELU = "gelu_pytorch_tanh"
PIECES = "tokenizer.model"
"""SigLIP 2's vocabulary for SentencePiece, which loads in a twentieth of the time that its tokenizer.json takes."""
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
        if self._configured:
            return model_folder(self._name, (*WEIGHTS, PIECES))
        # The name comes from an index or a caller, so it is never taken for a path and never fetched.
        from huggingface_hub import try_to_load_from_cache

        with suppress(ValueError):
            if isinstance(config := try_to_load_from_cache(self._name, "config.json"), str):
                return Path(config).parent
        raise BrokenIndex(f"The index was made with {self._name}, which is not here; run `videoevolve reindex`")

    def _config(self, name: str = "config.json") -> Any:
        path = self._folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}


class SentenceModel(_LocalModel):
    """Pools and truncates as the model's sentence-transformers files say; by the mean where it has none."""

    def encode(self, texts: list[str]) -> list[Vectors]:
        import torch
        from torch.nn.utils.rnn import pad_sequence

        pooling, model, device = self._pooling, self._model, pick_device()
        rows = [torch.tensor(row, dtype=torch.long) for row in self._spell(texts)]
        ids = pad_sequence(rows, True, self._config().get("pad_token_id") or 0).to(device)
        mask = pad_sequence([torch.ones_like(row) for row in rows], True).to(device)
        with torch.inference_mode():
            return _rows(pool(model(ids, mask).float(), mask, pooling))

    @cached_property
    def _model(self) -> Callable[["torch.Tensor", "torch.Tensor"], "torch.Tensor"]:
        from videoevolve.services.embedding.encoders import Bert, Weights

        # In float32 on a CPU the weights stay mapped from their file, so a first query reads only what it needs.
        if Bert.runs(config := self._config()):
            weights = Weights(self._folder, "", "float32")
            if "embeddings.LayerNorm.weight" in weights:  # old files use other names, which transformers knows
                return Bert(weights, config).states
        device = pick_device()
        model = load_model("AutoModel", self._folder, pick_dtype("auto", device, on_cpu="float32"))
        return lambda ids, mask: model(input_ids=ids, attention_mask=mask).last_hidden_state

    @cached_property
    def _spell(self) -> Speller:
        stated = self._config("sentence_bert_config.json").get("max_seq_length") or MAX_TOKENS
        return speller(self._folder, min(stated, self._config().get("max_position_embeddings", stated)))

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
    def _shape(self, side: str) -> dict[str, Any]:
        config = self._config()
        shape: dict[str, Any] = config.get(f"{side}_config", {})
        if config.get("model_type") != "siglip" or shape.get("hidden_act", SIGLIP_GELU) != SIGLIP_GELU:
            raise ModelRejected(f"`embedding.image_model` must be a fixed-resolution SigLIP model, not {self._name}")
        return shape

    def _load(self, side: str, dtype_on_cpu: str) -> "Siglip":
        shape = self._shape(side)
        from videoevolve.services.embedding.encoders import Siglip, Weights

        return Siglip(Weights(self._folder, f"{side}_model.", dtype_on_cpu), shape)


class PictureTower(_Tower):
    """The picture half of a SigLIP model."""

    def encode(self, jpegs: list[bytes]) -> list[Vectors]:
        import torch
        from PIL import Image

        model, recipe = self._model, self._recipe
        size = (self._shape("vision").get("image_size", 224),) * 2
        try:
            pictures = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs]
        except OSError as error:
            raise InputError(f"A frame is not a readable picture: {first_line(error)}") from None
        resample = recipe.get("resample", Image.Resampling.BICUBIC)
        scaled = np.stack([np.asarray(picture.resize(size, resample)) for picture in pictures])
        pixels = torch.from_numpy(scaled).float()
        if recipe.get("do_rescale", True):
            pixels *= recipe.get("rescale_factor", 1 / 255)
        if recipe.get("do_normalize", True):
            pixels = (pixels - torch.tensor(recipe.get("image_mean", 0.5))) / torch.tensor(recipe.get("image_std", 0.5))
        with torch.inference_mode():
            return _rows(model.pictures(pixels.permute(0, 3, 1, 2)))

    @cached_property
    def _model(self) -> "Siglip":
        return self._load("vision", "auto")

    @cached_property
    def _recipe(self) -> Any:
        recipe = self._config("processor_config.json").get("image_processor") or self._config(
            "preprocessor_config.json"
        )
        if not recipe:
            raise ModelRejected(f"{self._name} has no preprocessor_config.json to say how it takes pictures")
        return recipe


class CaptionTower(_Tower):
    """The text half of a SigLIP model, which was trained on lower-case text padded to a fixed length."""

    def encode(self, texts: list[str]) -> list[Vectors]:
        model = self._model
        import torch

        with torch.inference_mode():
            return _rows(model.texts(torch.tensor([self._spell(text.lower()) for text in texts])))

    @cached_property
    def _model(self) -> "Siglip":
        return self._load("text", "float32")

    def _spell(self, text: str) -> list[int]:
        if "<" in text or self._pieces is None:  # SentencePiece would read `<end_of_turn>` as that token
            return list(self._tokenizer.encode(text).ids)
        ids = [*self._pieces.encode(text)[: self._length - 1], self._pieces.eos_id()]
        return ids + [self._pieces.pad_id()] * (self._length - len(ids))

    @cached_property
    def _length(self) -> int:
        return int(self._shape("text").get("max_position_embeddings", 64))

    @cached_property
    def _pieces(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(str(path)) if (path := self._folder / PIECES).is_file() else None

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = load_tokenizer(self._folder)
        pad = self._config("tokenizer_config.json").get("pad_token", "<pad>")
        tokenizer.enable_truncation(self._length)
        tokenizer.enable_padding(length=self._length, pad_id=tokenizer.token_to_id(pad) or 0)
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
