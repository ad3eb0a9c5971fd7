"""Texts to a sentence model's token ids."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from videoevolve.engines.pretrained import load_tokenizer

Speller = Callable[[Sequence[str]], list[list[int]]]

UNKNOWN = "\ufdd0"
"""Unicode keeps this code point for a program's own use."""


class Piece(msgspec.Struct, array_like=True, gc=False):
    text: str
    score: float


class Model(msgspec.Struct):
    type: Literal["Unigram"]
    unk_id: int
    vocab: list[Piece]
    byte_fallback: bool = False


class Spec(msgspec.Struct):
    """What matters to encoding in a Unigram's tokenizer.json."""

    model: Model
    added_tokens: list[dict[str, Any]]
    normalizer: dict[str, Any]
    pre_tokenizer: dict[str, Any]
    post_processor: Any


def speller(folder: Path, most_tokens: int) -> Speller:
    with suppress(OSError, msgspec.DecodeError):
        spec = msgspec.json.decode((folder / "tokenizer.json").read_bytes(), type=Spec)
        if not spec.model.byte_fallback and all(token["special"] for token in spec.added_tokens):
            return Unigram(spec, most_tokens)
    tokenizer = load_tokenizer(folder)
    tokenizer.enable_truncation(most_tokens)
    return lambda texts: [row.ids for row in tokenizer.encode_batch_fast(texts)]


class Unigram:
    """Gives the tokenizer only the pieces that occur in each batch, from which it makes the same choice.

    Its index of a multilingual model's 250,000 pieces would take most of a second to build and free, and 280 MB.
    """

    def __init__(self, spec: Spec, most_tokens: int) -> None:
        from tokenizers import Tokenizer

        self._pieces, self._unknown = spec.model.vocab, spec.model.unk_id
        self._ids = {piece.text: number for number, piece in enumerate(self._pieces)}
        self._special = {token["content"]: token["id"] for token in spec.added_tokens}
        self._longest = max(map(len, self._ids))
        # An unknown letter's score is reckoned from the lowest.
        self._floor = (UNKNOWN, min(piece.score for piece in self._pieces))
        bare = msgspec.structs.replace(spec, model=Model("Unigram", 0, [Piece(*self._floor)]), added_tokens=[])
        self._tokenizer = Tokenizer.from_buffer(msgspec.json.encode(bare))
        self._tokenizer.enable_truncation(most_tokens)

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        from tokenizers import models

        tokenizer, ids, special = self._tokenizer, self._ids, self._special
        normal = map(tokenizer.normalizer.normalize_str, texts)
        words = {word for text in normal for word, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text)}
        lengths = range(1, self._longest + 1)
        parts = (word[at : at + n] for word in words for at in range(len(word)) for n in lengths[: len(word) - at])
        found = {part for part in parts if part in ids} - special.keys()  # so a text that spells `</s>` stays text
        tokenizer.model = models.Unigram([self._floor, *((text, self._pieces[ids[text]].score) for text in found)], 0)
        rows = tokenizer.encode_batch(texts)
        return [[special.get(token, ids.get(token, self._unknown)) for token in row.tokens] for row in rows]
