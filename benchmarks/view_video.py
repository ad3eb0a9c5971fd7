"""16 pictures from random windows of a 2-hour file. Peers keep the file open between windows, as the service does.

Only our side also encodes JPEG.
"""

import asyncio
import random
import statistics
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.decoders import Grab, first_round, peers
from benchmarks.footage import footage
from benchmarks.harness import Row, ratios, side_by_side
from videoevolve.core.media import Span
from videoevolve.services.frames.service import FrameService

FRAMES = 16
LONG, SHORT = 7200, 600
LENGTHS = (5, 10, 20, 30, 60, 120)


def windows(within: float) -> list[list[float]]:
    """The middles of equal cells. Starts fall alike among the keyframes of the long and the short file."""
    places, phases = random.Random(0), random.Random(1)
    starts = [50 * places.randrange(int(within) // 50 - 3) + phases.uniform(0, 50) for _ in LENGTHS]
    return [
        [start + length * (cell + 0.5) / FRAMES for cell in range(FRAMES)]
        for start, length in zip(starts, LENGTHS, strict=True)
    ]


def ours(service: FrameService, path: Path) -> Grab:
    media = asyncio.run(service.link(path))

    def grab(times: Sequence[float]) -> int:
        cell = times[1] - times[0]
        span = Span(times[0] - cell / 2, times[-1] + cell / 2)
        if (count := len(asyncio.run(service.frames_at(media.id, tuple(times), span, 896, cell / 4)))) != FRAMES:
            raise AssertionError(f"got {count} of {FRAMES} pictures")
        return count

    return grab


def view(grab: Grab, within: float) -> int:
    return sum(grab(times) for times in windows(within))


def measure() -> list[Row]:
    rows = []
    for interval in (250, 60):
        long, short = (footage("H.264", 720, interval, seconds) for seconds in (LONG, SHORT))
        others = {name: partial(view, make(long), LONG) for name, make in peers().items()}
        first = first_round(others, FRAMES * len(LENGTHS))
        fastest = min(first, key=first.__getitem__)
        with tempfile.TemporaryDirectory() as folder:
            service = FrameService(Path(folder))
            seconds = side_by_side(
                {
                    "peer": others[fastest],
                    "long": partial(view, ours(service, long), LONG),
                    "short": partial(view, ours(service, short), SHORT),
                }
            )
        name = f"`view_video`, 720p H.264, a keyframe every {interval} frames"
        note = f"{statistics.median(seconds['long']) / len(LENGTHS):.2f} s a window against {fastest}"
        rows.append(Row(name, ratios(seconds["peer"], seconds["long"]), note=note))
        rows.append(Row(f"{name}: 2 hours over 10 minutes", ratios(seconds["long"], seconds["short"])))
    return rows
