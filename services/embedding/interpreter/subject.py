"""Choosing a question's subject from the tagger's scores."""

import unicodedata
from collections.abc import Sequence

QUOTES_AND_STOPS = " \t\n\"'“”„‘’«»「」?？!.。,，:;"


def best_subject(question: str, offsets: Sequence[tuple[int, int]], log_odds: Sequence[float]) -> str:
    """The run of whole words whose tokens' log odds have the highest sum, or nothing if no sum is positive."""
    best, subject = 0.0, ""
    total, run_start = 0.0, None
    for (start, end), score in zip(offsets, log_odds, strict=True):
        if start == end:
            continue
        if _is_word_boundary(question, start) and (run_start is None or total <= 0):
            total, run_start = 0.0, start
        total += score
        if total > best and _is_word_boundary(question, end):
            best, subject = total, question[run_start:end]
    return subject.strip(QUOTES_AND_STOPS)


def _is_word_boundary(text: str, position: int) -> bool:
    """Wide scripts, such as Chinese, have no spaces, so a word may end after any of their characters."""
    if position in (0, len(text)):
        return True
    pair = text[position - 1 : position + 1]
    return not pair.isalnum() or any(unicodedata.east_asian_width(character) == "W" for character in pair)
