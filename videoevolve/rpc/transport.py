"""Opening a channel and binding a port, with TLS where the settings ask for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc

from videoevolve.core.errors import InputError
from videoevolve.settings import TLS


def open_channel(address: str, tls: TLS, options: Sequence[tuple[str, Any]] = ()) -> grpc.aio.Channel:
    """A channel to a service. Any TLS setting turns TLS on; without an authority, the public ones are trusted."""
    # A proxy named in the environment would otherwise see the token and every frame.
    options = (*options, ("grpc.enable_http_proxy", 0), ("grpc.service_config_disable_resolution", 1))
    if not (tls.authority or tls.certificate):
        return grpc.aio.insecure_channel(address, options)
    roots = _read(tls.authority) if tls.authority else None
    return grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(roots), options)


def bind(server: grpc.aio.Server, host: str, port: int, tls: TLS) -> str:
    """Makes the server listen, and returns `host:port`. If `port` is 0, that has the port which the system chose."""
    host = f"[{host.strip('[]')}]" if ":" in host else host
    try:
        if tls.certificate and tls.key:
            credentials = grpc.ssl_server_credentials([(_read(tls.key), _read(tls.certificate))])
            return f"{host}:{server.add_secure_port(f'{host}:{port}', credentials)}"
        if tls.certificate or tls.key or tls.authority:
            raise InputError("serving with TLS needs both tls.certificate and tls.key")
        return f"{host}:{server.add_insecure_port(f'{host}:{port}')}"
    except RuntimeError:
        causes = "the address is in use or not this machine's" + (", or the certificate is bad" if tls.key else "")
        raise InputError(f"cannot listen on {host}:{port}: {causes}") from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
