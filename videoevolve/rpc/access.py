"""Who may call a listener, REST or gRPC. Imports neither."""

import hmac
from ipaddress import ip_address

from videoevolve.core.errors import InputError
from videoevolve.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def required_token(settings: Settings) -> str:
    """The token that callers must show, empty if none. Only loopback may be served without one."""
    token, host = settings.token, settings.server.host
    if not token and not is_loopback(host):
        raise InputError(f"listening on {host!r} needs a token: set VIDEOEVOLVE_API_KEY or VIDEOEVOLVE_API_KEY_FILE")
    return token


def admits(token: str, authorization: str) -> bool:
    """Whether an Authorization header carries the token, compared in constant time. No token admits everyone."""
    scheme, _, shown = authorization.partition(" ")
    return not token or (
        scheme.lower() == "bearer" and hmac.compare_digest(shown.encode(errors="replace"), token.encode())
    )
