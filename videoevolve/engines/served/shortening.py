"""Noticing a server that drops part of a long prompt and answers as if it had read it all, as Ollama does."""

import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from videoevolve.core.errors import ContextOverflow
from videoevolve.core.generation import Message, Part

WORD = re.compile(r"[^\W\d_\u0e00-\u0e7f\u3040-\u9fff]+|\d{1,3}|[\u0e00-\u0e7f\u3040-\u9fff]{1,6}")
FEWEST_IMAGE_TOKENS = 16
PADDING = 64


def fewest_tokens(messages: tuple[Message, ...]) -> int:
    """No tokenizer joins two words, four digits, or more than a few characters of an unspaced script."""
    parts = [part for message in messages for part in message.parts]
    return sum(FEWEST_IMAGE_TOKENS if part.jpeg else len(WORD.findall(part.text)) for part in parts)


class ShorteningCheck:
    """A count of prompt tokens is suspect if it is too small for the words sent, or lies where contexts usually end.

    Either can be innocent, since some servers leave cached tokens out of the count. So a suspect prompt is counted
    again with padding in front, which no cache holds: the count must then grow.
    """

    def __init__(self, count: Callable[[tuple[Message, ...]], Awaitable[int]]) -> None:
        self._count = count
        self._longest = 0

    async def shortened(self, messages: tuple[Message, ...], counted: int) -> bool:
        if not counted:
            return False
        fewest = fewest_tokens(messages)
        round_size = counted > 1000 and abs(counted - 2 ** round(math.log2(counted))) <= 8
        if counted < fewest or (round_size and counted + PADDING > self._longest):
            padded = replace(messages[0], parts=(Part("padding " * PADDING), *messages[0].parts))
            try:
                again = await self._count((padded, *messages[1:]))
            except ContextOverflow:  # a server that says so shortens nothing
                return False
            if again < max(fewest, counted + 1):
                return True
        self._longest = max(self._longest, counted)
        return False
