"""Planning a prompt for a model whose tokenizer is not at hand."""

import re

PIECE = re.compile(r"[A-Za-z]{1,4}| (?=\d)|[^ ]")
"""What counts as one token: up to four Latin letters, a space before a digit, or any other character but a space."""


def estimate_tokens(text: str) -> int:
    """An estimate of a text's tokens that errs high."""
    # A tokenizer may split a character of several bytes, so each byte after its first counts as half a token.
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(PIECE.findall(text)) + extra_bytes // 2
