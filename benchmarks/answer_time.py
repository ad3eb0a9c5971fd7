"""How long a question takes with the default models once they are loaded, and the memory that they hold.

The questions are every eighth one on two long recordings of `talks/`, and every fifth one of `album/`.
"""

import json
import os
import time
from pathlib import Path

import psutil

from benchmarks.harness import Row, inputs_folder
from videoevolve import Client
from videoevolve.settings import load_settings

MEDIA = Path(__file__).parents[2] / "shared/media"
SETS = {"said": ("talks", ("reading-en", "dialogue-s01_e23"), 8), "seen": ("album", ("objects", "rooms"), 5)}
"""For each kind of question: its folder, its recordings, and how many questions to step by."""


def measure() -> list[Row]:
    if not MEDIA.is_dir():
        print(f"| Time of a question | skipped | {MEDIA} is absent |")
        return []
    rows, peak = [], 0.0
    home = os.environ.get("VIDEOEVOLVE_HOME") or inputs_folder() / "answers"
    with Client(settings=load_settings(home=home, profile="local")) as client:
        for kind, (folder, names, step) in SETS.items():
            lines = (MEDIA / folder / "questions.jsonl").read_text().splitlines()
            questions = [row for row in map(json.loads, lines) if Path(row["video"]).stem in names][::step]
            videos = {name: client.add(MEDIA / folder / name).id for name in {row["video"] for row in questions}}
            seconds = []
            for row in questions:
                started = time.perf_counter()
                client.ask(videos[row["video"]], row["question"])
                seconds.append(time.perf_counter() - started)
                peak = max(peak, _resident_gigabytes())
            warm = seconds[1:]  # the first question loads the models
            rows.append(Row(f"A question on what is {kind}", warm, "s", note=f"{len(warm)} questions"))
    return [*rows, Row("Memory after any of them, with the tokenizers' processes", [peak], "GB")]


def _resident_gigabytes() -> float:
    process = psutil.Process()
    return sum(each.memory_info().rss for each in (process, *process.children())) / 1e9
