"""Joins a range of a live source's segments into one MP4 for a player, without encoding the pictures again."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av  # noqa: F401  (before its parts, or two threads that import it can deadlock)
import numpy as np
from av.container import OutputContainer
from av.stream import Stream
from numpy.typing import NDArray

from videoevolve.core.media import Span
from videoevolve.services.frames.clips import SOUND_RATE, encode_sound, joined_sound, open_mp4, sound_stream_for
from videoevolve.services.frames.container import open_media
from videoevolve.services.frames.source import PlacedSource
from videoevolve.services.frames.timeline import SECOND, packets

TICKS = 90_000
"""The ticks in a second of the MP4's picture track."""


def can_copy(parts: Sequence[PlacedSource]) -> bool:
    """Whether the parts are one stream of H.264, which every browser plays."""
    codings = [part.source.probe.coding for part in parts]
    sizes = {(part.source.probe.media.width, part.source.probe.media.height) for part in parts}
    headers = {coding.header for coding in codings if coding}
    return all(each and each.codec == "h264" and each.stamped for each in codings) and len(sizes) == len(headers) == 1


def write_excerpt(parts: Sequence[PlacedSource], span: Span, language: str, path: Path) -> Iterator[None]:
    """Time 0 is the span's start: an edit list hides the pictures from the keyframe before it. Yields after each part.

    The sound is encoded, since cameras send codecs that browsers do not play and drop-outs have to become silence.
    """
    shown = [_shown_ticks(part, span) for part in parts]
    every = np.concatenate(shown)
    stamps = zip(every.tolist(), _decoding_ticks(every).tolist(), strict=True)
    with open_mp4(path) as output:
        video = _stream_like(output, parts[0])
        audio = sound_stream_for(output, parts)
        sound, second = joined_sound(parts, span, language), 0
        for part, own in zip(parts, shown, strict=True):
            assert part.source.probe.coding
            with open_media(part.source.path) as container:
                read = packets(container, container.streams[part.source.probe.coding.stream])
                for _, packet, (pts, dts) in zip(own, read, stamps, strict=False):
                    packet.duration = round((packet.duration or 0) * packet.time_base * TICKS)
                    packet.pts, packet.dts, packet.time_base, packet.stream = pts, dts, Fraction(1, TICKS), video
                    output.mux(packet)
            while audio and second < math.ceil(min(part.end, span.end) - span.start):
                encode_sound(output, audio, sound, second * SOUND_RATE)
                second += 1
            yield
        if audio:
            output.mux(audio.encode(None))


def _shown_ticks(part: PlacedSource, span: Span) -> NDArray[np.int64]:
    """When each packet is shown, in the file's order, as far as the last one that the span needs."""
    seconds = part.source.index.packets["time"] / SECOND + part.start - span.start
    needed = np.flatnonzero(seconds < span.end - span.start)
    return np.asarray(np.round(seconds[: needed[-1] + 1 if len(needed) else 0] * TICKS), np.int64)


def _decoding_ticks(shown: NDArray[np.int64]) -> NDArray[np.int64]:
    """Rising times, none later than its packet's. Matroska does not store them, so they are worked out here."""
    steps = np.arange(len(shown))
    rising = np.maximum.accumulate(np.sort(shown) - steps) + steps
    return np.asarray(rising - (rising - shown).max(initial=0))


def _stream_like(output: OutputContainer, part: PlacedSource) -> Stream:
    assert part.source.probe.coding
    with open_media(part.source.path) as container:
        stream: Stream = output.add_stream_from_template(
            container.streams[part.source.probe.coding.stream], opaque=True
        )
    stream.time_base = Fraction(1, TICKS)
    return stream
