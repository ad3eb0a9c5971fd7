"""What every benchmark shares: timing, and the row that it reports."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("videoevolve")


@dataclass(frozen=True)
class Row:
    """One line of the printed table. `values` are repeats of one figure; their median and range are shown."""

    name: str
    values: Sequence[float]
    unit: str = "x"
    note: str = ""

    def __str__(self) -> str:
        median = statistics.median(self.values)
        spread = f" ({min(self.values):.3g} to {max(self.values):.3g})" if len(self.values) > 1 else ""
        return f"| {self.name} | {median:.3g} {self.unit}{spread} | {self.note} |"


def side_by_side(contenders: Mapping[str, Callable[[], object]], repeats: int = 3) -> dict[str, list[float]]:
    """Wall seconds of each contender. They take turns, so that a busy moment hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, work in contenders.items():
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    return seconds


def run_alone(*command: str | Path) -> tuple[float, float]:
    """The wall seconds and peak gigabytes of a whole process, which gets an empty data folder."""
    with tempfile.TemporaryDirectory() as home:
        started = time.perf_counter()
        with subprocess.Popen(command, env=os.environ | {"VIDEOEVOLVE_HOME": home}, stdout=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def ratios(slower: Sequence[float], faster: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(slower, faster, strict=True)]


def inputs_folder() -> Path:
    """Where generated inputs are kept between runs."""
    folder = Path(tempfile.gettempdir()) / "videoevolve-benchmarks"
    folder.mkdir(exist_ok=True)
    return folder
