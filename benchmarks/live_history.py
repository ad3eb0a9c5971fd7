"""Whether a live source grows: 48 hours of scripted footage, of which 6 are kept.

The models are scripted, and the frames service and the store are real. Segments last a minute, change colour now and
then, and have screen text that never repeats; a tenth have speech. A picture is sampled every 15 seconds. Each figure
compares the last hours with those just after the first footage was dropped. `BENCHMARK_HOURS=4` runs a shorter history,
of which an eighth is kept.
"""

import asyncio
import gc
import os
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.harness import Row
from tests.scripted.live import ORIGIN, EndlessWriter, scripted_library, segment
from tests.scripted.writer import COLOURS

HOURS = float(os.environ.get("BENCHMARK_HOURS", "48"))
SEGMENT_SECONDS = 60
PERIODS = 16
"""The history is measured in this many periods, and two of them are kept."""
SAMPLING = {"interval": 15.0, "long_edge": 64}


@dataclass(frozen=True)
class Period:
    cpu_seconds: float
    """For each segment."""
    memory_bytes: int
    disk_bytes: int
    search_seconds: float


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


async def history(home: Path) -> list[Period]:
    colours, count, periods = list(COLOURS), round(HOURS * 3600 / SEGMENT_SECONDS / PERIODS), []
    async with scripted_library(home, writer=EndlessWriter(), sampling=SAMPLING) as library:
        library.services.embedding.calls = deque(maxlen=1)
        feed = await library.live.open("camera", keep=HOURS * 3600 / 8)
        for period in range(PERIODS):
            started = time.process_time()
            for number in range(period * count, (period + 1) * count):
                data = segment(colours[number // 3 % len(colours)], SEGMENT_SECONDS, sound=number % 10 == 0, fps=1)
                await feed.append(data, ORIGIN + number * SEGMENT_SECONDS, SEGMENT_SECONDS)
                await feed.caught_up()
            built = time.process_time()
            assert (await library.search(feed.video_id, "red", 5)).hits
            searched = time.process_time()
            gc.collect()
            memory = psutil.Process().memory_info().rss
            periods.append(Period((built - started) / count, memory, disk_bytes(home), searched - built))
    return periods


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as home:
        periods = asyncio.run(history(Path(home)))
    figures = (
        ("CPU time of a new segment", "cpu_seconds", 1e-3, "ms"),
        ("Resident memory", "memory_bytes", 1e6, "MB"),
        ("Disk", "disk_bytes", 1e6, "MB"),
        ("CPU time of the first search of a new version", "search_seconds", 1e-3, "ms"),
    )
    for name, field, scale, unit in figures:
        values = [getattr(period, field) / scale for period in periods]
        early, late = statistics.mean(values[3:6]), statistics.mean(values[-3:])
        note = f"{early:.0f} {unit}, then {late:.0f}; by period: {' '.join(f'{value:.0f}' for value in values)}"
        yield Row(f"{name}: late over early in {HOURS:g} hours", [late / early], note=note)
