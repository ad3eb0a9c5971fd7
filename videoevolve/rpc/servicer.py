"""The servicer for every port. It hands each call to the method of the same name, and logs and counts it."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, nullcontext, suppress
from typing import Any

import grpc

from videoevolve.core.errors import VideoEvolveError
from videoevolve.core.metering import TokenMeter, metered
from videoevolve.core.tracing import request_id
from videoevolve.rpc.deadlines import deadline
from videoevolve.rpc.methods import Method, methods, service
from videoevolve.rpc.metrics import CALLS, IN_FLIGHT, SECONDS
from videoevolve.rpc.pictures import PictureKeeper
from videoevolve.rpc.status import REQUEST_ID_KEY, TOKENS_KEY, to_status

log = logging.getLogger(__name__)

DRAIN_SECONDS = 5.0
"""How long a failed call waits for its caller to stop sending."""


def servicer(name: str, implementation: object) -> grpc.GenericRpcHandler:
    handlers = {it.descriptor.name: Handler(name, it, implementation).for_grpc() for it in methods(name)}
    return grpc.method_handlers_generic_handler(service(name).full_name, handlers)


class Handler:
    """Serves one method of one service."""

    def __init__(self, name: str, method: Method, implementation: object) -> None:
        self._labels = (name, method.name)
        self._method = method
        self._function: Callable[..., Any] = lambda *arguments: getattr(implementation, method.name)(*arguments)
        if self._labels == ("policy", "sample"):
            self._function = PictureKeeper(self._function)
        self._in_flight, self._seconds = IN_FLIGHT.labels(name), SECONDS.labels(*self._labels)

    def for_grpc(self) -> Any:
        return getattr(grpc, f"{self._method.arity}_rpc_method_handler")(self._handle)

    async def _handle(self, request: Any, context: Any) -> bytes | None:
        method = self._method
        async with self._observed(context), _draining(context) if method.streams_in else nullcontext():
            arguments = [method.unpack_stream(request)] if method.streams_in else await method.unpack_arguments(request)
            result = self._function(*arguments)
            if not method.streams_out:
                return method.pack_result(await result)
            async with aclosing(result):
                async for item in result:
                    if not await _written(context, method.pack_result(item)):
                        raise asyncio.CancelledError
        return None

    @asynccontextmanager
    async def _observed(self, context: Any) -> AsyncIterator[None]:
        """Wraps a call: applies its deadline, turns its errors into statuses, and records metrics and a log line."""
        given = dict(context.invocation_metadata()).get(REQUEST_ID_KEY, "-")
        request_id.set(re.sub(r"[^\w.:-]", "_", given[:128]))
        started, outcome = time.perf_counter(), "cancelled"
        self._in_flight.inc()
        try:
            with deadline(context.time_remaining()), metered() as meter:
                yield
            outcome = "ok"
            if tokens := _token_metadata(meter):
                context.set_trailing_metadata(tokens)
        except VideoEvolveError as error:
            outcome = error.code
            code, details, metadata = to_status(error)
            await context.abort(code, details, (*metadata, *_token_metadata(meter)))
        except Exception as error:
            outcome = VideoEvolveError.code
            log.exception("%s.%s failed", *self._labels)
            message = f"the {self._labels[0]} service failed with {type(error).__name__}; its log has the details"
            await context.abort(*to_status(VideoEvolveError(message)))
        finally:
            seconds = time.perf_counter() - started
            self._in_flight.dec()
            self._seconds.observe(seconds)
            CALLS.labels(*self._labels, outcome).inc()
            # Polls for jobs belong to no request, and would drown the log.
            level = logging.DEBUG if given == "-" and outcome == "ok" else logging.INFO
            log.log(level, "%s.%s %s %.1f ms", *self._labels, outcome, seconds * 1000)


def _token_metadata(meter: TokenMeter) -> tuple[tuple[str, str], ...]:
    """Trailing metadata with the tokens that model servers used during the call, if they used any."""
    return ((TOKENS_KEY, f"{meter.input_tokens},{meter.output_tokens}"),) if meter != TokenMeter() else ()


@asynccontextmanager
async def _draining(context: Any) -> AsyncIterator[None]:
    """When a call that takes a stream fails, tells the caller to stop sending, and reads what is left.

    The signal is the response's headers. It is needed because gRPC for Python replaces a status that arrives during a
    write with an internal error, which would hide the cause.
    """
    try:
        yield
    except Exception:
        with suppress(TimeoutError, grpc.aio.InternalError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await context.send_initial_metadata(())
                while await context.read() is not grpc.aio.EOF:
                    pass
        raise


async def _written(context: Any, data: bytes) -> bool:
    """Writes one response of a stream. Returns False if the caller has left."""
    try:
        await context.write(data)
    except grpc.aio.InternalError:
        return False
    return True
