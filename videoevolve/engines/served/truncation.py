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
FEWEST_IMAGE_TOKENS = 16
PADDING = 64
SHORT = (Message.of("user", "Say OK."),)

Count = Callable[[tuple[Message, ...]], Awaitable[int]]


def fewest_tokens(messages: tuple[Message, ...]) -> int:
    """No tokenizer joins two words, four digits, or more than a few characters of an unspaced script."""
    parts = [part for message in messages for part in message.parts]
    return sum(FEWEST_IMAGE_TOKENS if part.jpeg else len(WORD.findall(part.text)) for part in parts)


class TruncationCheck:
    """A count of prompt tokens is suspect if it is too small for the words sent, or lies where contexts usually end.

    Either can be innocent: servers leave cached tokens or pictures out of the count, or always state the same one.
    So a suspect prompt is counted again with padding in front, which no cache holds. The count must then grow, if a
    short prompt's does.
    """

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._counts: bool | None = None
        self._highest_count = 0
        self._longest_cleared = 0

    async def truncated(self, messages: tuple[Message, ...], counted: int, count: Count) -> bool:
        fewest = fewest_tokens(messages)
        if self._suspect(fewest, counted):
            async with self._one_at_a_time:
                if self._counts is None:
                    short = await count(SHORT)
                    self._counts = short != counted and await count(_padded(SHORT)) > short
                if self._suspect(fewest, counted):
                    try:
                        again = await count(_padded(messages))
                    except ContextOverflow:  # a server that says so truncates nothing
                        return False
                    # Where whole turns are dropped the count still grows, but stays below that of the words.
                    if again <= counted or again < sum(len(p.text.split()) for m in messages for p in m.parts):
                        return True
                    counted, self._longest_cleared = again, max(self._longest_cleared, fewest + PADDING // 2)
        self._highest_count = max(self._highest_count, counted)
        return False

    def _suspect(self, fewest: int, counted: int) -> bool:
        if counted <= 0 or self._counts is False:
            return False
        round_size = counted > 1000 and abs(counted - 2 ** round(math.log2(counted))) <= 8
        return fewest > max(counted, self._longest_cleared) or (round_size and counted + PADDING > self._highest_count)


def _padded(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    return (replace(messages[0], parts=(Part("padding " * PADDING), *messages[0].parts)), *messages[1:])
