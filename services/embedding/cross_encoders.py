"""Models that score a pair of texts: the reranker and the entailment model. Every call blocks."""

import numpy as np
from numpy.typing import NDArray

from videoevolve.core.errors import ModelRejected
from videoevolve.core.ports.reading import Entailment
from videoevolve.engines.pretrained import text_model

CLASSIFIER = "AutoModelForSequenceClassification"
MAX_TOKENS = 384

Pair = tuple[str, str]


class CrossEncoder:
    def __init__(self, name: str) -> None:
        self._name = name

    def relevance(self, pairs: list[Pair]) -> list[float]:
        """The log-odds that each pair's second text answers its first."""
        logits = self._logits(pairs)
        odds = logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]
        return [float(each) for each in odds]

    def entailment(self, pairs: list[Pair]) -> list[Entailment]:
        """How each pair's first text bears on its second."""
        model, _ = text_model(CLASSIFIER, self._name)
        columns = {label.lower(): column for column, label in model.config.id2label.items()}
        if not {"entailment", "contradiction"} <= columns.keys():
            raise ModelRejected(f"{self._name} has no labels `entailment` and `contradiction`, so it is no NLI model")
        chances = np.exp(self._logits(pairs))
        chances /= chances.sum(axis=1, keepdims=True)
        return [Entailment(float(row[columns["entailment"]]), float(row[columns["contradiction"]])) for row in chances]

    def _logits(self, pairs: list[Pair]) -> NDArray[np.float32]:
        model, tokenizer = text_model(CLASSIFIER, self._name)
        import torch

        with torch.inference_mode():
            return np.asarray(model(**tokenizer.encode(pairs, MAX_TOKENS)).logits.float().cpu())
