"""Sending a conversation's pictures once: later turns name the earlier ones by their digests."""

import hashlib
from collections.abc import Sequence

from videoevolve.core.generation import Message


def picture_digest(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()


def answered_messages(messages: Sequence[Message]) -> int:
    """How many of the messages come before the model's last reply, and so were sent with an earlier request."""
    return max((index for index, message in enumerate(messages) if message.role == "assistant"), default=0)
