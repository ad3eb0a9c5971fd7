"""Core values as JSON, and ids derived from their content."""

import dataclasses
import hashlib
from functools import cache
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
SCALARS = (str, float, int, bytes)

FORMAT_VERSION = 2
"""The format number of everything stored or exported. A higher one is refused; docs/format.md has the rules."""


def dumps(value: object) -> bytes:
    return msgspec.json.encode(value)


def loads(data: bytes | str, kind: type[T]) -> T:
    """Raises `msgspec.DecodeError` where the data is not a `kind`."""
    return msgspec.json.decode(data, type=kind)


def loads_if_whole(data: bytes | None, kind: type[T]) -> T | None:
    """A stored value, or None where it is missing or damaged."""
    try:
        return None if data is None else loads(data, kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def content_id(*parts: object) -> str:
    """32 hex digits that change whenever any part does.

    A dataclass counts by the fields that differ from their defaults, so an id survives a new field with a default.
    """
    return hashlib.sha256(msgspec.msgpack.encode(_canonical(parts), order="deterministic")).hexdigest()[:32]


def _canonical(value: Any) -> Any:
    """The value with each dataclass in it turned into a dict of the fields that differ from their defaults."""
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, (tuple, list)):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if not dataclasses.is_dataclass(value):
        return value
    canonical = {}
    for name, default in _defaults(value.__class__):
        item = getattr(value, name)
        if item != default:
            canonical[name] = _canonical(item)
    return canonical


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    """Each field's name and default. A required field has `MISSING`, which equals no value."""
    return [
        (field.name, field.default if field.default_factory is dataclasses.MISSING else field.default_factory())
        for field in dataclasses.fields(kind)
    ]
