"""Decodes chosen pictures, with the pixels of a full decode and as little of its work as possible."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, cast

import av
from av.container import InputContainer
from av.packet import Packet
from av.video.codeccontext import VideoCodecContext
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from videoevolve.services.frames.av1 import needed_frames, only_frames
from videoevolve.services.frames.container import DECODER_OPTIONS, demuxer
from videoevolve.services.frames.damage import SMEAR
from videoevolve.services.frames.h264 import needs_b_frames
from videoevolve.services.frames.index import KEY, Index
from videoevolve.services.frames.packets import DemuxedPackets, StoredPackets
from videoevolve.services.frames.source import Coding
from videoevolve.services.frames.timeline import SECOND

SELF_DESCRIBING = ("h264", "hevc", "vp9", "libdav1d")
SKIPPING = ("h264", "hevc", "mpeg2video")
"""Decoders that can be told, packet by packet, to drop a picture that no other refers to."""
PRIMED = ("h264", "hevc", "mpeg4")
"""The first packet may hold parameters, or name an encoder whose bugs the decoder must copy, for all that follow."""
UNSTAMPED = ("avi", "asf", "h264", "hevc")
"""These keep no presentation times, and FFmpeg cannot work them out for H.264 or HEVC."""
REORDER_DEPTH = 16


def coding_of(container: InputContainer, video: VideoStream, headers_change: bool, stamped: bool) -> Coding:
    codec, kind = video.codec_context, demuxer(container)
    return Coding(
        video.index,
        codec.name,
        b"" if headers_change else codec.extradata or b"",
        (codec.colorspace, codec.color_range, codec.color_primaries, codec.color_trc),
        stored=kind == "mov" and codec.name in SELF_DESCRIBING and not headers_change,
        stamped=stamped and not (kind in UNSTAMPED and codec.name in ("h264", "hevc") and codec.has_b_frames),
    )


def _decoder_for(coding: Coding) -> VideoCodecContext:
    decoder = cast(VideoCodecContext, av.CodecContext.create(coding.codec, "r"))
    decoder.extradata = coding.header or None
    decoder.colorspace, decoder.color_range, decoder.color_primaries, decoder.color_trc = coding.colour
    return decoder


class FrameReader:
    """One decoder on one file, for one caller at a time."""

    def __init__(
        self, path: Path, coding: Coding, index: Index, threads: int = 1, decoder: VideoCodecContext | None = None
    ) -> None:
        self._coding, self._index = coding, index
        self._packets: StoredPackets | DemuxedPackets
        if coding.stored:
            self._packets = StoredPackets(path, index)
            decoder = decoder or _decoder_for(coding)
        else:
            self._packets = DemuxedPackets(path, index, coding.stream)
            decoder = self._packets.decoder
        decoder.options = dict(DECODER_OPTIONS)
        decoder.thread_count, decoder.thread_type = threads, av.codec.context.ThreadType.AUTO
        self._decoder = decoder
        self._primed = coding.codec not in PRIMED

    @property
    def aspect(self) -> float:
        """The shape of a pixel, as the stream last stated it."""
        return float(self._decoder.sample_aspect_ratio or 1)

    def decode(self, anchor: int, wanted: Sequence[int]) -> Iterator[tuple[int, VideoFrame | None]]:
        """Each wanted packet, given in the order shown, with its picture; None where that is lost or spoilt."""
        first = int(self._index.shown["anchor"][0])
        if not self._primed and anchor != first:
            deque(self._pictures(first, [first], skip=False), maxlen=0)
        self._primed = True
        done = 0
        for number, frame in self._pictures(anchor, list(wanted), skip=True):
            if number == wanted[done] and frame:
                yield number, frame
                done += 1
                if done == len(wanted):
                    return
            elif number == wanted[done] or self._time(number) > self._time(wanted[done]):
                break
        yield from self._with_care(self._index.anchor_before(anchor, SMEAR), deque(wanted[done:]))

    def _with_care(self, start: int, pending: deque[int]) -> Iterator[tuple[int, VideoFrame | None]]:
        """From further back and skipping nothing, because a packet marked as a keyframe may not be one.

        A packet that has no picture of its own, such as a second field, leaves the one before on screen.
        """
        last, held = start, None

        def on_screen(number: int) -> VideoFrame | None:
            return held if 0 <= self._time(number) - self._time(last) <= SECOND // 4 else None

        for number, frame in self._pictures(start, list(pending), skip=False):
            while frame and pending and self._time(pending[0]) < self._time(number):
                yield pending[0], on_screen(pending.popleft())
            if pending and number == pending[0]:
                yield pending.popleft(), frame
            if not pending:
                return
            last, held = number, frame
        for number in pending:
            yield number, on_screen(number)

    def _time(self, number: int) -> int:
        return int(self._index.packets["time"][number])

    def _pictures(self, start: int, wanted: list[int], skip: bool) -> Iterator[tuple[int, VideoFrame | None]]:
        rows = self._index.packets
        times, flags = rows["time"], rows["flags"]
        damaged: int | None = None
        for number, frame in self._outputs(start, set(wanted), skip):
            if frame is None or frame.is_corrupt:
                if times[number] >= times[start]:
                    damaged = number
                yield number, None
                continue
            if damaged is not None and number > damaged and flags[number] & KEY:
                damaged = None
            spoilt = damaged is not None and number >= damaged and times[number] - times[damaged] < SMEAR
            yield number, None if spoilt else frame

    def _outputs(self, start: int, wanted: set[int], skip: bool) -> Iterator[tuple[int, VideoFrame | None]]:
        """What the decoder gives, by packet number, and None for each packet that it rejects."""
        decoder, stamped = self._decoder, self._coding.stamped
        skip = skip and stamped
        last = max(wanted) + (0 if stamped else REORDER_DEPTH)
        shown = iter(range(start, len(self._index.packets)))

        def numbered(frames: list[VideoFrame]) -> Iterator[tuple[int, VideoFrame]]:
            for frame in frames:
                if (number := frame.pts if stamped else next(shown, None)) is not None:
                    yield number, frame

        spare: Literal["BIDIR", "NONREF"] = "BIDIR" if skip and self._spares_b_frames(start, last, wanted) else "NONREF"
        decoder.flush_buffers()
        for number, packet in self._needed(start, last, wanted) if skip else self._read(start, last):
            # The decoder hands a packet's timestamp on to its picture, so the number identifies it.
            packet.pts, packet.dts = number, None
            if self._coding.codec in SKIPPING:
                decoder.skip_frame = spare if skip and number not in wanted else "DEFAULT"
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                yield number, None
            else:
                yield from numbered(frames)
        with suppress(av.FFmpegError):
            yield from numbered(decoder.decode(None))

    def _read(self, start: int, last: int) -> Iterator[tuple[int, Packet[Any]]]:
        return enumerate(self._packets.read(start, last), start)

    def _contents(self, start: int, last: int) -> Iterator[tuple[int, memoryview]]:
        return ((number, memoryview(packet)) for number, packet in self._read(start, last))

    def _spares_b_frames(self, start: int, last: int, wanted: set[int]) -> bool:
        times = self._index.packets["time"][start : last + 1]
        if self._coding.codec != "h264" or not (times[1:] < times[:-1]).any():
            return False
        return not needs_b_frames(self._coding.header, self._contents(start, last), wanted)

    def _needed(self, start: int, last: int, wanted: set[int]) -> Iterator[tuple[int, Packet[Any]]]:
        """Reads twice and keeps no packet meanwhile, since a keyframe interval may be the whole video."""
        needed = None
        if self._coding.codec == "libdav1d" and last > start:
            needed = needed_frames(self._contents(start, last), wanted)
        for number, packet in self._read(start, last):
            if needed is None:
                yield number, packet
            elif number in needed:
                data = only_frames(memoryview(packet), needed[number])
                packet = Packet(len(data))  # FFmpeg's own buffer, which has the padding that decoders count on
                packet.update(data)
                yield number, packet
