"""Gathers one connection's packets into segments that each start on a keyframe, and writes them as Matroska."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate
from typing import Any, cast

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.packet import Packet
from av.stream import Stream
from av.video.stream import VideoStream

TICK = Fraction(1, 1000)
SOUND_WAIT = 1.5
"""How many seconds of pictures may follow a cut before the sound up to that cut is given up on."""
MAX_SECONDS = 120.0
MAX_BYTES = 2**27
"""A segment that reaches either limit without a keyframe is sealed, and footage is lost until the next one."""

PictureSize = tuple[int, int]


@dataclass(frozen=True, slots=True)
class TimedPacket:
    packet: Packet[Any]
    time: float
    number: int = 0


@dataclass(slots=True)
class OpenSegment:
    """The leading stream's packets, in the order of decoding."""

    size: PictureSize | None
    gap_reason: str
    packets: list[TimedPacket] = field(default_factory=list)
    end: float = 0.0
    byte_count: int = 0

    @property
    def start(self) -> float:
        return self.packets[0].time


@dataclass(frozen=True, slots=True)
class ClosedSegment:
    leading: OpenSegment
    sound: list[TimedPacket]


class SegmentCutter:
    def __init__(self, seconds: float, has_sound: bool) -> None:
        self._seconds = seconds
        self._has_sound = has_sound
        self._open: OpenSegment | None = None
        self._awaiting_sound: list[OpenSegment] = []
        self._sound: list[TimedPacket] = []
        self._latest = 0.0
        self._gap_reason = ""

    @property
    def is_overlong(self) -> bool:
        segment = self._open
        return segment is not None and (segment.byte_count > MAX_BYTES or segment.end - segment.start > MAX_SECONDS)

    def add_keyframe(self, keyframe: TimedPacket, step: float, size: PictureSize | None) -> None:
        segment = self._open
        if segment and (keyframe.time - segment.start >= self._seconds - step / 2 or size != segment.size):
            segment.end = keyframe.time
            self.interrupt("")
        if not self._open:
            self._open, self._gap_reason = OpenSegment(size, self._gap_reason, end=keyframe.time), ""
        self.add(keyframe, step)

    def add(self, item: TimedPacket, step: float) -> None:
        """Leaves out a picture that has no keyframe, or that is shown before it and so needs the segment before."""
        self._latest = item.time
        segment = self._open
        if segment and not (segment.packets and item.time < segment.start):
            segment.packets.append(item)
            segment.end = max(segment.end, item.time + step)
            segment.byte_count += item.packet.size

    def add_sound(self, item: TimedPacket) -> None:
        if not (self._open or self._awaiting_sound):
            self._sound = [earlier for earlier in self._sound if earlier.time > item.time - SOUND_WAIT]
        if not self._sound or item.time > self._sound[-1].time:
            self._sound.append(item)

    def interrupt(self, gap_reason: str) -> None:
        """Ends the open segment. The next starts at the next keyframe."""
        if self._open:
            self._awaiting_sound.append(self._open)
        self._open, self._gap_reason = None, self._gap_reason or gap_reason

    def drop_unfinished_pictures(self) -> None:
        """Leaves out what follows the last keyframe, for a source that can be read from that keyframe again."""
        if segment := self._open:
            last = max(index for index, item in enumerate(segment.packets) if item.packet.is_keyframe)
            segment.end, segment.packets = segment.packets[last].time, segment.packets[:last]
            self._open = segment if segment.packets else None

    def closed(self, *, wait_for_sound: bool = True) -> Iterator[ClosedSegment]:
        """The segments that are complete. A container may send sound a little after the pictures that it goes with."""
        while self._awaiting_sound:
            segment = self._awaiting_sound[0]
            has_all_sound = not self._has_sound or (self._sound and self._sound[-1].time >= segment.end)
            if wait_for_sound and not has_all_sound and self._latest < segment.end + SOUND_WAIT:
                return
            sound = [item for item in self._sound if segment.start <= item.time < segment.end]
            self._sound = [item for item in self._sound if item.time >= segment.end]
            yield ClosedSegment(self._awaiting_sound.pop(0), sound)


def as_matroska(segment: ClosedSegment, leading: Stream, sound: AudioStream | None) -> bytes:
    file, start = io.BytesIO(), segment.leading.start
    with av.open(file, "w", format="matroska") as output:
        copy = output.add_stream_from_template(cast(VideoStream, leading), opaque=True)
        if segment.leading.size:
            copy.codec_context.width, copy.codec_context.height = segment.leading.size
        packets = _restamped(segment.leading.packets, start, copy)
        if sound and segment.sound:
            try:
                packets += _restamped(segment.sound, start, output.add_stream_from_template(sound, opaque=True))
            except ValueError:  # Matroska has no place for the telephone codecs of cameras, such as G.711
                packets += _as_pcm(segment.sound, start, sound, output)
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * (packet.time_base or TICK)))
    return file.getvalue()


def _as_pcm(items: list[TimedPacket], start: float, sound: AudioStream, output: OutputContainer) -> list[Packet[Any]]:
    pcm = output.add_stream("pcm_s16le", rate=sound.rate, layout=f"{sound.channels}c")
    packets = []
    for item in items:
        for frame in sound.decode(item.packet):
            frame.pts, frame.time_base = round((item.time - start) * sound.rate), Fraction(1, sound.rate)
            packets += pcm.encode(frame)
    return packets


def _restamped(items: list[TimedPacket], start: float, stream: Stream) -> list[Packet[Any]]:
    """Matroska stores no times of decoding, so any will do that rise and are not after the times of showing."""
    shown = [round((item.time - start) / TICK) for item in items]
    decoded = reversed(list(accumulate(reversed(shown), min)))
    packets = []
    for item, pts, dts in zip(items, shown, decoded, strict=True):
        packet: Packet[Any] = av.Packet(bytes(item.packet))
        packet.stream, packet.time_base, packet.pts, packet.dts = stream, TICK, pts, dts
        packet.duration = round(max(0, item.packet.duration or 0) * (item.packet.time_base or TICK) / TICK)
        packet.is_keyframe = item.packet.is_keyframe
        packets.append(packet)
    return packets
