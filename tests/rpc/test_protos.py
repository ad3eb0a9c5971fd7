"""The .proto files say what the ports say, field for field, and every value survives the trip."""

import dataclasses
import inspect
import itertools
import re
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np
import pytest
from google.protobuf.descriptor import FieldDescriptor

from videoevolve.core.media import Vectors
from videoevolve.rpc.convert import default_of, without_none
from videoevolve.rpc.methods import DEFAULT_PORTS, item_type, method_name, methods, port, service

PROTOS = Path(__file__).parents[2] / "protos"
WORDS = {word for path in PROTOS.rglob("*.proto") for word in re.findall(r"\w+", path.read_text())}
SCALARS = {
    str: FieldDescriptor.TYPE_STRING,
    bytes: FieldDescriptor.TYPE_BYTES,
    int: FieldDescriptor.TYPE_INT64,
    float: FieldDescriptor.TYPE_DOUBLE,
    bool: FieldDescriptor.TYPE_BOOL,
}
each_service = pytest.mark.parametrize("name", DEFAULT_PORTS)


def message_drift(descriptor, hints, defaults):
    fields = descriptor.fields_by_name
    for name in sorted(set(hints) ^ set(fields.keys())):
        yield f"{descriptor.name}.{name} is only in {'Python' if name in hints else 'the proto'}"
    for name in sorted(set(hints) & set(fields.keys())):
        yield from field_drift(fields[name], hints[name], defaults.get(name))


def field_drift(field, hint, default=None):
    hint, nullable = without_none(hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if field.is_repeated != (origin in (tuple, dict)):
        yield f"{field.full_name} should be repeated exactly where it is a tuple or a dict"
    elif origin is dict:
        yield from message_drift(field.message_type, {"key": arguments[0], "value": arguments[1]}, {})
    else:
        has_default = default and default is not dataclasses.MISSING and origin is not tuple
        if (nullable or has_default) and not field.has_presence:
            yield f"{field.full_name} should be optional: unset is None or a default, not zero"
        yield from type_drift(field, arguments[0] if origin is tuple else hint)


def type_drift(field, hint):
    if get_origin(hint) is Literal:
        yield from (f"{field.full_name}: no comment lists {it}" for it in get_args(hint) if str(it) not in WORDS)
        hint = type(get_args(hint)[0])
    message = field.message_type
    if dataclasses.is_dataclass(hint) and message:
        defaults = {it.name: default_of(it) for it in dataclasses.fields(hint)}
        yield from message_drift(message, get_type_hints(hint), defaults)
    elif not (message and message.name == "Vectors" if hint == Vectors else field.type == SCALARS.get(hint)):
        yield f"{field.full_name} should hold {hint} (an int is an int64, a float a double)"


def call_drift(function, call):
    hints = get_type_hints(function)
    result = hints.pop("return")
    streams = [hint for hint in hints.values() if get_origin(hint) is AsyncIterator]
    if (call.client_streaming, call.server_streaming) != (bool(streams), get_origin(result) is AsyncIterator):
        yield f"{call.name} should stream exactly where the port has an AsyncIterator"
    elif streams and len(hints) == 1:
        hints = {call.input_type.fields[0].name: item_type(streams[0]), "end": bool}
    yield from message_drift(call.input_type, hints, {})
    field = next(iter(call.output_type.fields_by_name), "result")
    yield from message_drift(call.output_type, {} if result is type(None) else {field: item_type(result)}, {})


@each_service
def test_a_proto_matches_its_port(name):
    functions = {key: it for key, it in inspect.getmembers(port(name), inspect.isfunction) if not key.startswith("_")}
    calls = {method_name(call.name): call for call in service(name).methods}
    assert set(calls) == set(functions)
    assert sorted({line for key, call in calls.items() for line in call_drift(functions[key], call)}) == []


def test_drift_is_noticed():
    @dataclasses.dataclass
    class Holding:
        video_id: int
        own_bytes: int | None
        keyframes: tuple[int, ...]
        added: str

    async def holding(video_id: str, deep: bool) -> Holding: ...

    found = "\n".join(call_drift(holding, service("frames").methods_by_name["Holding"]))
    for field in ("deep", "video_id", "own_bytes", "keyframes", "added", "problem"):
        assert f".{field} " in found


def example(hint, numbers, sparse):
    """No two fields are alike, so swapped ones show. A sparse one has None wherever None is allowed."""
    hint, nullable = without_none(hint)
    origin, arguments, number = get_origin(hint), get_args(hint), next(numbers)
    if nullable and sparse:
        return None
    if hint == Vectors:
        return np.arange(6, dtype=np.float32).reshape(2, 3) / 7
    if origin is Literal:
        return arguments[number % len(arguments)]
    if origin is tuple:
        return tuple(example(arguments[0], numbers, sparse) for _ in range(2))
    if origin is dict:
        return {example(arguments[0], numbers, sparse): example(arguments[1], numbers, sparse)}
    if dataclasses.is_dataclass(hint):
        return hint(**{key: example(kind, numbers, sparse) for key, kind in get_type_hints(hint).items()})
    scalars = {str: f"жü\0{number}", bytes: b"\xff\0%d" % number, int: 2**40 + number, float: number / 7}
    return (scalars | {bool: not sparse, type(None): None})[hint]


@each_service
@pytest.mark.parametrize("sparse", [False, True])
async def test_arguments_and_results_arrive_as_they_were_sent(name, sparse):
    numbers = itertools.count()
    for method in methods(name):
        hints = get_type_hints(getattr(port(name), method.name))
        values = {key: example(item_type(hint), numbers, sparse) for key, hint in hints.items()}
        result = values.pop("return")
        assert repr(await method.unpack_result(method.pack_result(result))) == repr(result)
        if not method.streams_in:
            assert repr(await method.unpack_arguments(method.pack_arguments(values))) == repr(list(values.values()))


def test_the_stubs_are_fresh():
    check = subprocess.run([sys.executable, PROTOS / "generate.py", "--check"], capture_output=True, text=True)
    assert check.returncode == 0, check.stderr
