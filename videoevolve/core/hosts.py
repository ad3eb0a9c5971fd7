"""The entries of a list of allowed hosts."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

ENTRY = re.compile(r"(?:(?P<name>(?:\*\.)?[a-z0-9_.-]+)|\[(?P<ipv6>[0-9a-f:]+)\])(?::(?P<port>\d{1,5}))?")


@dataclass(frozen=True, slots=True)
class HostRule:
    """A name, every name under a domain (`*.example.com`) or a network, on one port or on all."""

    hosts: str | IPv4Network | IPv6Network
    port: int | None = None

    def matches(self, host: str, port: int) -> bool:
        """A network matches only hosts given by number: a name could resolve differently when it is opened."""
        if self.port not in (None, port):
            return False
        if isinstance(self.hosts, str):
            return host.endswith(self.hosts[1:]) if self.hosts.startswith("*.") else host == self.hosts
        try:
            return ip_address(host) in self.hosts
        except ValueError:
            return False


def host_rules(setting: str) -> tuple[HostRule, ...]:
    """Reads a comma-separated list. Raises ValueError."""
    return tuple(_rule(entry.strip().lower()) for entry in setting.split(",") if entry.strip())


def _rule(entry: str) -> HostRule:
    with suppress(ValueError):
        return HostRule(ip_network(entry, strict=False))
    match = ENTRY.fullmatch(entry)
    if not match:
        raise ValueError("each entry is a host, host:port, *.domain or a network such as 192.168.1.0/24")
    return HostRule(match["name"] or ip_network(match["ipv6"]), int(match["port"]) if match["port"] else None)
