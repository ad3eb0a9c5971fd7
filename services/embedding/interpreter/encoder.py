"""The frozen sentence encoder whose hidden states the probe reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from videoevolve.engines.hub import model_folder
from videoevolve.engines.pretrained import load_model, load_tokenizer
from videoevolve.engines.resident import Resident

if TYPE_CHECKING:
    import torch

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = (2, 6, 10)
"""The layers that are read. Early ones keep the words themselves, and later ones the syntax and the meaning."""
WIDTH = 384 * len(LAYERS)
MAX_TOKENS = 128
BATCH_SIZE = 32


@dataclass(frozen=True, slots=True)
class EncodedQuestion:
    states: "torch.Tensor"
    """One row of `WIDTH` numbers for each token."""
    offsets: list[tuple[int, int]]
    """Each token's range of characters in the question. A special token's is empty."""


class QuestionEncoder:
    def __init__(self) -> None:
        self._model = Resident(_load_model)
        self._tokenizer = Resident(_load_tokenizer)

    def encode(self, questions: list[str]) -> list[EncodedQuestion]:
        import torch

        encodings = self._tokenizer.get().encode_batch(questions)
        model, encoded = self._model.get(), {}
        for batch in batches_of_one_length([len(encoding) for encoding in encodings]):
            ids = torch.tensor([encodings[index].ids for index in batch], device=model.device)
            with torch.no_grad():
                layers = model(input_ids=ids, output_hidden_states=True).hidden_states
            states = torch.cat([layers[number] for number in LAYERS], -1).to("cpu", torch.float16)
            for index, rows in zip(batch, states, strict=True):
                encoded[index] = EncodedQuestion(rows, encodings[index].offsets)
        return [encoded[index] for index in range(len(questions))]


def batches_of_one_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Groups the indices of equal lengths, so that no batch needs padding."""
    groups = defaultdict(list)
    for index, length in enumerate(lengths):
        groups[length].append(index)
    for group in groups.values():
        for start in range(0, len(group), BATCH_SIZE):
            yield group[start : start + BATCH_SIZE]


def _load_model() -> Any:
    import torch

    return load_model("AutoModel", model_folder(MODEL), torch.float32)


def _load_tokenizer() -> Any:
    tokenizer = load_tokenizer(model_folder(MODEL))
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer
