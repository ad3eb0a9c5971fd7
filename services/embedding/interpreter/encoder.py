"""The frozen sentence encoder whose hidden states the probe reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from videoevolve.engines.pretrained import text_model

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


def encode_questions(questions: list[str]) -> list[EncodedQuestion]:
    """Blocks. The model is the one in memory for the default embedder."""
    model, tokenizer = text_model("AutoModel", MODEL)
    import torch

    offsets, encoded = tokenizer.offsets(questions, MAX_TOKENS), {}
    for batch in batches_of_one_length([len(row) for row in offsets]):
        inputs = tokenizer.encode([questions[index] for index in batch], MAX_TOKENS)
        with torch.no_grad():
            layers = model(**inputs, output_hidden_states=True).hidden_states
        states = torch.cat([layers[number] for number in LAYERS], -1).to("cpu", torch.float16)
        for index, rows in zip(batch, states, strict=True):
            encoded[index] = EncodedQuestion(rows, offsets[index])
    return [encoded[index] for index in range(len(questions))]


def batches_of_one_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Groups the indices of equal lengths, so that no batch needs padding."""
    groups = defaultdict(list)
    for index, length in enumerate(lengths):
        groups[length].append(index)
    for group in groups.values():
        for start in range(0, len(group), BATCH_SIZE):
            yield group[start : start + BATCH_SIZE]
