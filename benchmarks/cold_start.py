"""Whole commands with the real local models, whose files are in the page cache: what a user waits for.

First on the demo video, then with an hour of slides beside it. The hour has real vectors, and a scripted Writer to
keep this short.
"""

import os
import tempfile
import time

from benchmarks.commands import Program
from benchmarks.harness import Row
from benchmarks.lecture import lecture
from tests.scripted.speech import DEMO
from tests.scripted.stack import scripted_environment, scripted_models

REPEATS = 3
PAUSE_SECONDS = 3


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as home, scripted_models() as (_, url):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("VIDEOEVOLVE_")}
        local = Program(inherited | {"VIDEOEVOLVE_HOME": home})
        demo = {
            "add": local.seconds("add", DEMO, repeats=1),
            "ask, answered from a picture": local.seconds("ask", DEMO, "What colour is the sky?", repeats=1),
            **_queries(local, DEMO.name, "When does the ferry leave?"),
        }
        scripted = scripted_environment(url, HOME=home)
        embedding = Program({name: value for name, value in scripted.items() if "_EMBEDDING__" not in name})
        embedding.seconds("add", slides := lecture(3600, speaker=False), repeats=1)
        hour = _queries(local, slides.name, "When does a bar chart appear?")
    return [
        Row(f"{name}, real models, {size}", values, "s")
        for size, timed in (("the demo", demo), ("1 hour", hour))
        for name, values in timed.items()
    ]


def _queries(local: Program, video: str, question: str) -> dict[str, list[float]]:
    timed = {
        "list": local.seconds("list", repeats=REPEATS),
        "search": local.seconds("search", "a blue chart", repeats=REPEATS),
        "ask, answered from words": local.seconds("ask", video, question, repeats=REPEATS),
    }
    with local.serving():
        timed["search, the moment that a server starts"] = local.seconds("search", "a boat", repeats=1)
    with local.serving():
        time.sleep(PAUSE_SECONDS)
        # Each query is new, since a server remembers the vectors of recent ones.
        first, *later = (local.seconds("search", f"slide {n}", repeats=1)[0] for n in range(1 + REPEATS))
    timed[f"search through a server, its first, {PAUSE_SECONDS} s after its start"] = [first]
    return timed | {"search through a server": later}
