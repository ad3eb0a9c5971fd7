"""Pairs each method of a port with the call of the same name in its .proto file."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any, get_args, get_origin, get_type_hints

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from videoevolve.core.errors import InputError
from videoevolve.rpc.convert import FieldReader, field_reader, to_bytes

DEFAULT_PORTS = {
    "frames": 7101,
    "writer": 7102,
    "embedding": 7103,
    "store": 7104,
    "tools": 7105,
    "policy": 7106,
    "rollouts": 7107,
}
"""The TCP port of each service. The service `name` is `core.ports.name.Name`, and `NameService` in name.proto."""

MAX_MESSAGE_BYTES = 2**30
THREAD_FROM_BYTES = 2**20
"""A message of this size or more is parsed on a thread, so that it does not stall the event loop."""


class Method:
    """One method of a port and its gRPC call, with the packing of its arguments and its result.

    The request's fields are the method's parameters, and the response's only field is its result. A method that takes a
    stream takes nothing else: each of its requests holds one item, and the last one holds `end`.
    """

    def __init__(self, function: Any, descriptor: MethodDescriptor) -> None:
        self.name: str = function.__name__
        self.descriptor = descriptor
        self.path = f"/{descriptor.containing_service.full_name}/{descriptor.name}"
        self.idempotent = descriptor.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN
        self.streams_in: bool = descriptor.client_streaming
        self.streams_out: bool = descriptor.server_streaming
        self.arity = "_".join("stream" if streams else "unary" for streams in (self.streams_in, self.streams_out))
        parameters = list(inspect.signature(function).parameters.values())[1:]
        self.signature = inspect.Signature(parameters)
        hints, request, response = get_type_hints(function), descriptor.input_type, descriptor.output_type
        self._request, self._response = GetMessageClass(request), GetMessageClass(response)
        self._parameters: dict[str, FieldReader] = {}
        if self.streams_in:
            self._item = request.fields[0].name
            self._read_item = field_reader(request, self._item, item_type(hints[parameters[0].name]))
        else:
            self._parameters = {it.name: field_reader(request, it.name, hints[it.name]) for it in parameters}
        self._result = response.fields[0].name if response.fields else ""
        self._read_result = field_reader(response, self._result, item_type(hints["return"])) if self._result else None

    def pack_arguments(self, arguments: Mapping[str, Any]) -> bytes:
        return to_bytes(self._request, arguments)

    async def unpack_arguments(self, data: bytes) -> list[Any]:
        readers = self._parameters.values()
        arguments: list[Any] = await _unpack(self._request, data, lambda message: [read(message) for read in readers])
        return arguments

    async def pack_stream(self, items: AsyncIterator[Any]) -> AsyncIterator[bytes]:
        async for item in items:
            yield to_bytes(self._request, {self._item: item})
        yield to_bytes(self._request, {"end": True})

    async def unpack_stream(self, requests: AsyncIterator[bytes]) -> AsyncIterator[Any]:
        """gRPC can end a server's read of a broken stream as it ends a whole one, so the sender marks the end."""
        async for data in requests:
            message = await _unpack(self._request, data, lambda message: message)
            if message.end:
                return
            yield self._read_item(message)
        raise InputError("the stream was cut off before its end")

    def pack_result(self, result: Any) -> bytes:
        return to_bytes(self._response, {self._result: result}) if self._result else b""

    async def unpack_result(self, data: bytes) -> Any:
        return await _unpack(self._response, data, self._read_result) if self._read_result else None


def item_type(hint: Any) -> Any:
    return get_args(hint)[0] if get_origin(hint) is AsyncIterator else hint


def port(name: str) -> type:
    """The Protocol class of the service with this name."""
    kind: type = getattr(import_module(f"videoevolve.core.ports.{name}"), name.title())
    return kind


def service(name: str) -> ServiceDescriptor:
    """The protobuf descriptor of the service with this name."""
    stubs = import_module(f"videoevolve.rpc.v1.{name}_pb2")
    descriptor: ServiceDescriptor = stubs.DESCRIPTOR.services_by_name[f"{name.title()}Service"]
    return descriptor


def method_name(call: str) -> str:
    """The Python name of a gRPC call: `FramesAt` is `frames_at`."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", call).lower()


@cache
def methods(name: str) -> tuple[Method, ...]:
    return tuple(Method(getattr(port(name), method_name(call.name)), call) for call in service(name).methods)


async def _unpack(kind: type[Message], data: bytes, read: FieldReader) -> Any:
    def unpack() -> Any:
        try:
            return read(kind.FromString(data))
        except (DecodeError, ValueError) as error:
            raise InputError(f"not a valid {kind.DESCRIPTOR.name}: {error}") from None

    return await asyncio.to_thread(unpack) if len(data) >= THREAD_FROM_BYTES else unpack()
