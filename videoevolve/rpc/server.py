"""Serves one port over gRPC, with health, reflection and a token."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from videoevolve.core.errors import Unauthorized
from videoevolve.rpc import metrics
from videoevolve.rpc.access import admits, required_token
from videoevolve.rpc.methods import DEFAULT_PORTS, MAX_MESSAGE_BYTES, service
from videoevolve.rpc.servicer import servicer
from videoevolve.rpc.status import to_status
from videoevolve.rpc.transport import bind
from videoevolve.settings import Settings

log = logging.getLogger(__name__)

GRACE_SECONDS = 20.0
OPTIONS = (
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # or a second server on the port would silently take half the calls
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
    ("grpc.keepalive_time_ms", 30_000),
    # Clients look a name up again only when a connection ends. Calls under way finish on the old one.
    ("grpc.max_connection_age_ms", 300_000),
    # Past these, gRPC cancels calls that arrive faster than the event loop accepts them.
    ("grpc.server.max_pending_requests", 100_000),
    ("grpc.server.max_pending_requests_hard_limit", 100_000),
)


async def serve(name: str, implementation: object, settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT, then let the calls under way finish."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        try:
            loop.add_signal_handler(number, stop.set)
        except NotImplementedError:  # Windows's event loop has no signal handlers of its own
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with serving(name, implementation, settings, GRACE_SECONDS) as address:
        log.info("%s is listening on %s", name, address)
        await stop.wait()
        log.info("%s is stopping", name)


@asynccontextmanager
async def serving(name: str, implementation: object, settings: Settings, grace: float = 0.0) -> AsyncIterator[str]:
    """Serves while the block runs, and yields the address. At its end, running calls get `grace` seconds to finish."""
    token, listener = required_token(settings), settings.server
    server = grpc.aio.server(interceptors=[TokenCheck(name, token)] if token else None, options=OPTIONS)
    server.add_generic_rpc_handlers([servicer(name, implementation)])
    status = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    await status.set(service(name).full_name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection((service(name).full_name, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
    address = bind(server, listener.host, DEFAULT_PORTS[name] if listener.port is None else listener.port, settings.tls)
    await server.start()
    try:
        with ExitStack() as stack:
            if listener.metrics_port is not None:
                stack.enter_context(metrics.exposed(listener.host, listener.metrics_port, token, settings.tls))
            yield address
    finally:
        await status.enter_graceful_shutdown()
        await server.stop(grace)


class TokenCheck(grpc.aio.ServerInterceptor):
    """Refuses a call before reading its message. Health stays open, for probes that cannot send a token."""

    def __init__(self, name: str, token: str) -> None:
        self._name, self._token = name, token

    async def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        shown = dict(handler_call_details.invocation_metadata).get("authorization", "")
        if admits(self._token, shown) or handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/"):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(self._refuse)

    async def _refuse(self, requests: Any, context: Any) -> None:
        await context.abort(
            *to_status(Unauthorized(f"the {self._name} service needs its token: set VIDEOEVOLVE_API_KEY"))
        )
