"""The REST application and the page, and the server that runs them."""

import asyncio
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from videoevolve import __version__
from videoevolve.core.errors import InputError, VideoEvolveError
from videoevolve.library.library import Library
from videoevolve.library.views import Diagnosis, Failure
from videoevolve.services.gateway.event_routes import event_routes
from videoevolve.services.gateway.failures import json_response, on_error
from videoevolve.services.gateway.guard import Guard
from videoevolve.services.gateway.media_routes import media_routes
from videoevolve.services.gateway.owner_routes import owner_routes
from videoevolve.services.gateway.page_routes import PageFiles, page_routes
from videoevolve.services.gateway.query_routes import query_routes
from videoevolve.services.gateway.source_routes import source_routes
from videoevolve.services.gateway.transcript_routes import transcript_routes
from videoevolve.services.gateway.video_routes import video_routes
from videoevolve.settings import TLS, ServerSettings

PORT = 8000
SHUTDOWN_SECONDS = 30


def create_app(library: Library, server: ServerSettings, token: str, owner_token: str = "") -> FastAPI:
    failure = {"model": Failure, "description": "An error"}
    # The interactive docs are off because they load their scripts from a CDN.
    app = FastAPI(
        title="VideoEvolve",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": failure, "5XX": failure},
    )
    app.state.library, app.state.stopping = library, asyncio.Event()
    app.add_middleware(Guard, settings=server, token=token, owner_token=owner_token)
    for kind in (VideoEvolveError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, on_error)
    routers = video_routes(library), query_routes(library), transcript_routes(library), owner_routes(library)
    for router in (*routers, source_routes(library), media_routes(library), page_routes(library, token)):
        app.include_router(router)
    app.include_router(event_routes(library, app.state.stopping))
    app.mount("/static", PageFiles())

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Whether this process answers. `/v1/doctor` checks what is behind it."""
        return {"status": "ok", "version": __version__}

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """The gateway's metrics, in the text format of Prometheus."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/v1/doctor", response_model=Diagnosis)
    async def doctor(try_models: bool = False) -> Response:
        """Check the models, the store, and every video's files and vectors.

        With `try_models`, each model server is sent a schema, a long prompt and a picture.
        """
        return json_response(await library.doctor(try_models))

    return app


async def serve(
    library: Library, server: ServerSettings, tls: TLS, token: str, ready: Callable[[str], None], owner_token: str = ""
) -> None:
    """Until a signal or a cancellation; requests under way are answered first. `ready` gets the local URL."""
    app = create_app(library, server, token, owner_token)
    config = uvicorn.Config(
        app,
        log_config=None,
        lifespan="off",
        ws="none",
        ssl_certfile=tls.certificate,
        ssl_keyfile=tls.key,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    port = PORT if server.port is None else server.port
    try:
        family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
        listener = socket.create_server((server.host, port), family=family, backlog=config.backlog)
    except OSError as error:
        raise InputError(f"cannot listen on {server.host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Tokens are sent to this URL. A name may also stand for an address that another user listens on, which only a
    # certificate rules out.
    scheme, host = ("https", server.host) if tls.certificate else ("http", listener.getsockname()[0])
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)

    class Announced(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            """Announces the URL once signals are handled, since a caller may send one as soon as it has the URL."""
            await super().startup(sockets)
            ready(f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.stopping.set()
            await super().shutdown(sockets)

    running = Announced(config)
    task = asyncio.create_task(running.serve([listener]))
    try:
        await asyncio.shield(task)
    finally:
        running.should_exit = True
        await task
