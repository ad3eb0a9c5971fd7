"""Each command as a whole process, with scripted models, on a 1-minute video and then with a 3-hour one beside it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Row, inputs_folder
from tests.scripted.gateway import colour_film
from tests.scripted.stack import scripted_environment, scripted_models
from tests.scripted.videos import make_video

REPEATS = 5
LONG_SECONDS = 3 * 3600
PROGRAM = Path(sys.executable).with_name("videoevolve")
TARGETS = {"--help": 0.3, "list": 0.7, "search through a server": 1.0}


def measure() -> list[Row]:
    long = inputs_folder() / "commands-3h.mp4"
    if not long.exists():
        make_video(long, LONG_SECONDS, fps=1)
    with tempfile.TemporaryDirectory() as folder, scripted_models() as (_, url):
        environment = scripted_environment(url, HOME=f"{folder}/home")

        def seconds(*arguments: object, repeats: int = REPEATS) -> list[float]:
            taken = []
            for _ in range(repeats):
                started = time.perf_counter()
                subprocess.run([PROGRAM, *map(str, arguments)], env=environment, check=True, capture_output=True)
                taken.append(time.perf_counter() - started)
            return taken

        rows = [Row("`--help`", seconds("--help"), "s", at_most=TARGETS["--help"])]
        for size, video in (("1 minute", colour_film(Path(folder, "short.mp4"), seconds=20)), ("3 hours", long)):
            exported = Path(folder, f"{size}.zip")
            timed = {
                "add": seconds("add", video, repeats=1),
                "add again": seconds("add", video),
                "list": seconds("list"),
                "show": seconds("show", video.name),
                "search": seconds("search", "lantern", "--video", video.name),
                "ask": seconds("ask", video.name, "When does the lantern appear?"),
                "doctor": seconds("doctor", repeats=1),
                "reindex": seconds("reindex", repeats=1),
                "export": seconds("export", video.name, exported, repeats=1),
                "remove": seconds("remove", video.name, repeats=1),
                "import": seconds("import", exported, repeats=1),
            }
            serve = [PROGRAM, "serve", "--port", "0", "--json"]
            with subprocess.Popen(serve, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
                server.stdout.readline()
                timed["search through a server"] = seconds("search", "lantern")
                server.terminate()
            rows += [Row(f"{name}, {size}", values, "s", at_most=TARGETS.get(name)) for name, values in timed.items()]
    return rows
