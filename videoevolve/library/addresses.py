"""The addresses of live sources and webhooks: which of them a server may open, and how one is shown."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from urllib.parse import urlsplit

from videoevolve.core.errors import Forbidden, InputError
from videoevolve.core.hosts import HostRule, host_rules

DEFAULT_PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322}
MAX_ADDRESS_LENGTH = 4096
HTTP_LOGGERS = ("httpx2", "httpcore2.http11")
"""They log each request's whole address and each redirect, in a program that has turned logging on."""

_is_unlogged: ContextVar[bool] = ContextVar("is_unlogged", default=False)
for _name in HTTP_LOGGERS:
    logging.getLogger(_name).addFilter(lambda _: not _is_unlogged.get())


@dataclass(frozen=True, slots=True)
class HostAddress:
    """The part of an address that says which machine is called. It holds no secret."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}")


def origin_of(address: str) -> HostAddress:
    """Raises InputError, which never quotes the address.

    Addresses that two parsers could read differently are refused. A password with an unescaped `/`, `?` or `#` makes
    one of these: its first half would be taken for the host, and be shown.
    """
    if len(address) > MAX_ADDRESS_LENGTH or not address.isprintable() or " " in address or "\\" in address:
        raise InputError("the address is too long, or holds a space, a backslash or a control character")
    try:
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
    except ValueError:
        raise InputError("the address has no valid host and port; percent-encode any /, ? or # in a password") from None
    if parts.scheme not in DEFAULT_PORTS or not host or not host.isascii() or "%" in host:
        raise InputError(f"an address starts with {', '.join(f'{name}://' for name in DEFAULT_PORTS)} and then a host")
    # Web addresses have an @ in their paths too, so there it counts only where the host could be a user's name.
    could_be_login = ":" in parts.netloc and not ({".", ":"} & set(host)) and host != "localhost"
    if (could_be_login or parts.scheme.startswith("rtsp")) and "@" in parts.path + parts.query + parts.fragment:
        raise InputError("the address has an @ after its host; percent-encode any /, ? or # in a password")
    return HostAddress(parts.scheme, host, port or DEFAULT_PORTS[parts.scheme])


def shown_address(address: str) -> str:
    """The scheme, host and port alone. Cameras and webhooks also carry secrets in the path and the query."""
    return str(origin_of(address))


@contextmanager
def unlogged_requests() -> Iterator[None]:
    """Keeps the HTTP requests of this task or thread out of the log."""
    token = _is_unlogged.set(True)
    try:
        yield
    finally:
        _is_unlogged.reset(token)


@dataclass(frozen=True, slots=True)
class AllowedHosts:
    """The hosts that may be opened. With `rules` of None all may be, which is for the data folder's owner."""

    rules: tuple[HostRule, ...] | None

    @classmethod
    def of(cls, setting: str) -> "AllowedHosts":
        return cls(host_rules(setting))

    def check(self, address: str) -> HostAddress:
        """Call this before every request, and so again for each redirect. Raises InputError or Forbidden."""
        origin = origin_of(address)
        if self.rules is not None and not any(rule.matches(origin.host, origin.port) for rule in self.rules):
            raise Forbidden(f"this server may not open {origin}; add its host to the setting watch.allowed_hosts")
        return origin


ANY_HOST = AllowedHosts(None)
