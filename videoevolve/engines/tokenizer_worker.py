"""The program behind `TokenizerProcess`: it loads one tokenizer.json and answers calls until its input closes.

Calls arrive pickled on standard input, as (method name, arguments). Each reply on standard output is (result, error).
It imports nothing of this package, so that it starts quickly.
"""

import os
import pickle
import sys
from typing import Any

from tokenizers import Tokenizer


class TokenizerCalls:
    def __init__(self, path: str, pad_token: str) -> None:
        self._tokenizer = Tokenizer.from_file(path)
        self._tokenizer.encode_special_tokens = True  # a user's text that spells `</s>` stays text
        self._pad_id = self._tokenizer.token_to_id(pad_token) or 0

    def encode(self, texts: list[Any], max_tokens: int, pad_to_max: bool, truncation_side: str) -> dict[str, Any]:
        self._tokenizer.enable_truncation(max_tokens, direction=truncation_side)
        self._tokenizer.enable_padding(pad_id=self._pad_id, length=max_tokens if pad_to_max else None)
        rows = self._tokenizer.encode_batch_fast(texts)
        inputs = {"input_ids": [row.ids for row in rows], "attention_mask": [row.attention_mask for row in rows]}
        if any(any(row.type_ids) for row in rows):  # models that do not tell a pair's halves apart take no such input
            inputs["token_type_ids"] = [row.type_ids for row in rows]
        return inputs

    def token_ids(self, texts: list[str]) -> list[list[int]]:
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        return [row.ids for row in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def token_id(self, token: str) -> int | None:
        found: int | None = self._tokenizer.token_to_id(token)
        return found

    def offsets(self, texts: list[str], max_tokens: int) -> list[list[tuple[int, int]]]:
        self._tokenizer.enable_truncation(max_tokens)
        self._tokenizer.no_padding()
        return [row.offsets for row in self._tokenizer.encode_batch(texts)]

    def decode(self, rows: list[list[int]]) -> list[str]:
        return list(self._tokenizer.decode_batch(rows))


def main(path: str, pad_token: str) -> None:
    calls, load_error = None, None
    try:
        calls = TokenizerCalls(path, pad_token)
    except Exception as error:  # the library raises nothing narrower
        load_error = f"it could not be read: {error}"
    reply: tuple[Any, str | None]
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)  # freeing a large vocabulary piece by piece would be slow
        try:
            reply = (getattr(calls, method)(*arguments), None)
        except Exception as error:
            reply = (None, load_error or str(error))
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
