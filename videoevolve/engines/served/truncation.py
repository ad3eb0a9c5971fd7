"""Noticing a server that drops part of a long prompt and answers as if it had read it all.

This is a guess from token counts, and is made only for servers that are not known to refuse such a prompt.
"""

import asyncio
import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Message, Part

WORD = re.compile(r"[^\W\d_\u0e00-\u0e7f\u3040-\u9fff]+|\d{1,3}|[\u0e00-\u0e7f\u3040-\u9fff]{1,6}")
"""A piece of text that takes at least one token: a word, three digits, or six characters of an unspaced script."""
FEWEST_IMAGE_TOKENS = 16
PADDING = 64
"""How many words are put in front of a prompt to see whether the server's count grows."""
SHORT = (Message.of("user", "Say OK."),)

Count = Callable[[tuple[Message, ...]], Awaitable[int]]
"""Sends messages, and returns how many prompt tokens the server says that it read."""


def fewest_tokens(messages: tuple[Message, ...]) -> int:
    """A lower bound on the prompt's tokens, which holds for any tokenizer."""
    parts = [part for message in messages for part in message.parts]
    return sum(FEWEST_IMAGE_TOKENS if part.jpeg else len(WORD.findall(part.text)) for part in parts)


class TruncationCheck:
    """Decides from the server's count of prompt tokens whether it truncated a prompt.

    A count is suspect if it is too small for the words sent, or is near a power of two, where contexts usually end.
    Either can be innocent: some servers leave cached tokens or pictures out of the count, or always state the same one.
    So a suspect prompt is sent again with padding in front, which defeats any cache. If the count does not grow,
    although a short prompt's does, the prompt was truncated.
    """

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._counts: bool | None = None
        """Whether the server's counts follow the prompt's length at all. None until that has been tried."""
        self._highest_count = 0
        self._longest_cleared = 0
        """The size, by `fewest_tokens`, of the longest prompt that was found to be read whole."""

    async def truncated(self, messages: tuple[Message, ...], counted: int, count: Count) -> bool:
        """Whether the server truncated these messages, for which it reported `counted` tokens."""
        fewest = fewest_tokens(messages)
        if self._suspect(fewest, counted):
            async with self._one_at_a_time:
                if self._counts is None:
                    short = await count(SHORT)
                    self._counts = short != counted and await count(_padded(SHORT)) > short
                if self._suspect(fewest, counted):  # a check that ran meanwhile may have cleared it
                    try:
                        padded = await count(_padded(messages))
                    except ContextOverflow:  # a server that refuses a long prompt truncates nothing
                        return False
                    # If whole turns are dropped the count still grows, but it stays below the number of words.
                    words = sum(len(part.text.split()) for message in messages for part in message.parts)
                    if padded <= counted or padded < words:
                        return True
                    counted = padded
                    self._longest_cleared = max(self._longest_cleared, fewest + PADDING // 2)
        self._highest_count = max(self._highest_count, counted)
        return False

    def _suspect(self, fewest: int, counted: int) -> bool:
        if counted <= 0 or self._counts is False:
            return False
        round_size = counted > 1000 and abs(counted - 2 ** round(math.log2(counted))) <= 8
        return fewest > max(counted, self._longest_cleared) or (round_size and counted + PADDING > self._highest_count)


def _padded(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return (replace(messages[0], parts=(Part("padding " * PADDING), *messages[0].parts)), *messages[1:])
