"""Cuts a range of a video to an MP4 that common players take: 8-bit H.264 at an even rate, and stereo AAC."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import repeat
from pathlib import Path

import av
import cv2
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream
from numpy.typing import NDArray

from videoevolve.core.clock import timestamp
from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.limits import MAX_CLIP_SECONDS
from videoevolve.core.media import Span
from videoevolve.services.frames.decoding import Decoders
from videoevolve.services.frames.picture import Picture
from videoevolve.services.frames.plan import shots_at
from videoevolve.services.frames.sound import stereo_samples
from videoevolve.services.frames.source import PlacedSource, Source
from videoevolve.services.frames.timeline import SECOND, micros

LONG_EDGE = 1920
SLOWEST_RATE, USUAL_RATE, FASTEST_RATE = 20, 30, 60
"""Frames a second. A video whose own rate is outside these bounds gets the usual one."""
SOUND_RATE = 48_000
DRIFT = SOUND_RATE // 25
"""How many samples the sound may stray from its timestamps before it is moved back to them."""
BT709, LIMITED_RANGE = 1, 1


def clip_span(start: float, end: float, duration: float) -> Span:
    """The checked range of a clip. An end past the video's end is cut back to it."""
    if not 0 <= start < duration:
        raise InputError(f"a clip must start inside the video, which is {timestamp(duration)} long")
    if not start < end:
        raise InputError("a clip must end after it starts")
    span = Span(start, min(end, duration))
    if span.end - span.start > MAX_CLIP_SECONDS:
        raise TooLarge(f"a clip may last {MAX_CLIP_SECONDS / 60:g} minutes at most")
    return span


def write_clip(
    decoders: Decoders, parts: Sequence[PlacedSource], span: Span, language: str, path: Path
) -> Iterator[None]:
    """Writes a clip, yielding after each second so that the caller can give up.

    The first part sets its size and rate.
    """
    seconds = span.end - span.start
    with open_mp4(path) as output:
        pictured = [part for part in parts if part.source.probe.coding]
        rate = _frame_rate(pictured[0], span) if pictured else USUAL_RATE
        video = _video_stream(output, pictured[0].source, rate) if pictured else None
        audio = sound_stream_for(output, parts)
        times = [span.start + tick / rate for tick in range(max(1, round(seconds * rate)))]
        frames = _joined_frames(decoders, pictured, times, video) if video else iter(())
        sound = joined_sound(parts, span, language)
        for second in range(math.ceil(seconds)):
            if video:
                for tick, frame in zip(range(second * rate, (second + 1) * rate), frames, strict=False):
                    frame.pts, frame.time_base = tick, Fraction(1, rate)
                    output.mux(video.encode(frame))
            if audio:
                encode_sound(output, audio, sound, second * SOUND_RATE)
            yield
        for stream in (video, audio):
            if stream:
                output.mux(stream.encode(None))


def open_mp4(path: Path) -> OutputContainer:
    """An MP4 with its index at the front, so that a player can start before it has the whole file."""
    return av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"})


def sound_stream_for(output: OutputContainer, parts: Sequence[PlacedSource]) -> AudioStream | None:
    has_sound = any(part.source.probe.media.has_sound for part in parts)
    return output.add_stream("aac", rate=SOUND_RATE, layout="stereo") if has_sound else None


def _frame_rate(part: PlacedSource, span: Span) -> int:
    index, start, end = part.source.index, micros(span.start - part.start), micros(span.end - part.start)
    times = index.shown["time"][index.first_from(start) : index.first_from(end)]
    own = round(SECOND * (len(times) - 1) / max(1, int(times[-1] - times[0]))) if len(times) else 0
    return own if SLOWEST_RATE <= own <= FASTEST_RATE else USUAL_RATE


def _video_stream(output: OutputContainer, source: Source, rate: int) -> VideoStream:
    media = source.probe.media
    scale = min(1.0, LONG_EDGE / max(media.width, media.height))
    stream = output.add_stream("libx264", rate=rate, options={"preset": "veryfast", "crf": "20"})
    assert isinstance(stream, VideoStream)
    # Colour is kept at half the resolution, so both sides must be even.
    stream.width, stream.height = (max(2, round(side * scale) // 2 * 2) for side in (media.width, media.height))
    stream.pix_fmt = "yuv420p"
    codec = stream.codec_context
    codec.colorspace = codec.color_primaries = codec.color_trc = BT709
    codec.color_range = LIMITED_RANGE
    return stream


def _joined_frames(
    decoders: Decoders, parts: Sequence[PlacedSource], times: list[float], stream: VideoStream
) -> Iterator[VideoFrame]:
    """The picture at each time. A drop-out between two parts is black."""
    black = _converted(np.zeros((stream.height, stream.width, 3), np.uint8), stream)
    done = 0
    for part in parts:
        first, last = max(done, bisect_left(times, part.start)), bisect_left(times, part.end)
        yield from repeat(black, first - done)
        yield from _frames(decoders, part.source, [time - part.start for time in times[first:last]], stream, black)
        done = max(first, last)
    yield from repeat(black, len(times) - done)


def _frames(
    decoders: Decoders, source: Source, times: list[float], stream: VideoStream, frame: VideoFrame
) -> Iterator[VideoFrame]:
    """The picture on screen at each time. Where the video is damaged, the last good one stays, or else `frame`."""
    media = source.probe.media
    planned = [shots_at(source.index, media.gaps, (time,), Span(0.0, media.duration), 0.0) for time in times]
    wanted = (shot for shots in planned for shot in shots)
    decoded = decoders.pictures(source, wanted, LONG_EDGE, lambda picture: _converted(picture, stream))
    for shots in planned:
        frame = (next(decoded) if shots else None) or frame
        yield frame


def _converted(picture: Picture, stream: VideoStream) -> VideoFrame:
    frame = VideoFrame.from_ndarray(_fitted(picture, stream.width, stream.height), format="bgr24")
    return frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")


def _fitted(picture: Picture, width: int, height: int) -> Picture:
    """The picture at the clip's size: an odd row or column is cut off, and any other size is scaled."""
    if 0 <= picture.shape[0] - height <= 1 and 0 <= picture.shape[1] - width <= 1:
        return np.ascontiguousarray(picture[:height, :width])
    return np.asarray(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA))


def joined_sound(parts: Sequence[PlacedSource], span: Span, language: str) -> NDArray[np.int16]:
    """A row of two channels for each sample of the range. It is silent where there is no sound."""
    sound = np.zeros((max(1, round((span.end - span.start) * SOUND_RATE)), 2), np.int16)
    for part in parts:
        if part.source.probe.media.has_sound:
            start = max(span.start, part.start)
            _fill(sound[round((start - span.start) * SOUND_RATE) :], part.source.path, start - part.start, language)
    return sound


def _fill(sound: NDArray[np.int16], path: Path, start: float, language: str) -> None:
    """Copy in a file's sound from `start` on."""
    origin = round(start * SOUND_RATE)
    place: int | None = None
    for position, data in stereo_samples(path, start, language, 0, SOUND_RATE):
        if place is None or abs(position - origin - place) > DRIFT:
            place = position - origin
        if place >= len(sound):
            break
        run = np.frombuffer(data, "<i2").reshape(-1, 2)
        inside = run[max(0, -place) : len(sound) - place]
        sound[max(0, place) :][: len(inside)] = inside
        place += len(run)


def encode_sound(output: OutputContainer, stream: AudioStream, sound: NDArray[np.int16], first: int) -> None:
    """Encodes one second of the sound, from the sample `first` on."""
    if len(part := sound[first : first + SOUND_RATE]):
        frame = av.AudioFrame.from_ndarray(part.reshape(1, -1), format="s16", layout="stereo")
        frame.sample_rate, frame.pts, frame.time_base = SOUND_RATE, first, Fraction(1, SOUND_RATE)
        output.mux(stream.encode(frame))
