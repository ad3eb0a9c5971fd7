"""Prometheus metrics of a gRPC service, and the HTTP port that shows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, make_wsgi_app, start_http_server

from videoevolve.core.errors import InputError
from videoevolve.rpc.access import admits
from videoevolve.settings import TLS

CALLS = Counter("videoevolve_rpc_calls", "Finished calls, by outcome.", ["service", "method", "outcome"])
IN_FLIGHT = Gauge("videoevolve_rpc_in_flight", "Calls under way.", ["service"])
SECONDS = Histogram(
    "videoevolve_rpc_seconds",
    "How long calls take.",
    ["service", "method"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
)


@contextmanager
def exposed(host: str, port: int, token: str, tls: TLS) -> Iterator[None]:
    """Serve the process's metrics to callers that have the token."""
    metrics = make_wsgi_app()

    def guarded(environment: dict[str, Any], start_response: Any) -> Any:
        if admits(token, environment.get("HTTP_AUTHORIZATION", "")):
            return metrics(environment, start_response)
        start_response("401 Unauthorized", [("WWW-Authenticate", "Bearer")])
        return []

    certificate, key = (str(path) if path else None for path in (tls.certificate, tls.key))
    try:
        # It starts on an empty registry, so that nothing shows before the guard is in place.
        server, _ = start_http_server(port, host, CollectorRegistry(), certfile=certificate, keyfile=key)
    except OSError as error:
        raise InputError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    server.set_app(guarded)
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
