"""An embedded library, open to the other commands of the same user for as long as its process runs."""

import asyncio
import importlib
import secrets

from videoevolve.library.flags import setting_hashes
from videoevolve.library.folder import DataFolder, Holder
from videoevolve.library.library import Library
from videoevolve.settings import TLS

DELAY_SECONDS = 2.0
"""How long a command runs before it shares its library. A quicker one should not pay for starting a server."""


async def share(library: Library, folder: DataFolder) -> None:
    """Serve on loopback until cancelled, behind a token that only the folder's owner can read."""
    await asyncio.sleep(DELAY_SECONDS)
    app = await asyncio.to_thread(importlib.import_module, "videoevolve.services.gateway.app")
    server = library.settings.server.model_copy(update={"host": "127.0.0.1", "port": 0})
    token, owner_token = secrets.token_urlsafe(), secrets.token_urlsafe()

    def ready(url: str) -> None:
        folder.announce(Holder(url, owner_token, setting_hashes(library.settings), f"{url}/#token={token}"))

    await app.serve(library, server, TLS(), token, ready, owner_token)
