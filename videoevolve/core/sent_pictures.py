"""Sending a conversation's pictures once: later turns name the earlier ones by their digests."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from videoevolve.core.generation import Message

T = TypeVar("T")


def picture_digest(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()


async def with_pictures_sent_once(
    messages: Sequence[Message], send: Callable[[int], Awaitable[T]], miss: type[Exception]
) -> T:
    """`send(count)` sends the request, in which the pictures of the first `count` messages are only named.

    The messages before the model's last reply went with an earlier request. If the receiver has dropped one of their
    pictures it raises `miss`, and everything is sent. A refusal for another reason then comes again, and is raised.
    """
    answered = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=0)
    if any(part.jpeg for message in messages[:answered] for part in message.parts):
        with suppress(miss):
            return await send(answered)
    return await send(0)
