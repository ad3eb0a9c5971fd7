"""Two ways to fetch a video's packets by their number in the index."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import av
from av.packet import Packet
from av.video.codeccontext import VideoCodecContext

from videoevolve.services.frames.container import demux_only, demuxer, open_media
from videoevolve.services.frames.index import Index
from videoevolve.services.frames.timeline import SECOND, packets

SEEK_BY_BYTE = ("mpegts", "mpeg", "h264", "hevc", "m4v", "mpegvideo")
"""Formats with no index, in which seeking by time is unreliable."""
NEAR = 32
"""Reading on through this many packets is cheaper than seeking."""


class StoredPackets:
    """Reads packets straight from their offsets in an MP4. Its demuxer would hold a table as long as the video."""

    def __init__(self, path: Path, index: Index) -> None:
        self._file = path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._rows = index.packets

    def read(self, first: int, last: int) -> Iterator[Packet[Any]]:
        for row in self._rows[first : last + 1]:
            packet: Packet[Any] = Packet(int(row["size"]))
            self._file.seek(int(row["position"]), os.SEEK_SET)
            self._file.readinto(packet)
            yield packet


class DemuxedPackets:
    """Reads packets through FFmpeg's demuxer. A seek may land early or late, so it is checked against the index."""

    def __init__(self, path: Path, index: Index, stream: int) -> None:
        self._path, self._index, self._which = path, index, stream
        self._next = 0
        self._rewind()
        self.decoder = cast(VideoCodecContext, self._stream.codec_context)

    def read(self, first: int, last: int) -> Iterator[Packet[Any]]:
        if not self._next <= first <= self._next + NEAR and (found := self._seek(first)):
            self._next = first + 1
            yield found
        header = None
        while self._next <= last and (packet := next(self._packets, None)):
            self._next += 1
            if packet.is_keyframe and packet.has_sidedata("new_extradata"):
                header = packet.get_sidedata("new_extradata")
            if self._next > first:
                if header:
                    packet.set_sidedata(header)
                    header = None
                yield packet

    def _seek(self, number: int) -> Packet[Any] | None:
        """Seeks to the packet with this number and returns it. Failing that, rewinds the file and returns None."""
        rows = self._index.packets
        _, pts, position, size, _ = rows[number].item()
        by_byte = demuxer(self._container) in SEEK_BY_BYTE
        for start in (number, *(self._index.anchor_before(number, lead * SECOND) for lead in (1, 30))):
            with suppress(av.FFmpegError):
                if not by_byte:
                    self._container.seek(int(rows["pts"][start]), stream=self._stream)
                elif (offset := int(rows["position"][max(0, start - NEAR) : start + 1].max())) >= 0:
                    self._container.seek(offset, unsupported_byte_offset=True)
                else:
                    continue
                self._packets = packets(self._container, self._stream)
                for packet in self._packets:
                    here = packet.pos or -1
                    if packet.size == size and (packet.pts == pts or (by_byte and here == position >= 0)):
                        return packet
                    if here > position >= 0:
                        break
        self._rewind()
        return None

    def _rewind(self) -> None:
        self._container = open_media(self._path)
        self._stream = self._container.streams[self._which]
        demux_only(self._container, self._stream)
        self._packets = packets(self._container, self._stream)
        self._next = 0
