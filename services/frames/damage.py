"""Finds the ranges that a file has lost to damage or to being cut short, without decoding it."""

from __future__ import annotations

import re
import struct
from pathlib import Path
from typing import Any

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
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
"""How long damage is taken to spoil later pictures if no keyframe comes. After that, a flawed picture beats none."""

MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")

NEVER_ZERO = ("h264", "hevc", "mpeg4", "vp8", "vp9", "libdav1d", "mjpeg", "aac", "ac3", "eac3", "opus")
"""Codecs whose packets never start with a run of zeros, which a bad disk or an unfinished download leaves."""
ZEROS = bytes(16)
WRAPPING = 200
"""The most bytes that a container adds to a packet, or to each second of a held picture."""


class Inspector:
    """Is shown all of a file's packets in order, and notes where those of one stream are garbled or missing."""

    def __init__(self, container: InputContainer, stream: VideoStream | AudioStream) -> None:
        self._stream = stream.index
        codec = stream.codec_context
        header = codec.extradata or b""
        # In MP4 and Matroska, an H.264 or HEVC packet starts with a 4-byte length. The stream's header says so here.
        place = {"h264": 4, "hevc": 21}.get(codec.name, len(header))
        self._length_prefixed = len(header) > place and header[0] == 1 and header[place] & 3 == 3
        self._never_zero = codec.name in NEVER_ZERO
        self._has_table = demuxer(container) in ("mov", "avi")  # these list every packet, so none goes missing
        self._paged = demuxer(container) == "ogg"
        self._ranges: list[list[int]] = []  # each is a start, an end, and the time of its last damaged packet
        self._smeared = False  # whether there has been damage since the last keyframe
        self._suspect = 0  # for how many more packets a pause counts as a loss
        self._trusted = 0  # the last time before the suspicion began
        self._reached = self._step = 0  # the latest time so far, and its distance from the one before
        self._position: int | None = None  # the byte offset of the stream's last packet
        self._accounted = 0  # how many bytes since that offset are explained by packets
        self._moves = self._strays = 0  # how often the offset has moved, and how often past stray bytes

    def see(self, packet: Packet[Any], start: int) -> None:
        """Takes the next packet, of any stream, and its time in microseconds."""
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
        """The damaged ranges, once every packet has been seen. `end` is where the file ends."""
        if self._smeared:
            self._ranges[-1][1] = min(end, self._ranges[-1][2] + SMEAR)
        return [Gap(max(0, start) / SECOND, stop / SECOND, DAMAGED) for start, stop, _ in self._ranges if stop > start]

    def _garbled(self, data: memoryview) -> bool:
        """Whether a packet's first bytes are impossible for its codec."""
        if self._length_prefixed:
            return not 0 < int.from_bytes(data[:4]) <= len(data) - 4
        return self._never_zero and data[: len(ZEROS)] == ZEROS

    def _skipped(self, packet: Packet[Any], start: int) -> bool:
        """Whether packets are missing before this one.

        A pause in the timestamps alone is just a held picture. It is a loss if it follows a broken packet, or stray
        bytes that belong to no packet. The pause may show a few packets later, since Ogg counts on from the old time
        until its next page ends. In a stream that is padded to a constant bit rate, stray bytes mean nothing.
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
            self._suspect -= 1
            self._moves += 1
            self._strays += stray
        padded = self._strays > 1 + self._moves // 4
        if packet.is_corrupt or (stray and not padded):
            if self._reached - self._trusted > 2 * SECOND:
                self._trusted = self._reached
            self._suspect = 3 if packet.is_corrupt or self._paged else max(1, self._suspect)
        return self._suspect > 0 and self._step > 0 and pause > max(SECOND // 2, 1.5 * self._step)

    def _spoil(self, start: int, end: int) -> None:
        """Notes damage from `start` to `end`. It joins the last range if no keyframe has come since."""
        if not self._smeared:
            self._ranges.append([start, end, end])
        first, last, _ = self._ranges[-1]
        self._ranges[-1] = [min(first, start), max(last, end), end]
        self._smeared = True


def promised_end(container: InputContainer, path: Path, reached: int, position: int) -> int | None:
    """The time at which a file that was cut short should have ended. None if the file is whole.

    Its packets ran out at the time `reached` and the byte `position`. A header's length alone is not trusted, so each
    format is checked for its own sign of a cut.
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
        # The segment's size is a number of variable width. One with every bit set means that it is unknown.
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
        # A downloader may create the file at its full size first, so that the unwritten end holds no packets.
        cut = cut or stated > reached + SECOND
    return stated if cut and stated > reached else None


def _riff_size(head: bytes) -> int:
    """The file size that an AVI or WAV header states. A recorder that cannot seek back writes 2 GB or more."""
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
    """Whether an MP3 has a header that counts its frames. Without one, its length is only FFmpeg's guess."""
    tags = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])) if head.startswith(b"ID3") else 0
    with path.open("rb") as file:
        file.seek(tags)
        return re.search(rb"Xing|Info|VBRI", file.read(64)) is not None
