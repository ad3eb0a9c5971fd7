"""The gRPC client: an object with a port's methods, each of which makes the call of the same name."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc

from videoevolve.core.metering import record_tokens
from videoevolve.core.tracing import request_id
from videoevolve.rpc.access import token_for_service
from videoevolve.rpc.deadlines import time_left
from videoevolve.rpc.methods import MAX_MESSAGE_BYTES, Method, methods, service
from videoevolve.rpc.pictures import PictureSender
from videoevolve.rpc.status import MAX_METADATA_BYTES, REQUEST_ID_KEY, TOKENS_KEY, from_status
from videoevolve.rpc.transport import open_channel
from videoevolve.settings import Settings

UNARY_TIMEOUT = 3600.0
"""The timeout of a call that has no deadline. A model call can queue this long; keepalive finds a dead peer."""

RETRIES = {
    "maxAttempts": 4,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
OPTIONS = (
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_metadata_size", MAX_METADATA_BYTES),
    ("grpc.absolute_max_metadata_size", MAX_METADATA_BYTES),
    ("grpc.per_rpc_retry_buffer_size", MAX_MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.min_reconnect_backoff_ms", 5000),  # despite its name, the time-out of one attempt to connect
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.use_local_subchannel_pool", 1),
)


def connect(name: str, address: str, settings: Settings) -> Any:
    """A client for the port `name`, served at `host:port`. Calls take turns among the host's addresses."""
    remote: Any = Remote(name, address, settings)
    if name == "policy":
        remote.sample = PictureSender(remote.sample)
    return remote


class Remote:
    """A port in another process. Its channel opens at the first call, since it belongs to that call's event loop."""

    def __init__(self, name: str, address: str, settings: Settings) -> None:
        self._name, self._address, self._settings = name, address, settings
        self._channel: grpc.aio.Channel | None = None
        self._stubs: dict[str, Any] = {}
        self._credentials: tuple[tuple[str, str], ...] = ()
        for method in methods(name):
            setattr(self, method.name, partial(self._stream if method.streams_out else self._unary, method))

    async def close(self) -> None:
        channel, self._channel = self._channel, None
        if channel:
            await channel.close()

    async def _unary(self, method: Method, /, *args: Any, **kwargs: Any) -> Any:
        with self._translated():
            call = await self._start(method, args, kwargs)
            result = await call
            _record_tokens(await call.trailing_metadata())
            return await method.unpack_result(result)

    async def _stream(self, method: Method, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        with self._translated():
            call = await self._start(method, args, kwargs)
            try:
                async for data in call:
                    yield await method.unpack_result(data)
            finally:
                call.cancel()

    async def _start(self, method: Method, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Starts a call, with the token, the deadline and the request's id, and sends its arguments."""
        bound = method.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        if self._channel is None:
            self._open()
        if not self._credentials and (token := token_for_service(self._settings, self._address)):
            self._credentials = (("authorization", f"Bearer {token}"),)
        timeout = time_left()
        if timeout is None and not (method.streams_in or method.streams_out):
            timeout = UNARY_TIMEOUT
        metadata = (*self._credentials, (REQUEST_ID_KEY, request_id.get().encode("unicode_escape").decode()))
        start = partial(self._stubs[method.name], timeout=timeout, metadata=metadata)
        if not method.streams_in:
            return start(method.pack_arguments(bound.arguments))
        call = start()
        await _send(call, method.pack_stream(bound.args[0]))
        return call

    def _open(self) -> None:
        full_name = service(self._name).full_name
        retried = [{"service": full_name, "method": it.descriptor.name} for it in methods(self._name) if it.idempotent]
        config = {
            "loadBalancingConfig": [{"round_robin": {}}],
            "methodConfig": [{"name": retried, "retryPolicy": RETRIES}],
        }
        options = (*OPTIONS, ("grpc.service_config", json.dumps(config)))
        self._channel = open_channel(self._address, self._settings.tls, options)
        self._stubs = {it.name: getattr(self._channel, it.arity)(it.path) for it in methods(self._name)}

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Turns a gRPC error into the error of ours that the service raised."""
        try:
            yield
        except grpc.aio.AioRpcError as error:
            _record_tokens(error.trailing_metadata())
            raise from_status(error, self._name) from None


def _record_tokens(trailing_metadata: Any) -> None:
    if counts := (trailing_metadata or {}).get(TOKENS_KEY):
        record_tokens(*map(int, counts.split(",")))


async def _send(call: Any, requests: AsyncIterator[bytes]) -> None:
    """Writes a stream of requests. The server's headers, if they come early, mean that it wants no more.

    gRPC could be given the iterator, but it would turn any error that the iterator raises into a cancellation.
    """
    refused = asyncio.create_task(call.initial_metadata())
    try:
        async for request in requests:
            if refused.done():
                break
            try:
                await call.write(request)
            except (asyncio.InvalidStateError, grpc.aio.AioRpcError):
                return  # the call has ended, and awaiting it says why
        await call.done_writing()
    except BaseException:
        call.cancel()
        raise
    finally:
        refused.cancel()
