"""Places packets on the player's clock, which starts at zero and never runs backwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.packet import Packet
from av.stream import Stream

SECOND = 1_000_000
"""Times are whole microseconds inside this service, so that they compare exactly."""

LONGEST_PACKET = 3600 * SECOND
"""A packet that claims to last longer than this is taken to have no length."""
LONGEST_PAUSE = 600 * SECOND
"""A jump forward by more than this is taken for a join of two recordings, and not for a pause."""


def micros(seconds: float) -> int:
    return round(seconds * SECOND)


def may_restart(container: InputContainer) -> bool:
    """Whether timestamps may jump, as where MPEG recordings were joined end to end."""
    return bool(container.format.flags & cast(int, Flags.ts_discont.value))


def timed_packets(container: InputContainer, *streams: Stream) -> Iterator[tuple[Packet[Any], int, int]]:
    """Each packet with its start and end in microseconds, as far as the file can be read.

    Where recordings were joined, the timestamps jump. Later packets are then shifted to follow the earlier ones.
    """
    shift = -(container.start_time or 0)  # what is added to a timestamp, since the latest join
    restarts = may_restart(container)
    decode_lengths = container.format.name.startswith("mov")
    # AVI keeps no presentation times, and those that FFmpeg makes up for these codecs are another packet's.
    in_avi = streams if container.format.name == "avi" else ()
    guessed = {each.index for each in in_avi if each.codec_context and each.codec_context.name in ("h264", "hevc")}
    # For each stream: its time unit, its own shift, how far it has got, and its last packet's time of decoding.
    ticks = {stream.index: float(stream.time_base or 0) * SECOND for stream in streams}
    shifts = dict.fromkeys(ticks, shift)
    ends = dict.fromkeys(ticks, 0)
    orders: dict[int, int] = {}
    for packet in packets(container, *streams):
        which = packet.stream_index
        tick = ticks[which]
        stamp = packet.dts if packet.pts is None or which in guessed else packet.pts
        if stamp is None:
            start = ends[which]
        else:
            raw = round(stamp * tick)
            if restarts and packet.stream.type != "subtitle":
                order = raw if packet.dts is None else round(packet.dts * tick)
                reached = max(ends.values())
                earliest = orders.get(which, order + shifts[which]) - SECOND // 2
                if not earliest <= order + shifts[which] <= reached + LONGEST_PAUSE:
                    # The first stream to cross a join sets the shift and the others follow, to stay in step.
                    if not earliest <= order + shift <= reached + LONGEST_PAUSE:
                        shift = reached - raw
                    shifts[which] = shift
                orders[which] = order + shifts[which]
            start = raw + shifts[which]
        length = round((packet.duration or 0) * tick)
        if decode_lengths and length > SECOND // 4 and packet.pts is not None and packet.dts is not None:
            # MP4 counts a packet's length from its time of decoding. A reordered picture is shown later than that.
            length -= round((packet.pts - packet.dts) * tick)
        end = start + length if 0 < length < LONGEST_PACKET else start
        if end > ends[which]:
            ends[which] = end
        yield packet, start, end


def packets(container: InputContainer, *streams: Stream) -> Iterator[Packet[Any]]:
    """The packets of these streams. Damage is read past, until the demuxer has failed 100 times in a row."""
    failures, demuxed = 0, container.demux(*streams)
    while failures < 100:
        try:
            packet = next(demuxed)
        except av.FFmpegError:
            failures, demuxed = failures + 1, container.demux(*streams)
            continue
        except (StopIteration, IndexError):  # the second is PyAV's, at the end of a file in which a stream appeared
            return
        if packet.size:
            failures = 0
            yield packet
