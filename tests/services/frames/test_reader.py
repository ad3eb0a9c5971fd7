"""Leaving out the frames that a picture does not depend on changes none of its pixels."""

import av
import cv2
import numpy as np
import pytest

from tests.fuzz.codec_targets import seed_clip
from tests.scripted.videos import make_video
from videoevolve.core.media import Sampling, Span
from videoevolve.services.frames.av1 import needed_frames
from videoevolve.services.frames.h264 import needs_b_frames
from videoevolve.services.frames.plan import sample_shots
from videoevolve.services.frames.probe import probe
from videoevolve.services.frames.reader import FrameReader

TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (20, 60, 3), np.uint8), (480, 160))
WANTED = [0, 21, 50, 51, 87]
SPOILERS = {"zeroed": lambda data: bytes(len(data)), "cut": lambda data: data[:5]}


def panning(time):
    """With a fade, for which encoders weight their references."""
    return (TEXTURE[round(10 * time) :, round(75 * time) :][:96, :160] * min(1, 1.6 - 0.3 * time)).astype(np.uint8)


def av1(path, settings=""):
    options = {"preset": "11", "svtav1-params": settings}
    return make_video(path, 4, fps=25, gop=100, draw=panning, codec="libsvtav1", options=options)


def h264(path, settings=""):
    return make_video(path, 4, fps=25, gop=100, draw=panning, options={"x264-params": f"b-adapt=0:{settings}"})


def packets(path):
    with av.open(path) as container:
        return [memoryview(bytes(packet)) for packet in container.demux() if packet.size]


def full_decode(path):
    with av.open(path) as container:
        return [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("a.mp4", ""), ("a.webm", "film-grain=10"), ("a.mkv", "pred-struct=1"), ("a.mp4", "scm=1:hierarchical-levels=3")],
)
def test_av1_pixels_are_those_of_a_full_decode(tmp_path, name, settings):
    path = av1(tmp_path / name, settings)
    found, index = probe(path, name)
    pictures, full = FrameReader(path, found.coding, index).decode(0, WANTED), full_decode(path)
    assert [frame.to_ndarray().tobytes() for _, frame in pictures] == [full[number] for number in WANTED]


def test_few_frames_of_a_layered_stream_are_needed(tmp_path):
    needed = needed_frames(enumerate(packets(av1(tmp_path / "a.mp4"))), WANTED)
    assert needed.keys() >= set(WANTED)
    assert sum(map(len, needed.values())) < 30


@pytest.mark.parametrize("mode", ["cheapest", "exact"])
@pytest.mark.parametrize(
    ("name", "settings", "spared"),
    [
        ("a.mp4", "", True),
        ("a.mkv", "slices=3:cabac=0", True),
        ("a.flv", "b-pyramid=strict:weightp=2", True),
        ("a.mp4", "bframes=7:repeat-headers=1", True),
        ("a.mp4", "ref=2", False),
        ("a.mp4", "tff=1", False),
        ("a.ts", "", False),
    ],
)
def test_h264_pixels_are_those_of_a_full_decode(tmp_path, name, settings, spared, mode):
    path = h264(tmp_path / name, settings)
    found, index = probe(path, name)
    wanted = [shot.packet for shot in sample_shots(index, (), Span(0, 3.5), Sampling(0.7, mode=mode))]
    full = dict(zip(index.shown["packet"].tolist(), full_decode(path), strict=True))
    pictures = FrameReader(path, found.coding, index).decode(0, wanted)
    assert [frame.to_ndarray().tobytes() for _, frame in pictures] == [full[number] for number in wanted]
    needed = needs_b_frames(found.coding.header, enumerate(packets(path)), wanted)
    assert needed != (spared and mode == "cheapest")


@pytest.mark.parametrize("damage", SPOILERS)
def test_nothing_is_left_out_of_a_damaged_stream(tmp_path, damage):
    def spoilt(path):
        return ((n, memoryview(SPOILERS[damage](data)) if n == 1 else data) for n, data in enumerate(packets(path)))

    assert needed_frames(spoilt(av1(tmp_path / "av1.mp4")), WANTED) is None
    path = h264(tmp_path / "h264.mp4")
    assert needs_b_frames(probe(path, "a")[0].coding.header, spoilt(path), [0])


@pytest.mark.parametrize("place", range(5, 24))
def test_damage_to_an_h264_reference_is_not_concealed_differently_from_a_full_decode(place):
    clip, damaged_packet = seed_clip(1), 5
    data = clip.damaged([damaged_packet, place, 0b10100100])
    full = clip.full_decode(data)
    for pick in range(len(clip.pictures)):
        for number, found in clip.sampled(data, [pick]).items():
            assert found is None or number not in full or found == full[number], f"packet {number} differs"


def test_a_valid_stream_with_open_groups_is_decoded_in_full_at_most_once(tmp_path, monkeypatch):
    path = h264(tmp_path / "a.mp4", "open-gop=1:keyint=7:bframes=2:b-pyramid=normal:ref=3")
    found, index = probe(path, "a")
    reader, passes = FrameReader(path, found.coding, index), []
    in_full = reader._decode_every_frame
    monkeypatch.setattr(reader, "_decode_every_frame", lambda *given: passes.append(given) or in_full(*given))
    pictures = [next(reader.decode(anchor, [packet]))[1] for _, packet, anchor in index.shown.tolist()]
    assert [frame.to_ndarray().tobytes() for frame in pictures] == full_decode(path)
    assert len(passes) == 1
