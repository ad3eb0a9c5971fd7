"""What one `add` costs in a library of 2,000 short videos, over what it costs in one of 200.

The models are scripted. Each library has its files in one folder, and the two take turns. A figure is the CPU time of
the process that does the work: the command, the one with the `Client`, or the server. `BENCHMARK_SIZES=20,60` sets
other sizes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.commands import many
from benchmarks.harness import Row, inputs_folder, ratios
from tests.scripted.stack import Caller, scripted_environment, scripted_models

SIZES = tuple(map(int, os.environ.get("BENCHMARK_SIZES", "200,2000").split(",")))
REPEATS = 5
BATCH = 8
"""The adds in one measurement of a process that stays, which is enough for the system's coarse CPU clock."""
SPARE = 2 * (REPEATS + 1) * BATCH + REPEATS + 1
COMMAND = [sys.executable, "-m", "videoevolve"]
ADDER = """
import sys
from videoevolve import Client
with Client() as client:
    for line in sys.stdin:
        print(client.add(line.strip()).status, flush=True)
"""
Add = Callable[[], float]


class GrownLibrary:
    """A library of some size, and files beside its own that it does not have yet."""

    def __init__(self, folder: Path, size: int, models_url: str) -> None:
        films, home = inputs_folder() / f"growth-films-{size}", inputs_folder() / f"growth-library-{size}"
        if not home.exists():  # it is filled once, and copied for each run
            shutil.rmtree(films, ignore_errors=True)
            files = [many(films, size + SPARE) / "0.mp4", *(films / f"{number}.mp4" for number in range(1, size))]
            environment = scripted_environment(models_url, HOME=str(folder / "filling"))
            subprocess.run([*COMMAND, "add", *files], env=environment, check=True, capture_output=True)
            shutil.move(folder / "filling", home)
        shutil.copytree(home, folder / str(size))
        self.environment = scripted_environment(models_url, HOME=str(folder / str(size)), API_KEY="benchmark")
        self.new_files = (films / f"{number}.mp4" for number in range(size, size + SPARE))

    @contextmanager
    def command(self) -> Iterator[Add]:
        def add() -> float:
            before = os.times()
            subprocess.run(
                [*COMMAND, "add", next(self.new_files)], env=self.environment, check=True, capture_output=True
            )
            after = os.times()
            return after.children_user + after.children_system - before.children_user - before.children_system

        yield add

    @contextmanager
    def client(self) -> Iterator[Add]:
        with self._running(sys.executable, "-c", ADDER) as process:

            def add(file: Path) -> None:
                print(file, file=process.stdin, flush=True)
                assert process.stdout.readline() == "ready\n"

            yield lambda: self._cpu_seconds(process, add)

    @contextmanager
    def rest(self) -> Iterator[Add]:
        with self.serving() as (process, caller):
            yield lambda: self._cpu_seconds(process, caller.add)

    @contextmanager
    def serving(self) -> Iterator[tuple[subprocess.Popen[str], Caller]]:
        with (
            self._running(*COMMAND, "serve", "--port", "0", "--json") as process,
            Caller(json.loads(process.stdout.readline())["url"], "benchmark") as caller,
        ):
            caller.post("/v1/search", json={"query": "video"})  # so that the server's own first search is over
            yield process, caller

    @contextmanager
    def _running(self, *command: str) -> Iterator[subprocess.Popen[str]]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=self.environment, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()

    def _cpu_seconds(self, process: subprocess.Popen[str], add: Callable[[Path], object]) -> float:
        times = psutil.Process(process.pid).cpu_times
        before = sum(times()[:2])
        for _ in range(BATCH):
            add(next(self.new_files))
        return (sum(times()[:2]) - before) / BATCH


def measure() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder, scripted_models() as (_, url):
        subjects = [GrownLibrary(Path(folder), size, url) for size in SIZES]
        for name, way in (
            ("command", GrownLibrary.command),
            ("Client", GrownLibrary.client),
            ("REST", GrownLibrary.rest),
        ):
            with ExitStack() as stack:
                adds = [stack.enter_context(way(subject)) for subject in subjects]
                _, *turns = [[add() for add in adds] for _ in range(REPEATS + 1)]  # the first turn warms up
            small, large = zip(*turns, strict=True)
            note = f"{1000 * min(large):.0f} and {1000 * min(small):.0f} ms of CPU at best"
            label = f"`add` through the {name}: {SIZES[1]} videos over {SIZES[0]}".replace("the REST", "REST")
            rows.append(Row(label, ratios(large, small), note=note))
    return rows
