"""What the user says about one video's speech when adding it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from videoevolve.core.errors import InputError

MAX_TERMS_CHARS = 600
"""About what fits the part of Whisper's context that is kept for a prompt."""
SEPARATOR = re.compile(r"[,，、\r\n]")


@dataclass(frozen=True, slots=True)
class SpeechOptions:
    terms: tuple[str, ...] = ()
    """Names and jargon, spelled as they should be written. They stay until others are given."""
    ignore_subtitles: bool = False
    """Recognise the speech whatever subtitles there are. This stays until subtitles are given."""


NO_SPEECH_OPTIONS = SpeechOptions()


def speech_options(terms: str | Iterable[str], ignore_subtitles: bool, *, subtitles_given: bool) -> SpeechOptions:
    """The options, checked. Any string of `terms` may hold several, separated by commas or line breaks."""
    if ignore_subtitles and subtitles_given:
        raise InputError("subtitles cannot be given and ignored at once")
    parts = SEPARATOR.split(terms if isinstance(terms, str) else ",".join(terms))
    listed = tuple(dict.fromkeys(" ".join(part.split()) for part in parts if part.strip()))
    if not all(term.isprintable() for term in listed):
        raise InputError("a term holds a character that cannot be printed")
    if len(", ".join(listed)) > MAX_TERMS_CHARS:
        raise InputError(f"the terms may have {MAX_TERMS_CHARS} characters in all: keep those that are misheard")
    return SpeechOptions(listed, ignore_subtitles)
