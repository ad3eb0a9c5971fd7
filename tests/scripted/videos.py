"""Small videos made with PyAV alone."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from functools import wraps

import av
import cv2
import numpy as np

from videoevolve.core.media import Sampling, join_gaps
from videoevolve.core.memory.hierarchy import macro_spans

RATE = 16_000
BITS = 16


def stamp(time, size=(160, 96)):
    """A picture whose upper half spells `time`, in hundredths of a second, as black and white bars."""
    width, height = size
    picture = np.full((height, width, 3), (40, 90, 160), np.uint8)
    bits = round(time * 100) >> (np.arange(width) * BITS // width) & 1
    picture[: height // 2] = 255 * bits[:, None]
    return picture


def read_stamp(jpeg):
    """The time that `stamp` drew."""
    bars = cv2.resize(pixels(jpeg), (BITS, 4), interpolation=cv2.INTER_AREA)[0, :, 1] > 127
    return sum(int(bit) << place for place, bit in enumerate(bars)) / 100


def pixels(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def card(text, size=(320, 180), background=(255, 255, 255)):
    """Black text on a plain ground, large enough for OCR."""
    width, height = size
    picture = np.full((height, width, 3), background, np.uint8)
    (across, up), _ = cv2.getTextSize(text or " ", cv2.FONT_HERSHEY_SIMPLEX, 1, 2)
    scale = min(0.9 * width / across, 0.25 * height / up)
    corner = (round((width - across * scale) / 2), round((height + up * scale) / 2))
    return cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 2, cv2.LINE_AA)


def tone(times, pitch=440):
    return 0.3 * np.sin(2 * np.pi * pitch * times)


def on_its_own_thread(encode):
    """Run as root, SVT-AV1 leaves its caller's thread, and all that it later starts, at real-time priority."""

    @wraps(encode)
    def run(*arguments, **options):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(encode, *arguments, **options).result()

    return run


@on_its_own_thread
def make_video(
    path,
    seconds,
    fps=5,
    size=(160, 96),
    draw=None,
    sound=None,
    *,
    times=None,
    start=0.0,
    codec="libx264",
    sound_codec="aac",
    gop=None,
    options=None,
    container_options=None,
    prepare=None,
):
    """Write a video, in the container that the extension names, and return its path.

    `draw(time)` gives an RGB array of `size` (default: `stamp`); `size=None` makes a file of sound only.
    `sound` is True for a tone, or maps an array of times to samples between -1 and 1.
    `times` replaces the even frame times, `start` shifts every timestamp, and `prepare(stream)` may tag the stream.
    """
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as output:
        if size:
            defaults = {"preset": "veryfast", "sc_threshold": "0"} if codec == "libx264" else {}
            video = output.add_stream(codec, rate=fps, options=defaults | (options or {}))
            video.width, video.height, video.pix_fmt = *size, "yuv420p"
            video.gop_size, video.thread_count = gop or 4 * fps, 1
            tick = Fraction(1, 1000 if times else fps)
            video.codec_context.time_base = tick
            if prepare:
                prepare(video)
        if sound:
            audio = output.add_stream(sound_codec, rate=RATE, layout="mono")
        packets = []
        if size:
            for time in times or [index / fps for index in range(max(1, round(seconds * fps)))]:
                frame = av.VideoFrame.from_ndarray(draw(time) if draw else stamp(time, size), format="rgb24")
                frame.pts, frame.time_base = round((start + time) / tick), tick
                packets += video.encode(frame)
            packets += video.encode(None)
        if sound:
            samples = (tone if sound is True else sound)(np.arange(round(seconds * RATE)) / RATE)
            frame = av.AudioFrame.from_ndarray(np.asarray(samples, np.float32)[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, round(start * RATE), Fraction(1, RATE)
            packets += [*audio.encode(frame), *audio.encode(None)]
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def remux(source, path, tracks=(), container_options=None):
    """Copy a video into another container. Each track is `(language, subtitle file)`, and is added as it is."""
    with ExitStack() as stack:
        output = stack.enter_context(av.open(f"file:{path}", "w", container_options=container_options or {}))
        packets = []
        for language, file in [(None, source), *tracks]:
            container = stack.enter_context(av.open(f"file:{file}"))
            copies = [output.add_stream_from_template(stream, opaque=True) for stream in container.streams]
            if language:
                copies[0].metadata["language"] = language
            packets += [(packet, copies[packet.stream_index]) for packet in container.demux() if packet.size]
        for packet, stream in sorted(packets, key=lambda pair: (pair[0].dts or 0) * pair[0].time_base):
            packet.stream = stream
            output.mux(packet)
    return path


async def sample_all(frames, media, **sampling):
    """The frames and the gaps of a whole video, through the port."""
    windows = [window async for window in frames.sample(media.id, Sampling(**sampling), macro_spans(media.duration))]
    gaps = join_gaps(gap for window in windows for gap in window.gaps)
    return [frame for window in windows for frame in window.frames], gaps
