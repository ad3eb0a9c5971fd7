"""Plain text: decoding a user's file, and finding one text in others."""

import re
from collections.abc import Sequence

INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)
"""Terminal colour codes, control characters and direction marks, none of which a reader sees."""


def decode_text(data: bytes) -> str:
    import chardet  # slow to import, and most commands read no text file

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8", "replace")


def mentions(known: Sequence[str], text: str) -> bool:
    """Whether each line of `text` is, in whole words, in one of the `known` texts."""
    haystack = "\n".join(" ".join(each.casefold().split()) for each in known)
    needles = (re.escape(" ".join(line.casefold().split())) for line in text.splitlines())
    return all(re.search(rf"(?<!\w){needle}(?!\w)", haystack) for needle in needles)


def shortened(text: str, limit: int) -> str:
    """The text on one line, cut at a word's end if it is longer than `limit` characters."""
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1].rsplit(" ", 1)[0].rstrip(",;:") + "…"
