"""A file's sound as Whisper takes it, on the player's clock."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.audio.resampler import AudioResampler

from videoevolve.core.media import SAMPLE_RATE, Sound
from videoevolve.services.frames.container import open_media, picture_stream, read_only, sound_stream
from videoevolve.services.frames.tables import PICTURE
from videoevolve.services.frames.timeline import SECOND, may_restart, timed_packets

LONGEST, SHORTEST = 30 * SAMPLE_RATE, 20 * SAMPLE_RATE
QUIET = SAMPLE_RATE // 5
"""The length of the pause that a stretch ends in; also how far the sound may drift from its timestamps."""


def stretches(path: Path, start: float, language: str) -> Iterator[Sound]:
    """At most 30 seconds each, cut where it is quietest, so that no word is split."""
    origin = round(max(0.0, start) * SAMPLE_RATE)
    pcm = bytearray()
    for position, samples in _samples(path, start, language):
        ahead = position - origin - len(pcm) // 2
        if ahead > LONGEST:
            if pcm:
                yield _sound(origin, pcm)
            origin, pcm = position, bytearray()
        elif ahead > QUIET or (ahead > 0 and not pcm):
            pcm += bytes(2 * ahead)
        elif ahead < -QUIET or (ahead < 0 and not pcm):
            samples = samples[-2 * ahead :]
        pcm += samples
        while len(pcm) > 2 * LONGEST:
            cut = _quietest(bytes(pcm[2 * SHORTEST : 2 * LONGEST])) + SHORTEST
            yield _sound(origin, pcm[: 2 * cut])
            origin, pcm = origin + cut, pcm[2 * cut :]
    if pcm:
        yield _sound(origin, pcm)


def _sound(origin: int, pcm: bytearray) -> Sound:
    return Sound(origin / SAMPLE_RATE, (origin + len(pcm) // 2) / SAMPLE_RATE, bytes(pcm))


def _quietest(pcm: bytes) -> int:
    """The middle of the latest of the quietest pauses."""
    total = np.cumsum(np.frombuffer(pcm, "<i2").astype(np.int64) ** 2)
    energy = total[QUIET:] - total[:-QUIET]
    return len(energy) - int(energy[::-1].argmin()) + QUIET // 2


def _samples(path: Path, start: float, language: str) -> Iterator[tuple[int, bytes]]:
    """Converted samples, each run with the position of its first. Damaged packets are left out."""
    with open_media(path, unread=(PICTURE,)) as container:
        audio = sound_stream(container, language)
        if not audio:
            return
        # Joins are placed by all the streams together, as they were for the pictures.
        others = (picture_stream(container), *container.streams.audio) if may_restart(container) else ()
        streams = list({stream.index: stream for stream in (audio, *others) if stream}.values())
        read_only(container, *streams)
        shape, resampler, position = None, AudioResampler(), 0
        for packet, time, _ in timed_packets(container, *streams):
            if packet.stream_index != audio.index or time < (start - 1) * SECOND:
                continue
            position = time * SAMPLE_RATE // SECOND
            try:
                for frame in audio.decode(packet):
                    if frame.pts is not None and packet.pts is not None:
                        lag = (frame.pts - packet.pts) * packet.time_base
                        position = time * SAMPLE_RATE // SECOND + round(lag * SAMPLE_RATE)
                    if shape != (shape := (frame.format.name, frame.layout.name, frame.rate)):
                        resampler = AudioResampler("s16", "mono", SAMPLE_RATE)
                    frame.pts = None
                    for converted in resampler.resample(frame):
                        yield position, bytes(converted.planes[0])[: 2 * converted.samples]
                        position += converted.samples
            except av.FFmpegError:
                continue
