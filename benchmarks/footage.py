"""Footage for the decoding benchmarks. Of the generated kind, one keyframe interval is encoded and then copied."""

import os
import subprocess
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.harness import inputs_folder
from tests.scripted.videos import on_its_own_thread

FPS = 30
ENCODERS = {
    "H.264": ("libx264", "mp4", {"x264-params": "scenecut=0"}),
    "H.264 veryfast": ("libx264", "mp4", {"preset": "veryfast", "x264-params": "scenecut=0"}),
    "HEVC": ("libx265", "mp4", {"preset": "ultrafast", "x265-params": "scenecut=0:log-level=none"}),
    "VP9": ("libvpx-vp9", "webm", {"deadline": "realtime", "cpu-used": "8", "crf": "34", "b": "0"}),
    "AV1": ("libsvtav1", "mp4", {"preset": "10"}),
}


def footage(codec: str, height: int, interval: int, seconds: float) -> Path:
    """A camera panning over a textured scene, with moving things and grain. `interval` is in frames."""
    name, extension = f"{codec}-{height}-{interval}", ENCODERS[codec][1]
    piece = _cached(f"{name}.{extension}", lambda path: _encode(path, codec, height, interval))
    copies = round(seconds * FPS / interval)
    return _cached(f"{name}-x{copies}.{extension}", lambda path: _repeat(piece, path, interval, copies))


def transcoded(source: Path, codec: str, seconds: float) -> Path:
    """A stretch of a real video at 720p, as ffmpeg's defaults encode it (VP9 at a bearable speed)."""
    encoder, extension, _ = ENCODERS[codec]
    command = ["ffmpeg", "-v", "error", "-y", "-ss", "900", "-i", str(source), "-t", str(seconds), "-an"]
    command += ["-vf", f"fps={FPS},scale=1280:720,setsar=1,format=yuv420p", "-c:v", encoder]
    command += ["-cpu-used", "5"] if codec == "VP9" else []

    def encode(path: Path) -> None:
        subprocess.run([*command, path], check=True, capture_output=True)

    return _cached(f"{source.stem}-{codec}-{seconds}.{extension}", encode)


def _cached(name: str, make: Callable[[Path], None]) -> Path:
    path = inputs_folder() / name
    if not path.exists():
        draft = path.with_name(f"draft-{name}")
        make(draft)
        draft.replace(path)
    return path


@on_its_own_thread
def _encode(path: Path, codec: str, height: int, frames: int) -> None:
    os.environ["SVT_LOG"] = "0"
    random, width = np.random.default_rng(0), height * 16 // 9
    size = (width + 3 * frames, height + frames)
    layers = (
        cv2.resize(random.normal(0, depth, (size[1] // cell, size[0] // cell, 3)).astype(np.float32), size)
        for cell, depth in ((160, 45), (24, 18), (4, 8))
    )
    scene = np.clip(128 + sum(layers), 0, 255).astype(np.uint8)
    grain = random.integers(0, 5, (height + 64, width + 64, 3), np.uint8)
    things = random.random((12, 7))
    encoder, _, options = ENCODERS[codec]
    with av.open(path, "w") as output:
        stream = output.add_stream(encoder, rate=FPS, options=options)
        stream.width, stream.height, stream.pix_fmt, stream.gop_size = width, height, "yuv420p", frames
        for index in range(frames):
            move = np.array([[1, 0, -2.6 * index], [0, 1, -0.7 * index]])
            picture = cv2.warpAffine(scene, move, (width, height))
            for x, y, across, down, *colour in things:
                centre = (int((x + across * index / 200) % 1 * width), int((y + down * index / 400) % 1 * height))
                cv2.circle(picture, centre, height // 14, [255 * value for value in colour], -1, cv2.LINE_AA)
            top, left = random.integers(0, 64, 2)
            picture = cv2.add(picture, grain[top : top + height, left : left + width])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        output.mux(stream.encode(None))


def _repeat(piece: Path, path: Path, frames: int, copies: int) -> None:
    with av.open(piece) as source, av.open(path, "w") as output:
        original = source.streams.video[0]
        stream = output.add_stream_from_template(original, opaque=True)
        packets = [(bytes(p), p.pts, p.dts, p.duration, p.is_keyframe) for p in source.demux(original) if p.size]
        for copy in range(copies):
            shift = round(Fraction(copy * frames, FPS) / original.time_base)
            for data, pts, dts, duration, key in packets:
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.duration, packet.is_keyframe = pts + shift, dts + shift, duration, key
                packet.stream, packet.time_base = stream, original.time_base
                output.mux(packet)
