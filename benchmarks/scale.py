"""A whole `videoevolve add` process on 10 hours against 1 hour, and on files past the limits. Models are scripted.

The pictures are tiny, so that decoding does not hide what grows with the length. The rates are a camera's, 30 pictures
and 48 kHz AAC, since the tables of an MP4 grow with those.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.harness import Row, inputs_folder, ratios
from tests.scripted.stack import scripted_environment, scripted_models

REPEATS = 3
FIGURES = (("time", "s"), ("processor time", "s"), ("peak memory", "MB"))
MEMORY_CAP, SECONDS_CAP = 2 * 2**30, 30
"""For the refusals: the size of the process's data, and its processor time."""
CLIP = "-f lavfi -i testsrc2=s=64x36:r=30 -f lavfi -i anullsrc=r=48000:cl=mono -t 32 -g 60 -c:v libx264 -crf 40"
HUGE = "-f lavfi -i color=s=10240x5760 -frames:v 1 -c:v libx264 -preset ultrafast"


class TimedRun(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def measure() -> list[Row]:
    with scripted_models() as (_, url):
        short, long = zip(*([_add(_hours(hours), url) for hours in (1, 10)] for _ in range(REPEATS)), strict=True)
        rows = []
        for place, (name, unit) in enumerate(FIGURES):
            one, ten = ([run[place] for run in runs] for runs in (short, long))
            note = f"{median(ten):.0f} {unit} and {median(one):.0f} {unit}"
            rows.append(Row(f"`add`, 10 hours over 1: {name}", ratios(ten, one), note=note))
        for name, path, cause in (("49 hours", _hours(49), "48 hours"), ("10K", _made("10k.mp4", HUGE.split()), "8K")):
            run = _add(path, url, refusal=cause)
            note = f"{run.processor_seconds:.1f} s of processor time, {run.megabytes:.0f} MB"
            rows.append(Row(f"`add`, refusing {name}", [run.seconds], "s", note=note))
    return rows


def _hours(count: int) -> Path:
    clip = _made("scale-clip.mp4", CLIP.split())
    return _made(f"scale-{count}h.mp4", ["-stream_loop", "-1", "-i", str(clip), "-t", str(3600 * count), "-c", "copy"])


def _made(name: str, arguments: list[str]) -> Path:
    if not (path := inputs_folder() / name).exists():
        draft = path.with_name(f"draft-{name}")
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments, "-threads", "1", draft], check=True)
        draft.replace(path)
    return path


def _add(path: Path, url: str, refusal: str = "") -> TimedRun:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as output:
        command, started = [sys.executable, "-m", "videoevolve", "add", path], time.perf_counter()
        process = subprocess.Popen(command, env=scripted_environment(url, HOME=home), stdout=output, stderr=output)
        if refusal:
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, seconds = os.waitstatus_to_exitcode(status), time.perf_counter() - started
        output.seek(0)
        said = output.read()
    if process.returncode != (2 if refusal else 0) or refusal not in said:
        raise RuntimeError(f"adding {path.name} ended with {process.returncode}: {said[-500:]}")
    return TimedRun(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
