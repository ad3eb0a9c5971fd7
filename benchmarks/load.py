"""64 callers put 5,000 queries to `make stack` while it ingests videos. The models are scripted."""

import itertools
import re
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import Row
from deploy.stack import Stack
from tests.scripted.stack import WORDS, Caller, running_stack, scripted_environment, scripted_models
from tests.scripted.videos import make_video

CALLERS, QUERIES, LIBRARY = 64, 5000, 4
SAMPLES = 20


class Load:
    def __init__(self, stack: Stack, caller: Caller, video: Path) -> None:
        self.statuses: list[int] = []
        self.seconds: list[float] = []
        self.megabytes: list[dict[str, float]] = []
        self.ingested = 0
        self.done = threading.Event()
        self._stack, self._caller, self._video = stack, caller, video
        self._numbers, self._copies = itertools.count(), itertools.count(1)
        self._library = [self._add() for _ in range(LIBRARY)]

    def call(self, caller: Caller) -> None:
        """No two questions are alike, so that whatever is kept for each one shows as growth."""
        while not self.done.is_set() and (number := next(self._numbers)) < QUERIES:
            question = {"question": f"When does {WORDS[number % len(WORDS)]} {number} appear?"}
            started = time.perf_counter()
            self.statuses.append(caller.ask(self._library[number % LIBRARY], question).status_code)
            self.seconds.append(time.perf_counter() - started)
            if number % (QUERIES // SAMPLES) == 0:
                processes = self._stack.processes.items()
                self.megabytes.append(
                    {name: psutil.Process(it.pid).memory_info().rss / 2**20 for name, it in processes}
                )

    def ingest(self) -> None:
        """Each video is removed once it is ready, so that the library keeps its size."""
        while not self.done.is_set():
            self._caller.delete(f"/v1/videos/{self._add()}").raise_for_status()
            self.ingested += 1

    def _add(self) -> str:
        """Padding after the end of the file makes it a new video."""
        copy = self._video.with_name("copy.mp4")
        copy.write_bytes(self._video.read_bytes() + bytes(8 * next(self._copies)))
        return self._caller.add(copy)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch, scripted_models() as (_, url):
        video = make_video(Path(scratch, "video.mp4"), 300, fps=1)
        with running_stack(Path(scratch, "stack"), scripted_environment(url)) as (stack, caller):
            load = Load(stack, caller, video)
            callers = [Caller(stack.url, stack.token) for _ in range(CALLERS)]
            started = time.perf_counter()
            with ThreadPoolExecutor(CALLERS + 1) as pool:
                ingesting = pool.submit(load.ingest)
                try:
                    list(pool.map(load.call, callers))
                finally:
                    load.done.set()
                elapsed = time.perf_counter() - started
                ingesting.result()
            logged = stack.log("gateway").read_text()
    server_errors = len(re.findall(r" 5\d\d in ", logged))
    early, late = load.megabytes[SAMPLES // 4], load.megabytes[-1]
    grown = max(late, key=lambda name: late[name] - early[name])
    quantiles = statistics.quantiles(load.seconds, n=100)
    answered = f"{load.statuses.count(200):,} of {QUERIES:,} answered, beside {load.ingested} five-minute ingests"
    memory = f"{sum(late.values()):.0f} MB in all; {grown} grew most, by {late[grown] - early[grown]:.0f} MB"
    return [
        Row(f"Load, {CALLERS} callers: 5xx responses", [server_errors], "", note=answered),
        Row(
            "Load: answers a second",
            [QUERIES / elapsed],
            "/s",
            note=f"p50 {quantiles[49]:.1f} s, p99 {quantiles[98]:.1f} s",
        ),
        Row(
            "Load: memory at the end, over that a quarter in",
            [sum(late.values()) / sum(early.values())],
            note=memory,
        ),
    ]
