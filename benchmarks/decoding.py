"""One scaled picture every 2 s, from opening the file to pixels in memory, against the fastest peer on each file."""

import gc
import hashlib
import statistics
import time
from functools import partial
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from benchmarks.decoders import EXACT, SMEARING, first_round, peers
from benchmarks.footage import FPS, footage
from benchmarks.harness import Row, ratios, side_by_side
from videoevolve.core.media import Sampling, Span
from videoevolve.services.frames.decoding import Decoders
from videoevolve.services.frames.picture import Picture, render
from videoevolve.services.frames.plan import sample_shots
from videoevolve.services.frames.probe import probe
from videoevolve.services.frames.source import Geometry, Source

SECONDS = 50
TIMES = range(0, SECONDS, 2)
KINDS = (("H.264", 250), ("H.264", 60), ("HEVC", 250), ("VP9", 250), ("AV1", 250))


def ours(path: Path, sampling: Sampling) -> list[Picture | None]:
    """Includes the pass over the file that builds the index."""
    source = Source(path, *probe(path, path.name))
    shots = sample_shots(source.index, (), Span(0, SECONDS), sampling)
    return list(Decoders().pictures(source, shots, sampling.long_edge, lambda picture: picture))


def full_decode(path: Path) -> list[Picture]:
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        frames = (frame for index, frame in enumerate(container.decode(video=0)) if index % (2 * FPS) == 0)
        return [render(frame, Geometry(), 1.0, 896, VideoReformatter()) for frame in frames]


def digest(pictures: list[Picture] | list[Picture | None]) -> str:
    return hashlib.sha256(b"".join(bytes(picture) for picture in pictures)).hexdigest()


def measure() -> list[Row]:
    gc.freeze()  # a collection of what torch imported takes longer than some of these runs
    rows, exact_ratios, unsmeared_ratios = [], [], []
    for height in (720, 1080):
        for codec, interval in KINDS:
            path = footage(codec, height, interval, SECONDS)
            others = {name: lambda make=make, path=path: make(path)(TIMES) for name, make in peers().items()}
            timed = first_round(others, len(TIMES))
            fastest = min(timed, key=timed.__getitem__)
            seconds = side_by_side({"peer": others[fastest], "ours": partial(ours, path, Sampling())})
            own = statistics.median(seconds["ours"])
            unsmeared_ratios.append(min(spent for name, spent in timed.items() if name != SMEARING) / own)
            note = f"{own:.2f} s against {fastest}"
            name = f"Sampling {height}p {codec}, a keyframe every {interval} frames"
            rows.append(Row(name, ratios(seconds["peer"], seconds["ours"]), at_least=1, note=note))

            started = time.perf_counter()
            exact = ours(path, Sampling(mode="exact"))
            took = time.perf_counter() - started
            exact_ratios.append(min(spent for name, spent in timed.items() if name in EXACT) / took)
            if height == 720 and digest(exact) != digest(full_decode(path)):
                raise AssertionError(f"exact sampling of {path.name} differs from a full decode")
    means = [statistics.geometric_mean(values) for values in zip(*(row.values for row in rows), strict=True)]
    note = f"{min(exact_ratios):.2f} to {max(exact_ratios):.2f} by file; at 720p checked against a full decode"
    return [
        *rows,
        Row("Sampling, geometric mean", means, at_least=2),
        Row("The same against peers that drop no referenced frame", [statistics.geometric_mean(unsmeared_ratios)]),
        Row("Exact-time sampling against exact peers", [statistics.geometric_mean(exact_ratios)], note=note),
    ]
