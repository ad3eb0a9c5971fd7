"""Planning a prompt for a model whose tokenizer is not at hand."""

import re

PIECE = re.compile(r"[A-Za-z]{1,4}| (?=\d)|[^ ]")


def estimate_tokens(text: str) -> int:
    """An estimate of a text's tokens that errs high.

    It counts one for every four Latin letters, and at least one for each digit, sign or other letter.
    """
    return len(PIECE.findall(text)) + (len(text.encode(errors="replace")) - len(text)) // 2
