"""What a speech recogniser is given and what it returns, whether it runs here or on a server."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from videoevolve.services.writer.samples import Samples

CLIP_SECONDS = 30.0
"""The longest clip that a recogniser takes: one window of Whisper."""

# Whisper's own tests of a decoding.
DOUBTFUL_SPEECH = 0.6
MIN_LOGPROB = -1.0
MAX_COMPRESSION = 2.4

STRAY_WORDS = 2
"""The most words that Whisper makes up for a bump or a breath, such as "you" or "Thank you"."""


@dataclass(frozen=True, slots=True)
class RecognizedWord:
    """`text` keeps its punctuation, and the space before it in languages that write one."""

    start: float
    end: float
    text: str
    probability: float = 1.0


@dataclass(frozen=True, slots=True)
class Recognized:
    """What was heard in one clip. Times are seconds from the clip's start."""

    words: tuple[RecognizedWord, ...] = ()
    language: str = ""
    logprob: float = 0.0
    """The mean log-probability of a token."""
    no_speech: float = 0.0
    """The probability that the clip holds no speech."""

    @property
    def is_noise(self) -> bool:
        """Whether the recogniser takes the clip for something other than speech, and only guessed at words."""
        return self.logprob < MIN_LOGPROB and (self.no_speech > DOUBTFUL_SPEECH or len(self.words) <= STRAY_WORDS)


def text_of(words: Sequence[RecognizedWord]) -> str:
    return " ".join("".join(word.text for word in words).split())


def is_loop(text: str) -> bool:
    """Whether the text repeats itself as a decoder does when it is stuck."""
    data = text.encode()
    return len(data) > MAX_COMPRESSION * len(zlib.compress(data))


@dataclass(frozen=True, slots=True)
class Hints:
    language: str = ""
    """The two-letter code of the language that the user named."""
    terms: tuple[str, ...] = ()
    """Names and jargon, spelled as they should be written."""
    language_nearby: str = ""
    """The language of the speech around the clips. They may well be in another."""

    @property
    def prompt(self) -> str:
        """The terms as the text that Whisper takes to have been said just before."""
        return f"{', '.join(self.terms)}." if self.terms else ""


class Recognizer(Protocol):
    async def recognize(self, clips: Sequence[Samples], hints: Hints) -> list[Recognized]:
        """One result for each clip of one recording."""

    async def close(self) -> None: ...
