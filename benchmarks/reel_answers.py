"""Whether the guided policy's accuracy on the reel holds when its questions are put in other words.

The reel and its memory are those of `reel_search`; `questions.jsonl` lies beside it. The wordings are model-written.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path

from benchmarks.harness import Row, inputs_folder
from benchmarks.reel_search import REEL
from videoevolve import Client
from videoevolve.settings import load_settings

WORDINGS = json.loads((Path(__file__).parent / "questions" / "reel_wordings.json").read_text())


def reworded(text: str, capability: str, turn: int) -> str:
    clock, anchor = re.search(r"(\d+):(\d\d)", text), re.search('"(.*)"', text)
    minutes, seconds = map(int, clock.groups()) if clock else (0, 0)
    wording = WORDINGS[capability][turn % len(WORDINGS[capability])]
    return wording.format(m=minutes, s=seconds, total=60 * minutes + seconds, anchor=anchor and anchor[1])


def measure() -> list[Row]:
    if not REEL.is_dir():
        print(f"| Answers on the reel | skipped | {REEL} is absent; set REEL |")
        return []
    rows = [json.loads(line) for line in (REEL / "questions.jsonl").read_text().splitlines()]
    home = os.environ.get("VIDEOEVOLVE_HOME") or inputs_folder() / "reel"
    turns: Counter[str] = Counter()
    right: Counter[str] = Counter()
    with Client(settings=load_settings(home=home, profile="local")) as client:
        video = client.add(REEL / "reel.mp4")
        for row in rows:
            other = reworded(row["question"], row["capability"], turns[row["capability"]])
            turns[row["capability"]] += 1
            for name, text in (("as worded", row["question"]), ("reworded", other)):
                right[name] += client.ask(video.id, text, row["options"]).option == row["answer"]
    return [
        Row(f"Answers on the reel: {name}", [100 * count / len(rows)], "%", note=f"{len(rows)} questions")
        for name, count in right.items()
    ]
