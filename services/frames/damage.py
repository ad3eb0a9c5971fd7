"""Finds, without decoding, the ranges that a file has lost."""

from __future__ import annotations

import re
import struct
from pathlib import Path
from typing import Any

from av.audio.stream import AudioStream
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
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")

NEVER_ZERO = ("h264", "hevc", "mpeg4", "vp8", "vp9", "libdav1d", "mjpeg", "aac", "ac3", "eac3", "opus")
"""No packet of theirs starts with a run of zeros, which is what a bad disk or an unfinished download leaves."""
ZEROS = bytes(16)
WRAPPING = 200
"""The most bytes that a container adds to a packet, or to a second of a held picture. Silence is mostly these."""


class Inspector:
    """Watches a file's packets go by, in order, for those of one stream that are garbled or absent."""

    def __init__(self, container: InputContainer, stream: VideoStream | AudioStream) -> None:
        self._stream = stream.index
        codec = stream.codec_context
        header = codec.extradata or b""
        place = {"h264": 4, "hevc": 21}.get(codec.name, len(header))
        self._length_prefixed = len(header) > place and header[0] == 1 and header[place] & 3 == 3
        self._never_zero = codec.name in NEVER_ZERO
        self._has_table = demuxer(container) in ("mov", "avi")
        self._paged = demuxer(container) == "ogg"
        self._ranges: list[list[int]] = []
        self._smeared = False
        self._suspect = self._trusted = 0
        self._reached = self._step = 0
        self._position: int | None = None
        self._accounted = self._moves = self._strays = 0

    def see(self, packet: Packet[Any], start: int) -> None:
        if packet.stream_index == self._stream:
            if self._garbled(memoryview(packet)):
                self._spoil(start, start)
            else:
                if not self._has_table and self._skipped(packet, start):
                    self._spoil(self._trusted + 1, start)
                if self._smeared:
                    last = self._ranges[-1]
                    last[1] = max(last[1], min(start, last[2] + SMEAR))
                    self._smeared = not packet.is_keyframe
            if start > self._reached:
                self._step, self._reached = start - self._reached, start
        self._accounted += packet.size + WRAPPING

    def gaps(self, end: int) -> list[Gap]:
        if self._smeared:
            self._ranges[-1][1] = min(end, self._ranges[-1][2] + SMEAR)
        return [Gap(max(0, start) / SECOND, stop / SECOND, DAMAGED) for start, stop, _ in self._ranges if stop > start]

    def _garbled(self, data: memoryview) -> bool:
        if self._length_prefixed:
            return not 0 < int.from_bytes(data[:4]) <= len(data) - 4
        return self._never_zero and data[: len(ZEROS)] == ZEROS

    def _skipped(self, packet: Packet[Any], start: int) -> bool:
        """A pause alone is a held picture. After bytes that belong to no packet, or a broken packet, it is a loss.

        The pause may show a little later: Ogg counts on from the old time until the next page ends. In a stream
        padded to a constant bit rate, stray bytes mean nothing.
        """
        pause, stray = start - self._reached, False
        if self._suspect <= 0:
            self._trusted = self._reached
        if (position := packet.pos) is None:
            self._suspect -= 1
        elif position != self._position:
            expected = 1.1 * self._accounted + 1000 + WRAPPING * max(0, pause) / SECOND
            stray = self._position is not None and position - self._position > expected
            self._position, self._accounted = position, 0
            self._suspect, self._moves, self._strays = self._suspect - 1, self._moves + 1, self._strays + stray
        padded = self._strays > 1 + self._moves // 4
        if packet.is_corrupt or (stray and not padded):
            if self._reached - self._trusted > 2 * SECOND:
                self._trusted = self._reached
            self._suspect = 3 if packet.is_corrupt or self._paged else max(1, self._suspect)
        return self._suspect > 0 and self._step > 0 and pause > max(SECOND // 2, 1.5 * self._step)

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
        head = file.read(2**16)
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
        field = head[:256].partition(MATROSKA_SEGMENT)[2] or b"\xff"
        width = 9 - field[0].bit_length()
        unknown = (1 << 7 * width) - 1
        cut = size < int.from_bytes(field[:width]) & unknown < unknown
        stated -= container.start_time or 0
    elif kind == "avi":
        cut = _riff_size(head) > size
        lengths = (stream.frames * (stream.time_base or 0) for stream in container.streams.video)
        stated = round(max(lengths, default=0) * SECOND)
    elif kind in ("wav", "asf"):
        # FFmpeg drops the header's length where the file is too small for it.
        stated = _header_length(head)
        cut = reached + SECOND < stated < 50 * reached and (kind == "asf" or size < _riff_size(head) < 2**31 - 2**13)
    else:
        stated -= container.start_time or 0
        states_length = kind in ("flv", "flac", "aiff") or (kind == "mp3" and _counts_frames(path, head))
        cut = states_length and reached + SECOND < stated < 50 * reached
    if kind in ("matroska", "avi") and size - position > max(4096, size // 20):
        # A downloader makes the file at its full size first.
        cut = cut or stated > reached + SECOND
    return stated if cut and stated > reached else None


def _riff_size(head: bytes) -> int:
    """A recorder that cannot seek back writes 2 GB or more here."""
    return int.from_bytes(head[4:8], "little")


def _header_length(head: bytes) -> int:
    """The length that a WAV or ASF header states, or 0."""
    if wave := re.match(rb"(?s)RIFF....WAVE.*?fmt .{12}(....)", head):
        return _riff_size(head) * SECOND // max(1, int.from_bytes(wave[1], "little"))
    if len(properties := head.partition(ASF_PROPERTIES)[2]) < 76:
        return 0
    length, preroll, flags = struct.unpack_from("<48xQ8xQI", properties)
    return 0 if flags & 1 else int(length // 10 - preroll * 1000)


def _counts_frames(path: Path, head: bytes) -> bool:
    """Without such a header after its tags, an MP3's length is only FFmpeg's guess from the first bit rate."""
    tags = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) if head.startswith(b"ID3") else 0
    with path.open("rb") as file:
        file.seek(tags)
        return re.search(rb"Xing|Info|VBRI", file.read(64)) is not None
