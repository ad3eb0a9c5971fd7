"""Decodes chosen pictures, with the pixels of a full decode and as little of its work as possible.

A first pass leaves out every frame that the wanted pictures do not depend on. If it meets damage, or misses a picture,
a second pass decodes every frame. Packets are known by their number in the `Index`, and a picture's anchor is the
keyframe from which it is decoded.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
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
"""Codecs whose decoder needs nothing from the container but the stream's header."""
SKIPPING = ("h264", "hevc", "mpeg2video")
"""Decoders that can be told, packet by packet, to drop a picture that no other refers to."""
PRIMED = ("h264", "hevc", "mpeg4")
"""Decoders that must see the video's first packet before any other.

That packet may hold the stream's parameters, or name an encoder whose bugs the decoder has to reproduce.
"""
UNSTAMPED = ("avi", "asf", "h264", "hevc")
"""Containers that keep no presentation times. FFmpeg cannot work those times out for H.264 or HEVC."""
REORDER_DEPTH = 16
"""The most packets by which a picture may be shown later than it is decoded."""
STRICT = {"err_detect": "explode"}
"""The option that makes a decoder raise on a damaged packet, and not conceal the damage."""


def coding_of(container: InputContainer, video: VideoStream, headers_change: bool, stamped: bool) -> Coding:
    """What a decoder of this stream needs to know. The two flags are what probing saw in the stream's packets."""
    codec, kind = video.codec_context, demuxer(container)
    order_unknown = kind in UNSTAMPED and codec.name in ("h264", "hevc") and codec.has_b_frames
    return Coding(
        video.index,
        codec.name,
        b"" if headers_change else codec.extradata or b"",
        (codec.colorspace, codec.color_range, codec.color_primaries, codec.color_trc),
        stored=kind == "mov" and codec.name in SELF_DESCRIBING and not headers_change,
        stamped=stamped and not order_unknown,
    )


def _decoder_for(coding: Coding) -> VideoCodecContext:
    decoder = cast(VideoCodecContext, av.CodecContext.create(coding.codec, "r"))
    decoder.extradata = coding.header or None
    decoder.colorspace, decoder.color_range, decoder.color_primaries, decoder.color_trc = coding.colour
    return decoder


class FrameReader:
    """Reads pictures from one file, for one caller at a time. `decoder` is one that a container has already set up."""

    def __init__(
        self, path: Path, coding: Coding, index: Index, threads: int = 1, decoder: VideoCodecContext | None = None
    ) -> None:
        self._index = index
        self._open = partial(_PacketDecoder, path, coding, index, threads, decoder)
        # While it skips frames, FFmpeg's H.264 decoder reports no error for a frame that it cannot read, and conceals
        # the loss differently from a full decode. So the first pass is strict, and the second has its own decoder.
        strict = coding.codec == "h264" and decoder is None
        self._first_pass = self._last_used = self._open(strict=strict)
        self._second_pass = None if strict else self._first_pass

    @property
    def aspect(self) -> float:
        """The shape of a pixel, as the stream last stated it."""
        return self._last_used.aspect

    def decode(self, anchor: int, wanted: Sequence[int]) -> Iterator[tuple[int, VideoFrame | None]]:
        """Yields each wanted packet with its picture, or with None where that is lost or damaged.

        `wanted` is in the order in which the pictures are shown.
        """
        time_of = self._index.time_of
        self._last_used = self._first_pass
        self._first_pass.prime(anchor)
        done = 0
        for number, frame in self._first_pass.pictures(anchor, wanted, skip=True):
            if number == wanted[done] and frame:
                yield number, frame
                done += 1
                if done == len(wanted):
                    return
                continue
            # Pictures that are shown before the keyframe refer to frames before it, so their loss is no damage.
            damaged = frame is None and time_of(number) >= time_of(anchor)
            missed = number == wanted[done] or time_of(number) > time_of(wanted[done])
            if damaged or missed:
                break
        # This starts further back, because a packet that is marked as a keyframe may not be one.
        yield from self._decode_every_frame(self._index.anchor_before(anchor, SMEAR), deque(wanted[done:]))

    def _decode_every_frame(self, start: int, pending: deque[int]) -> Iterator[tuple[int, VideoFrame | None]]:
        """The second pass. A packet with no picture of its own, such as a second field, gets the picture before it."""
        time_of = self._index.time_of
        decoder = self._last_used = self._second_pass = self._second_pass or self._open(strict=False)
        decoder.prime(start)
        last_number, last_frame = start, None
        # A strict decoder also rejects some valid streams, such as those with open groups of pictures. So unless this
        # pass finds damage too, later first passes use this decoder, and the false alarm costs time only once.
        strict_decoder, self._first_pass = self._first_pass, decoder

        def still_on_screen(number: int) -> VideoFrame | None:
            return last_frame if 0 <= time_of(number) - time_of(last_number) <= SECOND // 4 else None

        for number, frame in decoder.pictures(start, list(pending), skip=False):
            if frame is None and time_of(number) >= time_of(start):
                self._first_pass = strict_decoder
            while frame and pending and time_of(pending[0]) < time_of(number):
                passed = pending.popleft()
                yield passed, still_on_screen(passed)
            if pending and number == pending[0]:
                yield pending.popleft(), frame
            if not pending:
                return
            last_number, last_frame = number, frame
        for number in pending:
            yield number, still_on_screen(number)


class _PacketDecoder:
    """One FFmpeg decoder, with the file that it reads its packets from."""

    def __init__(
        self, path: Path, coding: Coding, index: Index, threads: int, decoder: VideoCodecContext | None, *, strict: bool
    ) -> None:
        self._coding, self._index = coding, index
        self._packets: StoredPackets | DemuxedPackets
        if coding.stored:
            self._packets = StoredPackets(path, index)
            decoder = decoder or _decoder_for(coding)
        else:
            self._packets = DemuxedPackets(path, index, coding.stream)
            decoder = self._packets.decoder
        decoder.options = DECODER_OPTIONS | (STRICT if strict else {})
        decoder.thread_count, decoder.thread_type = threads, av.codec.context.ThreadType.AUTO
        self._decoder = decoder
        self._primed = coding.codec not in PRIMED

    @property
    def aspect(self) -> float:
        return float(self._decoder.sample_aspect_ratio or 1)

    def prime(self, start: int) -> None:
        """Show the decoder the video's first packet if it needs that, before it decodes from `start`."""
        first = int(self._index.shown["anchor"][0])
        if not self._primed and start != first:
            for _ in self.pictures(first, [first], skip=False):
                pass
        self._primed = True

    def pictures(self, start: int, wanted: Sequence[int], skip: bool) -> Iterator[tuple[int, VideoFrame | None]]:
        """Decodes from `start` to the last wanted packet. A damaged picture, or one that follows it, is None."""
        times, flags = self._index.packets["time"], self._index.packets["flags"]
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
        packets = self._needed(start, last, wanted) if skip else self._read(start, last)
        for number, packet in packets:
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
        """Whether every B-frame can be left out, and not only the frames that no other refers to."""
        times = self._index.packets["time"][start : last + 1]
        has_b_frames = (times[1:] < times[:-1]).any()
        if self._coding.codec != "h264" or not has_b_frames:
            return False
        return not needs_b_frames(self._coding.header, self._contents(start, last), wanted)

    def _needed(self, start: int, last: int, wanted: set[int]) -> Iterator[tuple[int, Packet[Any]]]:
        """The packets to decode. Those of AV1 are cut down to the frames that the wanted pictures depend on.

        The packets are read twice and not kept in between, since a keyframe interval may be the whole video.
        """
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
