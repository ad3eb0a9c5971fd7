"""Where a recording stands in its source, so that the next one repeats nothing."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
from av.packet import Packet


@dataclass(frozen=True, slots=True)
class PacketMark:
    """Recognises one packet when the source sends it again."""

    number: int
    """How many leading packets the connection had sent before it."""
    stamp: int
    checksum: int

    @classmethod
    def of(cls, packet: Packet[Any], number: int) -> PacketMark:
        return cls(number, packet.pts or 0, zlib.crc32(memoryview(packet)))


@dataclass(frozen=True, slots=True)
class SourcePosition:
    """The last sealed segment. It is known by its first packet, because its last may have been written only in part."""

    first: PacketMark
    packets: int
    started_at: float
    ended_at: float
