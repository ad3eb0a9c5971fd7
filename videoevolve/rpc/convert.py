"""Converts core values to protobuf messages and back. Fields are matched by name, and read by type hint."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from videoevolve.core.errors import InputError
from videoevolve.core.media import Vectors

FieldReader = Callable[[Any], Any]
"""A function from a protobuf message, or one of its values, to the core value."""
SCALARS = (str, bytes, int, float, bool)


def to_bytes(kind: type[Message], fields: Mapping[str, Any]) -> bytes:
    """A serialized message with these fields. A field that is None stays unset.

    msgspec turns the values into nested dicts, which a message's constructor takes, so both steps run in C.
    """
    try:
        return kind(**msgspec.to_builtins(fields, builtin_types=(bytes,), enc_hook=_from_numpy)).SerializeToString()
    except ValueError as error:  # a number past 64 bits, or text that is not Unicode
        raise InputError(f"cannot send this {kind.DESCRIPTOR.name}: {error}") from None


def field_reader(descriptor: Descriptor, name: str, hint: Any, default: Any = dataclasses.MISSING) -> FieldReader:
    """The reader of one field. An unset field reads as None if the hint allows that, and else as `default`."""
    if (field := descriptor.fields_by_name.get(name)) is None:
        raise TypeError(
            f"{descriptor.name} lacks the field {name}: add it to {descriptor.file.name} and run `make protos`"
        )
    hint, nullable = without_none(hint)
    get, convert = attrgetter(name), _converter(hint, field.message_type, f"{descriptor.name}.{name}")
    read: FieldReader = get if convert is None else lambda message: convert(get(message))
    unset = None if nullable else default
    if unset is dataclasses.MISSING or not field.has_presence:
        return read
    return lambda message: read(message) if message.HasField(name) else unset


def without_none(hint: Any) -> tuple[Any, bool]:
    """`X | None` as `X`, and whether None was allowed."""
    if get_origin(hint) not in (Union, UnionType):
        return hint, False
    (kind,) = (kind for kind in get_args(hint) if kind is not NoneType)
    return kind, True


def default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _converter(hint: Any, descriptor: Any, place: str) -> FieldReader | None:
    """The function that turns protobuf's value into one of the type `hint`. None if it already is one."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in SCALARS:
        return None
    if hint == Vectors:
        return _vectors
    if origin is Literal:
        return _one_of(arguments, place)
    if origin is dict:
        return dict
    if origin is tuple:
        item = _converter(arguments[0], descriptor, place)
        # A slice copies in C, several times faster than iterating over the container.
        return (lambda items: tuple(items[:])) if item is None else lambda items: tuple(map(item, items[:]))
    return _record(hint, descriptor)


@cache
def _record(kind: Any, descriptor: Descriptor) -> FieldReader:
    """The reader that builds the dataclass `kind` from a message."""
    hints = get_type_hints(kind)
    readers = [field_reader(descriptor, it.name, hints[it.name], default_of(it)) for it in dataclasses.fields(kind)]
    return lambda message: kind(*[read(message) for read in readers])


def _one_of(values: tuple[Any, ...], place: str) -> FieldReader:
    """A reader that refuses anything but the values of a Literal."""

    def check(value: Any) -> Any:
        if value not in values:
            raise InputError(f"{place} is {value!r:.80}; it must be one of {', '.join(map(str, values))}")
        return value

    return check


def _from_numpy(value: Any) -> Any:
    """A NumPy scalar as a Python one, or a matrix as the fields of a `Vectors` message."""
    if isinstance(value, np.generic):
        return value.item()
    rows, columns = value.shape
    return {"rows": rows, "columns": columns, "values": value.astype("<f4", copy=False).tobytes()}


def _vectors(message: Any) -> Vectors:
    rows, columns, values = message.rows, message.columns, bytearray(message.values)
    if min(rows, columns) < 0 or len(values) != 4 * rows * columns:
        raise InputError(f"{len(values)} bytes are not {rows} vectors of {columns} float32 values")
    return np.frombuffer(values, dtype="<f4").reshape(rows, columns)
