"""Core values as JSON, and ids derived from their content."""

import hashlib
from typing import TypeVar

import msgspec

T = TypeVar("T")

FORMAT_VERSION = 1
"""Of everything stored or exported. Data that carries a higher one is refused."""


def dumps(value: object) -> bytes:
    return msgspec.json.encode(value)


def loads(data: bytes | str, kind: type[T]) -> T:
    """Raises `msgspec.DecodeError` where the data is not a `kind`."""
    return msgspec.json.decode(data, type=kind)


def content_id(*parts: object) -> str:
    """32 hex digits that change whenever any part does."""
    return hashlib.sha256(msgspec.msgpack.encode(parts, order="deterministic")).hexdigest()[:32]
