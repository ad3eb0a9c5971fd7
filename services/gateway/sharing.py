"""An embedded library, open to the other commands of the same user for as long as its process runs."""

import asyncio
import importlib
import secrets

from videoevolve.library.folder import Address, DataFolder
from videoevolve.library.library import Library
from videoevolve.settings import TLS

PATIENCE_SECONDS = 2.0
"""A quicker command is over before anyone could use it, and should not pay for a web server."""


async def share(library: Library, folder: DataFolder) -> None:
    """Serve on loopback until cancelled, behind a token that only the folder's owner can read."""
    await asyncio.sleep(PATIENCE_SECONDS)
    app = await asyncio.to_thread(importlib.import_module, "videoevolve.services.gateway.app")
    server = library.settings.server.model_copy(update={"host": "127.0.0.1", "port": 0})
    token = secrets.token_urlsafe()
    await app.serve(library, server, TLS(), token, lambda url: folder.announce(Address(url, token)))
