"""Bearer tokens, for both REST and gRPC listeners. This module imports neither framework."""

import hmac
from contextlib import suppress
from ipaddress import ip_address

from videoevolve.core.errors import InputError
from videoevolve.settings import Settings

SERVICES_TOKEN = "services.token"
"""The file in the data folder with the token of gRPC services that were given none."""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def required_token(settings: Settings) -> str:
    """The token that callers must show, empty if none is set. Only loopback may be served without one."""
    token, host = settings.token, settings.server.host
    if not token and not is_loopback(host):
        raise InputError(f"listening on {host!r} needs a token: set VIDEOEVOLVE_API_KEY or VIDEOEVOLVE_API_KEY_FILE")
    return token


def token_for_service(settings: Settings, address: str) -> str:
    """The token to send to a gRPC service. It is the user's, or else the data folder's for a local service."""
    if settings.token or not is_loopback(address.rpartition(":")[0]):
        return settings.token
    with suppress(OSError):
        return (settings.home / SERVICES_TOKEN).read_text().strip()
    return ""


def admits(token: str, authorization: str) -> bool:
    """Whether an Authorization header carries the token, compared in constant time. An empty token admits all."""
    scheme, _, shown = authorization.partition(" ")
    return not token or (
        scheme.lower() == "bearer" and hmac.compare_digest(shown.encode(errors="replace"), token.encode())
    )
