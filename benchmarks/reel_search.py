"""How often `search` finds the right moment of a long video, with the default local models.

REEL names a folder with `reel.mp4` and `moments.jsonl` (`query`, `start`, `end`). A hit is right when the middle of
its interval lies in that range. The memory is built once, in VIDEOEVOLVE_HOME if that is set.
"""

import json
import os
from pathlib import Path

from benchmarks.harness import Row, inputs_folder
from videoevolve import Client
from videoevolve.settings import load_settings

REEL = Path(os.environ.get("REEL") or Path(__file__).parents[2] / "shared/media/reel")
DEPTHS = {"first": 1, "in the top five": 5}


def measure() -> list[Row]:
    if not REEL.is_dir():
        print(f"| Search of the reel | skipped | {REEL} is absent; set REEL |")
        return []
    moments = [json.loads(line) for line in (REEL / "moments.jsonl").read_text().splitlines()]
    home = os.environ.get("VIDEOEVOLVE_HOME") or inputs_folder() / "reel"
    right = []
    with Client(settings=load_settings(home=home, profile="local")) as client:
        video = client.add(REEL / "reel.mp4")
        for moment in moments:
            hits = client.search(moment["query"], video.id, top_k=5).hits
            right.append([moment["start"] <= (hit.start + hit.end) / 2 <= moment["end"] for hit in hits])
    return [
        Row(
            f"Search of the reel: right moment {name}",
            [100 * sum(any(each[:depth]) for each in right) / len(right)],
            "%",
            note=f"{len(right)} queries",
        )
        for name, depth in DEPTHS.items()
    ]
