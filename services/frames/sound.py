"""A file's sound as Whisper takes it, on the player's clock."""

import re
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.layout import AudioLayout
from av.audio.resampler import AudioResampler
from av.audio.stream import AudioStream
from av.stream import Disposition

from videoevolve.core.errors import InputError
from videoevolve.core.languages import language_code
from videoevolve.core.media import SAMPLE_RATE, Sound, SoundTrack
from videoevolve.services.frames.channels import downmix
from videoevolve.services.frames.container import demux_only, open_media, picture_stream, sound_stream
from videoevolve.services.frames.timeline import SECOND, may_restart, timed_packets

LONGEST, SHORTEST = 30 * SAMPLE_RATE, 20 * SAMPLE_RATE
"""The bounds on the length of a stretch, in samples. The cut is made at the quietest place between them."""
QUIET = SAMPLE_RATE // 5
"""A fifth of a second, in samples: the length of the pause that is looked for, and the most that sound may drift."""
WIDTH = 4
"""The bytes of one sample before it is mixed down: two channels of 16 bits."""
UNNAMED_LAYOUT = re.compile(r"\d+ channels")


def sound_tracks(path: Path, language: str) -> tuple[SoundTrack, ...]:
    """Every track that can be decoded, beginning with the one that a player would choose for this language."""
    with open_media(path) as container:
        main = sound_stream(container, language)
        if not main:
            return ()
        tracks = [
            SoundTrack(number, _title(stream), "" if stream is main else _reason_to_skip(stream, main))
            for number, stream in enumerate(container.streams.audio, 1)
        ]
        first = tracks.pop(container.streams.audio.index(main))
    return (first, *tracks)


def _title(stream: AudioStream) -> str:
    title = stream.metadata.get("title") or stream.metadata.get("name", "")
    return " ".join("".join(filter(str.isprintable, title)).split())


def _reason_to_skip(stream: AudioStream, main: AudioStream) -> str:
    if not stream.codec_context or not stream.rate:
        return "its codec cannot be decoded"
    if stream.disposition & (Disposition.comment | Disposition.visual_impaired):
        return "it is a commentary or an audio description"
    own, chosen = language_code(stream.language or ""), language_code(main.language or "")
    return f"it is in another language, {own}" if own and chosen and own != chosen else ""


def stretches(path: Path, start: float, language: str, track: int = 0) -> Iterator[Sound]:
    """The sound from `start` on, in stretches of at most 30 seconds that end in pauses, so that no word is split."""
    origin = round(max(0.0, start) * SAMPLE_RATE)
    pcm = bytearray()
    for position, samples in stereo_samples(path, start, language, track, SAMPLE_RATE):
        # These samples may belong after the end of what is gathered (a hole), or before it (an overlap).
        ahead = position - origin - len(pcm) // WIDTH
        if ahead > LONGEST:
            if pcm:
                yield _sound(origin, pcm)
            origin, pcm = position, bytearray()
        elif ahead > QUIET or (ahead > 0 and not pcm):
            pcm += bytes(WIDTH * ahead)
        elif ahead < -QUIET or (ahead < 0 and not pcm):
            samples = samples[-WIDTH * ahead :]
        pcm += samples
        while len(pcm) > WIDTH * LONGEST:
            cut = _quietest(bytes(pcm[WIDTH * SHORTEST : WIDTH * LONGEST])) + SHORTEST
            yield _sound(origin, pcm[: WIDTH * cut])
            origin, pcm = origin + cut, pcm[WIDTH * cut :]
    if pcm:
        yield _sound(origin, pcm)


def _sound(origin: int, pcm: bytearray) -> Sound:
    return Sound(origin / SAMPLE_RATE, (origin + len(pcm) // WIDTH) / SAMPLE_RATE, downmix(bytes(pcm)))


def _quietest(pcm: bytes) -> int:
    """The sample in the middle of the quietest pause. Of equally quiet ones, the last is taken."""
    total = np.cumsum(np.frombuffer(pcm, "<i2").astype(np.int64) ** 2)[1::2]
    energy = total[QUIET:] - total[:-QUIET]
    return len(energy) - int(energy[::-1].argmin()) + QUIET // 2


def _resampler(layout: AudioLayout, rate: int) -> AudioResampler:
    """A resampler to 16 bits, which also mixes a surround layout down to stereo.

    Channels without a layout are a recorder's microphones. FFmpeg would guess a layout and drop some, so they are left
    for `_two_channels`. The bass channel, which FFmpeg drops by default, is kept: it may be a microphone too.
    """
    if layout.nb_channels > 2 and not UNNAMED_LAYOUT.fullmatch(layout.name):
        return AudioResampler("s16", "stereo", rate, options={"lfe_mix_level": "1"})
    return AudioResampler("s16", None, rate)


def _two_channels(frame: AudioFrame) -> bytes:
    """A frame as interleaved stereo. Of more than two channels, the odd ones go left and the even ones right.

    Mono is doubled here, because FFmpeg would make it 3 dB quieter.
    """
    channels = frame.layout.nb_channels
    samples = np.frombuffer(bytes(frame.planes[0]), "<i2", channels * frame.samples)
    if channels <= 2:
        return samples.repeat(2 // channels).tobytes()
    sides = [samples.reshape(-1, channels)[:, side::2].mean(axis=1) for side in (0, 1)]
    return np.stack(sides, axis=1).astype("<i2").tobytes()


def stereo_samples(path: Path, start: float, language: str, track: int, rate: int) -> Iterator[tuple[int, bytes]]:
    """Runs of interleaved 16-bit stereo, each with the position of its first sample. Damaged packets are left out.

    Tracks count from 1, and track 0 is the one that a player would choose for the language.
    """
    with open_media(path) as container:
        if not 0 <= track <= len(container.streams.audio):
            raise InputError(f"the video has no sound track {track}")
        audio = container.streams.audio[track - 1] if track else sound_stream(container, language)
        if not audio:
            return
        # Joins are placed by all the streams together, as they were for the pictures.
        others = (picture_stream(container), *container.streams.audio) if may_restart(container) else ()
        streams = list({stream.index: stream for stream in (audio, *others) if stream}.values())
        demux_only(container, *streams)
        shape, resampler, position = None, AudioResampler(), 0
        for packet, time, _ in timed_packets(container, *streams):
            if packet.stream_index != audio.index or time < (start - 1) * SECOND:
                continue
            position = time * rate // SECOND
            try:
                for frame in audio.decode(packet):
                    if frame.pts is not None and packet.pts is not None:
                        lag = (frame.pts - packet.pts) * packet.time_base
                        position = time * rate // SECOND + round(lag * rate)
                    frame_shape = (frame.format.name, frame.layout.name, frame.rate)
                    if frame_shape != shape:
                        shape, resampler = frame_shape, _resampler(frame.layout, rate)
                    frame.pts = None
                    for converted in resampler.resample(frame):
                        yield position, _two_channels(converted)
                        position += converted.samples
            except av.FFmpegError:
                continue
