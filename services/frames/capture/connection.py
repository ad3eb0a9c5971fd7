"""Records what one connection to a source sends, until it ends or fails."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
from av.codec.context import Flags, Flags2
from av.container import InputContainer
from av.packet import Packet
from av.video.stream import VideoStream

from videoevolve.core.capture import RecordedSegment, RecorderNotice
from videoevolve.core.codec import dumps
from videoevolve.core.limits import MAX_PIXELS
from videoevolve.services.frames.capture.feed import Dropout, Feed, Refusal
from videoevolve.services.frames.capture.position import PacketMark, SourcePosition
from videoevolve.services.frames.capture.segments import (
    MAX_SECONDS,
    ClosedSegment,
    PictureSize,
    SegmentCutter,
    TimedPacket,
    as_matroska,
)
from videoevolve.services.frames.capture.source_clock import PacketTime, SourceClock
from videoevolve.services.frames.container import DECODER_OPTIONS, demux_only, picture_stream, sound_stream
from videoevolve.services.frames.timeline import may_restart, packets

RecorderEvent = RecordedSegment | RecorderNotice

LOST_FOOTAGE = "the source left out footage"
UNREADABLE = "the source sent pictures that cannot be decoded"
NO_KEYFRAME = f"the source sent no keyframe for {MAX_SECONDS:g} seconds"
CLOCK_JUMPED = "the source's clock jumped; the recording keeps its own time"
PAUSED = "the source paused"
MAX_UNREADABLE_KEYFRAMES = 3
"""After this many in a row a stream is opened again, since its settings may have changed."""
CHECK_INTERVAL = 0.5
"""The least seconds between keyframes that are decoded. In some codecs every picture is one."""
ROUNDING_SECONDS = 0.25
"""A distance between segments below this is not a gap."""


class PositionNotFound(Exception):
    """The source does not hold the last recorded segment, so all that it holds is new."""


class Connection:
    """With `resume`, everything up to `position` is passed over. `position` then follows the recording."""

    def __init__(
        self,
        feed: Feed,
        container: InputContainer,
        segment_seconds: float,
        position: SourcePosition | None,
        *,
        resume: bool,
    ) -> None:
        self.position = position
        self._feed = feed
        self._container = container
        self._picture, sound = picture_stream(container), sound_stream(container)
        leading = self._picture or sound
        if not (leading and leading.codec_context):
            raise Dropout("sends no picture or sound that can be read")
        self._leading = leading
        self._sound = sound if self._picture and sound and sound.rate else None
        has_gaps = may_restart(container) or not feed.is_file
        self._clock = SourceClock(feed.started_at, feed.delay, is_file=feed.is_file, has_gaps=has_gaps)
        self._cutter = SegmentCutter(segment_seconds, has_sound=self._sound is not None)
        self._sought = position if resume and feed.repeats_footage else None
        self._first_new_number = 0
        self._size: PictureSize | None = None
        self._checked_at = -CHECK_INTERVAL
        self._unreadable_keyframes = 0
        self._notices: list[str] = []

    def record(self, stopping: threading.Event) -> Iterator[RecorderEvent]:
        """What has arrived is sealed before any failure is raised."""
        streams = [self._leading, *([self._sound] if self._sound else [])]
        demux_only(self._container, *streams)
        # A file is read on past damage. A stream that fails is opened again.
        incoming = packets(self._container, *streams) if self._feed.is_file else self._container.demux(*streams)
        number, failure = 0, None
        try:
            for packet in incoming:
                if stopping.is_set():
                    break
                if packet.size and packet.stream_index == self._leading.index:
                    self._take(packet, number)
                    number += 1
                elif packet.size and (time := self._clock.place_sound(packet)) is not None:
                    self._cutter.add_sound(TimedPacket(packet, time))
                yield from self._events(self._cutter.closed())
        except (av.FFmpegError, Dropout, IndexError) as error:  # the last is PyAV's, where a new stream has appeared
            failure = None if isinstance(error, IndexError) else error
        if stopping.is_set() and self._feed.repeats_footage:
            self._cutter.drop_unfinished_pictures()
        self._cutter.interrupt("")
        yield from self._events(self._cutter.closed(wait_for_sound=False))
        if failure:
            raise failure
        if self._sought and not (stopping.is_set() or self._feed.failure):
            raise PositionNotFound

    def _take(self, packet: Packet[Any], number: int) -> None:
        placement = self._clock.place(packet)
        if self._is_recorded_already(packet, number, placement):
            return
        if placement.after_jump:
            self._notices.append(CLOCK_JUMPED)
        if placement.after_gap:
            self._interrupt(LOST_FOOTAGE)
        item = TimedPacket(packet, placement.time, number)
        if not packet.is_keyframe and self._picture:
            if self._cutter.is_overlong:
                self._interrupt(NO_KEYFRAME)
            self._cutter.add(item, self._clock.step)
        elif not self._picture or self._check_keyframe(self._picture, item):
            self._cutter.add_keyframe(item, self._clock.step, self._size)

    def _is_recorded_already(self, packet: Packet[Any], number: int, placement: PacketTime) -> bool:
        if sought := self._sought:
            mark, first = PacketMark.of(packet, number), sought.first
            is_same = (mark.stamp, mark.checksum) == (first.stamp, first.checksum)
            if is_same and (number == first.number or not self._feed.is_file):
                self._sought, self._first_new_number = None, number + sought.packets
                self._clock.origin = sought.started_at - placement.time
            elif number >= first.number if self._feed.is_file else mark.stamp > first.stamp or self._feed.caught_up:
                raise PositionNotFound
        return self._sought is not None or number < self._first_new_number

    def _check_keyframe(self, stream: VideoStream, keyframe: TimedPacket) -> bool:
        """Decodes a keyframe, to learn whether it is a picture at all and whether the resolution has changed."""
        if keyframe.time < self._checked_at + CHECK_INTERVAL and not self._unreadable_keyframes:
            return True
        self._checked_at = keyframe.time
        size = _decoded_size(stream, keyframe.packet)
        if size is None:
            self._unreadable_keyframes += 1
            if self._unreadable_keyframes == 1:
                self._interrupt(UNREADABLE)
            if self._unreadable_keyframes >= MAX_UNREADABLE_KEYFRAMES and not self._feed.is_file:
                raise Dropout("sends pictures that cannot be decoded")
            return False
        if size[0] * size[1] > MAX_PIXELS:
            raise Refusal(f"is {size[0]}x{size[1]}, and the limit is 8K")
        if self._size not in (None, size):
            self._notices.append(f"the source changed its resolution to {size[0]}x{size[1]}")
        self._size, self._unreadable_keyframes = size, 0
        return True

    def _interrupt(self, reason: str) -> None:
        self._cutter.interrupt(reason)
        self._notices.append(reason)

    def _events(self, closed: Iterator[ClosedSegment]) -> Iterator[RecorderEvent]:
        for segment in closed:
            if segment.leading.end > segment.leading.start:
                yield self._sealed(segment)
        while self._notices:
            yield RecorderNotice(self._notices.pop(0))

    def _sealed(self, segment: ClosedSegment) -> RecordedSegment:
        leading, reason = segment.leading, segment.leading.gap_reason
        if self._clock.catch_up():
            reason = reason or PAUSED
            self._notices.append(PAUSED)
        started_at, duration = self._clock.origin + leading.start, leading.end - leading.start
        if self.position and started_at < self.position.ended_at + ROUNDING_SECONDS:
            self._clock.origin += self.position.ended_at - started_at
            started_at, reason = self.position.ended_at, ""
        data = self._written(segment)
        first, last = leading.packets[0], leading.packets[-1]
        mark = PacketMark.of(first.packet, first.number)
        self.position = SourcePosition(mark, last.number + 1 - first.number, started_at, started_at + duration)
        return RecordedSegment(data, started_at, duration, dumps(self.position).decode(), reason)

    def _written(self, segment: ClosedSegment) -> bytes:
        """Sound that cannot be stored does not cost the pictures."""
        if self._sound:
            with suppress(av.FFmpegError, ValueError):
                return as_matroska(segment, self._leading, self._sound)
        try:
            data = as_matroska(segment, self._leading, None)
        except ValueError as error:
            if isinstance(error, av.FFmpegError):
                raise
            raise Refusal(f"is in a codec that cannot be recorded ({self._leading.codec_context.name})") from None
        if self._sound:
            self._notices.append(f"the source's sound ({self._sound.codec_context.name}) cannot be recorded")
        return data


def _decoded_size(stream: VideoStream, packet: Packet[Any]) -> PictureSize | None:
    decoder = stream.codec_context
    if not decoder.is_open:
        decoder.options, decoder.thread_count = dict(DECODER_OPTIONS), 1
        # Some cameras mark as keyframes the starts of a gradual refresh, which decode to only part of a picture.
        decoder.flags |= Flags.output_corrupt
        decoder.flags2 |= Flags2.show_all
    try:
        frames = decoder.decode(packet) or decoder.decode(None)
    except av.FFmpegError:
        frames = []
    decoder.flush_buffers()
    return (frames[0].width, frames[0].height) if frames else None
