"""`videoevolve serve`"""

import os
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from videoevolve.cli.output import Json, emit, notice

if TYPE_CHECKING:
    from videoevolve.library.folder import DataFolder
    from videoevolve.settings import Settings

Service = Literal["gateway", "frames", "writer", "embedding", "store", "tools", "policy", "rollouts"]


def command(
    service: Annotated[Service, typer.Argument(help="One service; without it, everything.")] = "gateway",
    host: Annotated[str | None, typer.Option(help="Any but loopback needs a token of your own.")] = None,
    port: Annotated[int | None, typer.Option(help="8000 for the gateway.")] = None,
    json: Json = False,
) -> None:
    """Serve the web page and REST, or one gRPC service."""
    import asyncio
    import logging

    from videoevolve.core.tracing import log_to_stderr
    from videoevolve.library.folder import DataFolder
    from videoevolve.rpc.access import SERVICES_TOKEN, required_token
    from videoevolve.settings import load_settings
    from videoevolve.wiring import exclusive

    given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    settings = load_settings(server=given)
    required_token(settings)
    log_to_stderr(logging.INFO)
    if service == "gateway":
        with exclusive(settings, as_server=True) as folder:
            asyncio.run(_gateway(settings, folder, json))
        os._exit(0)  # everything is closed, and a normal exit would wait for a model's download
    # A process serves its own class, also where the settings that all share give this service an address.
    settings = settings.model_copy(update={"services": settings.services.model_copy(update={service: ""})})
    if service == "frames" or not settings.token:
        DataFolder(settings).prepare()
    if not settings.token:
        DataFolder(settings).token(SERVICES_TOKEN)
    if service in ("frames", "embedding", "policy"):  # these never open the store
        asyncio.run(_service(settings, service))
    else:
        with exclusive(settings):
            asyncio.run(_service(settings, service))


async def _service(settings: "Settings", name: str) -> None:
    from videoevolve.rpc.access import SERVICES_TOKEN
    from videoevolve.rpc.server import serve
    from videoevolve.wiring import wire

    # The data folder's token is this listener's, and is not passed on to services on other machines.
    listening = (
        settings if settings.token else settings.model_copy(update={"api_key_file": settings.home / SERVICES_TOKEN})
    )
    async with wire(settings) as wiring:
        await serve(name, getattr(wiring, name), listening)


async def _gateway(settings: "Settings", folder: "DataFolder", json: bool) -> None:
    import asyncio
    import secrets
    import signal
    import tempfile

    from videoevolve.library.builds import cancel
    from videoevolve.library.flags import setting_hashes
    from videoevolve.library.folder import Holder
    from videoevolve.library.library import Library
    from videoevolve.services.gateway.app import serve
    from videoevolve.wiring import wire

    token, owner_token = settings.token or folder.token(), secrets.token_urlsafe()

    def ready(url: str) -> None:
        folder.announce(Holder(url, owner_token, setting_hashes(settings)))
        # A browser never sends what follows the `#`, so the token reaches no log. One that the user set is not shown.
        link = None if settings.token else f"{url}/#token={token}"
        if json:
            emit({"url": url, "sign_in": link})
            return
        notice(f"serving at {url}")
        if link:
            notice(f"to sign in, open {link}")

    tempfile.tempdir = str(folder.spool())  # the web framework spools each upload in a temporary file
    # uvicorn raises the signal again once it has stopped, which would end the process before the store is closed.
    signal.signal(signal.SIGTERM, lambda *_: None)
    async with wire(settings) as wiring:
        library = Library(wiring.services, settings, wiring, queued=True)
        await library.collector.at_opening()
        warming = asyncio.create_task(library.warm())
        delivering = asyncio.create_task(library.alerts.resume_deliveries())
        try:
            await serve(library, settings.server, settings.tls, token, ready, owner_token)
        finally:
            await cancel(delivering, warming)
            await library.close()
