"""Models that score a pair of texts: the reranker and the entailment model. Every call blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.errors import ModelRejected
from videoevolve.core.ports.reading import Entailment
from videoevolve.engines.hub import model_folder, pick_device, pick_dtype
from videoevolve.engines.pretrained import load_model, load_tokenizer
from videoevolve.engines.resident import Resident

MAX_TOKENS = 384

Pair = tuple[str, str]


class CrossEncoder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._loaded = Resident(self._load)

    def relevance(self, pairs: list[Pair]) -> list[float]:
        """The log-odds that each pair's second text answers its first."""
        logits = self._logits(pairs)
        odds = logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]
        return [float(each) for each in odds]

    def entailment(self, pairs: list[Pair]) -> list[Entailment]:
        """How each pair's first text bears on its second."""
        model, _ = self._loaded.get()
        columns = {label.lower(): column for column, label in model.config.id2label.items()}
        if not {"entailment", "contradiction"} <= columns.keys():
            raise ModelRejected(f"{self._name} has no labels `entailment` and `contradiction`, so it is no NLI model")
        chances = np.exp(self._logits(pairs))
        chances /= chances.sum(axis=1, keepdims=True)
        return [Entailment(float(row[columns["entailment"]]), float(row[columns["contradiction"]])) for row in chances]

    def _logits(self, pairs: list[Pair]) -> NDArray[np.float32]:
        model, tokenizer = self._loaded.get()
        import torch

        encoded = tokenizer.encode_batch(pairs)
        inputs = {"input_ids": [row.ids for row in encoded], "attention_mask": [row.attention_mask for row in encoded]}
        if getattr(model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = [row.type_ids for row in encoded]
        with torch.inference_mode():
            output = model(**{name: torch.tensor(rows, device=model.device) for name, rows in inputs.items()})
        return np.asarray(output.logits.float().cpu())

    def _load(self) -> tuple[Any, Any]:
        folder = model_folder(self._name)
        model = load_model("AutoModelForSequenceClassification", folder, pick_dtype("auto", pick_device()))
        tokenizer = load_tokenizer(folder)
        tokenizer.enable_truncation(MAX_TOKENS)
        tokenizer.enable_padding(pad_id=model.config.pad_token_id or 0)
        return model, tokenizer
