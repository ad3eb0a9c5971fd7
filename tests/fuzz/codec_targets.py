"""Fuzz targets for the H.264 and AV1 header parsers. Each takes any bytes, and raises if a property fails."""

import functools
import random
import tempfile
from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np

from tests.scripted.videos import make_video
from videoevolve.services.frames.av1 import needed_frames, only_frames
from videoevolve.services.frames.h264 import needs_b_frames
from videoevolve.services.frames.probe import probe
from videoevolve.services.frames.reader import FrameReader

FRAMES = 24
HEADER_REACH = 24
"""Damage goes to this many of a packet's first bytes, where its headers are."""
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 24, 3), np.uint8), (192, 96))
FOLDER = tempfile.TemporaryDirectory(prefix="videoevolve-fuzz-")

X264_CHOICES = {
    "bframes": (1, 2, 3, 7, 16),
    "b-adapt": (0, 0, 1),
    "b-pyramid": ("none", "strict", "normal"),
    "ref": (1, 1, 1, 3),
    "weightp": (0, 1, 2),
    "cabac": (0, 1),
    "slices": (1, 3),
    "keyint": (7, 100),
    "open-gop": (0, 1),
    "repeat-headers": (0, 1),
}
SVT_CHOICES = {
    "hierarchical-levels": (2, 3, 4, 5),
    "film-grain": (0, 10),
    "scm": (0, 1),
    "enable-overlays": (0, 1),
    "keyint": (9, 100),
    "irefresh-type": (1, 2),
}
SEED_SETTINGS = (
    ("libx264", "b-adapt=0"),
    ("libx264", "b-adapt=0:cabac=0:b-pyramid=none:weightp=0"),
    ("libsvtav1", "hierarchical-levels=3"),
    ("libsvtav1", "scm=1:film-grain=10"),
)


def panning(time):
    """With a fade, for which encoders weight their references."""
    return (TEXTURE[round(10 * time) :, round(75 * time) :][:64, :64] * (1 - 0.5 * time)).astype(np.uint8)


class Clip:
    def __init__(self, codec, settings):
        options = {"x264-params": settings} if codec == "libx264" else {"preset": "11", "svtav1-params": settings}
        path = Path(FOLDER.name, "encoded.mp4")
        make_video(path, 1, fps=FRAMES, gop=100, draw=panning, codec=codec, options=options)
        found, self.index = probe(path, path.name)
        self.coding, self.data = found.coding, path.read_bytes()
        self.pictures = self.full_decode(self.data)

    def damaged(self, edits):
        """The file's bytes. Each three bytes of `edits` give a packet, a place in it, and the bits to flip there."""
        data = bytearray(self.data)
        for packet, place, bits in zip(edits[::3], edits[1::3], edits[2::3], strict=False):
            row = self.index.packets[packet % FRAMES]
            data[row["position"] + place % min(HEADER_REACH, int(row["size"]))] ^= bits
        return bytes(data)

    def packets(self, data):
        return [data[row["position"] : row["position"] + row["size"]] for row in self.index.packets]

    def full_decode(self, data):
        """The pixels of each packet's picture, where a decoder that skips nothing gives one."""
        decoder = av.CodecContext.create(self.coding.codec, "r")
        decoder.extradata, decoder.thread_count = self.coding.header, 1
        frames = []
        for number, content in enumerate(self.packets(data)):
            packet = av.Packet(len(content))
            packet.update(content)
            packet.pts = number
            with suppress(av.FFmpegError):
                frames += decoder.decode(packet)
        with suppress(av.FFmpegError):
            frames += decoder.decode(None)
        return {frame.pts: pixels(frame) for frame in frames}

    def sampled(self, data, picks):
        """The pixels that the product reads for some pictures, or None for one that it reports as lost."""
        path = Path(FOLDER.name, "sampled.mp4")
        path.write_bytes(data)
        reader, rows = FrameReader(path, self.coding, self.index), self.index.shown
        rows = rows[sorted({pick % len(rows) for pick in picks})]
        found = {}
        for anchor in dict.fromkeys(rows["anchor"].tolist()):
            for number, frame in reader.decode(anchor, rows["packet"][rows["anchor"] == anchor].tolist()):
                found[number] = frame and pixels(frame)
        return found


def pixels(frame):
    return frame.to_ndarray(format="rgb24").tobytes()


@functools.cache
def seed_clip(number):
    return Clip(*SEED_SETTINGS[number])


def headers(data):
    """The parsers never raise, whatever the bytes of a stream's header or of one of its packets."""
    if len(data) < 2:
        return
    clip = seed_clip(data[0] % len(SEED_SETTINGS))
    parts = [clip.coding.header, *clip.packets(clip.data)]
    which = data[1] % len(parts)
    flips = data[2:].ljust(len(parts[which]), b"\0") if data[0] < 128 else data[2:]
    parts[which] = bytes(byte ^ flip for byte, flip in zip(parts[which].ljust(len(flips)), flips, strict=False))
    header, *packets = parts
    views = [memoryview(packet) for packet in packets]
    assert needs_b_frames(header, enumerate(views), {0}) in (True, False)
    for number, places in (needed_frames(enumerate(views), {5, FRAMES - 1}) or {}).items():
        assert 0 < len(only_frames(views[number], places)) <= len(views[number])


def valid_streams(data):
    """Whatever an encoder's settings, every sampled picture is there, with the pixels of a full decode."""
    rng = random.Random(data)
    codec, choices = rng.choice((("libx264", X264_CHOICES), ("libsvtav1", SVT_CHOICES)))
    clip = Clip(codec, ":".join(f"{name}={rng.choice(values)}" for name, values in choices.items()))
    for first in range(FRAMES):
        for number, found in clip.sampled(clip.data, [first, *rng.sample(range(FRAMES), rng.randrange(3))]).items():
            assert found == clip.pictures[number], f"packet {number} differs"


def damaged_streams(data):
    """Leaving frames out never spoils a picture that a full decode of a damaged stream gets right.

    A picture that the damage reaches has no right pixels: the decoder conceals it from whichever frames it holds.
    """
    if len(data) < 3:
        return
    clip = seed_clip(data[0] % len(SEED_SETTINGS))
    damaged = clip.damaged(data[3:15])
    full = clip.full_decode(damaged)
    for number, found in clip.sampled(damaged, data[1:3]).items():
        if found is not None and full.get(number) == clip.pictures[number]:
            assert found == full[number], f"packet {number} differs"
