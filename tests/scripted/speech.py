"""Real speech for tests: the demo's narration, and lines that espeak-ng speaks."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from tests.scripted.programs import require_programs
from tests.scripted.videos import RATE

DEMO = Path(__file__).parents[2] / "examples/island.mp4"


def decoded(path):
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(path) as source:
        pieces = [out.to_ndarray()[0] for frame in source.decode(audio=0) for out in resampler.resample(frame)]
    return np.concatenate(pieces)


@cache
def narration(start=0.0, end=None):
    """ "Welcome to Puffin Island" begins at 0.8 s, and "The ferry leaves from the North Pier" runs from 9 to 13 s."""
    return decoded(DEMO)[round(start * RATE) : end and round(end * RATE)]


@cache
def spoken(text, voice="en-us"):
    require_programs("espeak-ng")
    with TemporaryDirectory() as folder:
        subprocess.run(["espeak-ng", "-v", voice, "-s", "150", "-w", f"{folder}/line.wav", text], check=True)
        return decoded(f"{folder}/line.wav")


def pause(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def sound_file(path, *tracks):
    """A Matroska file. A track is its samples, with a row for each channel, or those and a dict of its tags."""
    with av.open(f"file:{path}", "w", format="matroska") as output:
        pairs = [track if isinstance(track, tuple) else (track, {}) for track in tracks]
        layouts = ["mono" if samples.ndim == 1 else "stereo" for samples, _ in pairs]
        streams = [output.add_stream("flac", rate=RATE, layout=layout) for layout in layouts]
        packets = []
        for stream, (_, tags) in zip(streams, pairs, strict=True):
            stream.metadata.update(tags)
        for stream, layout, (samples, _) in zip(streams, layouts, pairs, strict=True):
            frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples).astype(np.float32), format="fltp", layout=layout)
            frame.sample_rate, frame.pts = RATE, 0
            packets += [packet for packet in (*stream.encode(frame), *stream.encode(None)) if packet.size]
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path
