"""One scaled picture every 2 s, from opening the file to pixels in memory, against the fastest peer on each file.

The files are generated, and where `reel_search` finds the reel, also encoded from that.
"""

import gc
import statistics
import time
from functools import partial
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from benchmarks.decoders import EXACT, SMEARING, first_round, peers
from benchmarks.footage import FPS, footage, transcoded
from benchmarks.harness import Row, ratios, side_by_side
from benchmarks.reel_search import REEL
from videoevolve.core.media import Sampling, Span
from videoevolve.services.frames.decoding import Decoders
from videoevolve.services.frames.picture import Picture, render
from videoevolve.services.frames.plan import sample_shots
from videoevolve.services.frames.probe import probe
from videoevolve.services.frames.source import Geometry, Source
from videoevolve.services.frames.timeline import SECOND

SECONDS = 50
TIMES = range(0, SECONDS, 2)
KINDS = (("H.264", 250), ("H.264 veryfast", 250), ("H.264", 60), ("HEVC", 250), ("VP9", 250), ("AV1", 250))


def ours(path: Path, sampling: Sampling) -> dict[int, Picture | None]:
    """By frame number. Includes the pass over the file that builds the index."""
    source = Source(path, *probe(path, path.name))
    shots = sample_shots(source.index, (), Span(0, SECONDS), sampling)
    pictures = Decoders().pictures(source, shots, sampling.long_edge, lambda picture: picture)
    return dict(zip((round(shot.time * FPS / SECOND) for shot in shots), pictures, strict=True))


def check(path: Path, exact: dict[int, Picture | None]) -> None:
    """Both modes must give the pixels of a full decode."""
    assert list(exact) == [second * FPS for second in TIMES]
    sampled = [exact, ours(path, Sampling())]
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for number, frame in enumerate(container.decode(video=0)):
            for picture in (pictures[number] for pictures in sampled if number in pictures):
                assert np.array_equal(picture, render(frame, Geometry(), 1.0, 896, VideoReformatter())), (path, number)


def compare(kind: str, files: dict[str, Path]) -> list[Row]:
    rows, exact_ratios, unsmeared_ratios = [], [], []
    for label, path in files.items():
        others = {name: lambda make=make, path=path: make(path)(TIMES) for name, make in peers().items()}
        timed = first_round(others, len(TIMES))
        fastest = min(timed, key=timed.__getitem__)
        seconds = side_by_side({"peer": others[fastest], "ours": partial(ours, path, Sampling())})
        own = statistics.median(seconds["ours"])
        unsmeared_ratios.append(min(spent for name, spent in timed.items() if name != SMEARING) / own)
        note = f"{own:.2f} s against {fastest}"
        rows.append(Row(f"Sampling {label}", ratios(seconds["peer"], seconds["ours"]), note=note))

        started = time.perf_counter()
        exact = ours(path, Sampling(mode="exact"))
        took = time.perf_counter() - started
        exact_ratios.append(min(spent for name, spent in timed.items() if name in EXACT) / took)
        if "720p" in label:
            check(path, exact)
    means = [statistics.geometric_mean(values) for values in zip(*(row.values for row in rows), strict=True)]
    note = f"{min(exact_ratios):.2f} to {max(exact_ratios):.2f} by file; at 720p checked against a full decode"
    return [
        *rows,
        Row(f"Sampling {kind}, geometric mean", means),
        Row("The same against peers that drop no referenced frame", [statistics.geometric_mean(unsmeared_ratios)]),
        Row("Exact-time sampling against exact peers", [statistics.geometric_mean(exact_ratios)], note=note),
    ]


def measure() -> list[Row]:
    gc.freeze()  # a collection of what torch imported takes longer than some of these runs
    generated = {
        f"{height}p {codec}, a keyframe every {interval} frames": footage(codec, height, interval, SECONDS)
        for height in (720, 1080)
        for codec, interval in KINDS
    }
    rows = compare("generated footage", generated)
    if not REEL.is_dir():
        return rows
    codecs = ("H.264", "HEVC", "VP9", "AV1")
    real = {f"the reel as 720p {codec}": transcoded(REEL / "reel.mp4", codec, SECONDS) for codec in codecs}
    return rows + compare("the reel", real)
