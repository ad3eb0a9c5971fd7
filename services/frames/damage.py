"""Finds, without decoding, the ranges that a file has lost."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from av.container import InputContainer
from av.packet import Packet
from av.video.stream import VideoStream

from videoevolve.core.media import Gap
from videoevolve.services.frames.container import demuxer, is_fragmented
from videoevolve.services.frames.timeline import SECOND

DAMAGED = "the file is damaged here"
CUT_SHORT = "the file is cut short"
NO_KEYFRAME = "the video starts between keyframes"

SMEAR = 10 * SECOND
"""Damage spoils pictures until the next keyframe. Where none comes for this long, a flawed picture beats none."""

MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


class Inspector:
    """Watches a file's packets go by, in order, for pictures that are garbled or absent."""

    def __init__(self, container: InputContainer, video: VideoStream) -> None:
        self._video = video.index
        codec = video.codec_context
        header = codec.extradata or b""
        place = {"h264": 4, "hevc": 21}.get(codec.name, len(header))
        self._length_prefixed = len(header) > place and header[0] == 1 and header[place] & 3 == 3
        self._has_table = demuxer(container) == "mov"
        self._ranges: list[list[int]] = []
        self._smeared = False
        self._suspect = 0
        self._reached = self._step = 0
        self._position: int | None = None
        self._accounted = 0

    def see(self, packet: Packet[Any], start: int) -> None:
        if packet.stream_index == self._video:
            if self._length_prefixed and not 0 < int.from_bytes(memoryview(packet)[:4]) <= packet.size - 4:
                self._spoil(start, start)
            else:
                if not self._has_table and self._skipped(packet, start):
                    self._spoil(self._reached + 1, start)
                if self._smeared:
                    last = self._ranges[-1]
                    last[1] = max(last[1], min(start, last[2] + SMEAR))
                    self._smeared = not packet.is_keyframe
            if start > self._reached:
                self._step, self._reached = start - self._reached, start
        self._accounted += packet.size

    def gaps(self, end: int) -> list[Gap]:
        if self._smeared:
            self._ranges[-1][1] = min(end, self._ranges[-1][2] + SMEAR)
        return [Gap(max(0, start) / SECOND, stop / SECOND, DAMAGED) for start, stop, _ in self._ranges if stop > start]

    def _skipped(self, packet: Packet[Any], start: int) -> bool:
        """A pause alone is a held picture. With bytes that belong to no packet, or a broken packet, it is a loss."""
        self._suspect = 3 if packet.is_corrupt else self._suspect - 1
        stray = False
        if (position := packet.pos) is not None and position != self._position:
            stray = self._position is not None and position - self._position > 1.1 * self._accounted + 1000
            self._position, self._accounted = position, 0
        pause = start - self._reached
        return (stray or self._suspect > 0) and self._step > 0 and pause > max(SECOND // 2, 1.5 * self._step)

    def _spoil(self, start: int, end: int) -> None:
        if not self._smeared:
            self._ranges.append([start, end, end])
        first, last, _ = self._ranges[-1]
        self._ranges[-1] = [min(first, start), max(last, end), end]
        self._smeared = True


def promised_end(container: InputContainer, path: Path, reached: int, position: int) -> int | None:
    """Where a file that was cut short should have ended. None for a whole one, whatever its header says.

    Its packets gave out at the time `reached` and the byte `position`.
    """
    size, stated, kind = path.stat().st_size, container.duration or 0, demuxer(container)
    with path.open("rb") as file:
        head = file.read(256)
    if kind == "mov":
        tables = (stream.index_entries for stream in container.streams)
        lasts = [table[len(table) - 1] for table in tables if len(table)]
        listed = max((last.pos + last.size for last in lasts), default=size)
        cut = listed > size
        if is_fragmented(path):
            listed = max((last.pos + last.size for last in lasts if last.pos + last.size < 2 * size), default=size)
            # No header gives the length, so that of fragments which cannot be reached is judged by their size.
            cut = cut or size - listed > max(2**16, size // 10)
            stated = max(stated, reached * max(size, listed) // max(1, min(size, listed)))
    elif kind == "matroska":
        field = head.partition(MATROSKA_SEGMENT)[2] or b"\xff"
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        cut = size < int.from_bytes(field[:width]) & unknown < unknown
        stated -= container.start_time or 0
    elif kind == "avi":
        cut = int.from_bytes(head[4:8], "little") > size
        lengths = (stream.frames * (stream.time_base or 0) for stream in container.streams.video)
        stated = round(max(lengths, default=0) * SECOND)
    else:
        stated -= container.start_time or 0
        cut = kind in ("flv", "flac") and reached + SECOND < stated < 50 * reached
    if kind in ("matroska", "avi") and size - position > max(4096, size // 20):
        # A downloader makes the file at its full size first.
        cut = cut or stated > reached + SECOND
    return stated if cut and stated > reached else None
