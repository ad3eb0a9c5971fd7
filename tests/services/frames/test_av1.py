"""Leaving out the AV1 frames that a picture does not depend on changes none of its pixels."""

import av
import cv2
import numpy as np
import pytest

from tests.scripted.videos import make_video
from videoevolve.services.frames.av1 import needed_frames
from videoevolve.services.frames.probe import probe
from videoevolve.services.frames.reader import Reader

TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (20, 60, 3), np.uint8), (480, 160))
WANTED = [0, 21, 50, 51, 87]


def panning(path, settings=""):
    def draw(time):
        return np.ascontiguousarray(TEXTURE[round(10 * time) :, round(75 * time) :][:96, :160])

    options = {"preset": "11", "svtav1-params": settings}
    return make_video(path, 4, fps=25, gop=100, draw=draw, codec="libsvtav1", options=options)


def packets(path):
    with av.open(path) as container:
        return [memoryview(bytes(packet)) for packet in container.demux() if packet.size]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("a.mp4", ""), ("a.webm", "film-grain=10"), ("a.mkv", "pred-struct=1"), ("a.mp4", "scm=1:hierarchical-levels=3")],
)
def test_pixels_are_those_of_a_full_decode(tmp_path, name, settings):
    path = panning(tmp_path / name, settings)
    with av.open(path) as container:
        full = [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]
    found, index = probe(path, name)
    pictures = Reader(path, found.coding, index).decode(0, WANTED)
    assert [frame.to_ndarray().tobytes() for _, frame in pictures] == [full[number] for number in WANTED]


def test_few_frames_of_a_layered_stream_are_needed(tmp_path):
    needed = needed_frames(enumerate(packets(panning(tmp_path / "a.mp4"))), WANTED)
    assert needed.keys() >= set(WANTED)
    assert sum(map(len, needed.values())) < 30


@pytest.mark.parametrize("spoil", [lambda data: bytes(len(data)), lambda data: data[:5]], ids=["zeroed", "cut"])
def test_nothing_is_left_out_of_a_damaged_stream(tmp_path, spoil):
    stream = packets(panning(tmp_path / "a.mp4"))
    stream[1] = memoryview(spoil(stream[1]))
    assert needed_frames(enumerate(stream), WANTED) is None
