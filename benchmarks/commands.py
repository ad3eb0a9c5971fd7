"""Each command as a whole process, with scripted models, on a 1-minute video and then with a 3-hour one beside it.

The long one has small pictures, and is padded to 1 GB. `frames` writes every picture, `transcript` reads a cue for
every 4 seconds, `eval` asks 20 questions, and `rebuild` and `reindex` find their models' output cached. Last, 200 more
short videos are added.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import mcp
import pysubs2

from benchmarks.harness import Row, inputs_folder
from tests.scripted.gateway import colour_film
from tests.scripted.stack import WORDS, scripted_environment, scripted_models
from tests.scripted.videos import make_video

REPEATS = 5
PROGRAM = Path(sys.executable).with_name("videoevolve")
TOOLS = {
    "get_macro_events": {},
    "get_subgraph": {"macro_id": "m1"},
    "search_nodes": {"query": "lantern"},
    "search_by_time": {"start_sec": 10, "end_sec": 50},
    "read_document": {"doc_ids": ["m1::e0"]},
    "get_keyframes": {"doc_ids": ["m1"], "max_images": 4},
    "view_video": {"start_sec": 10, "end_sec": 50, "frames": 16},
}


@dataclass(frozen=True)
class Program:
    environment: dict[str, str]

    def seconds(self, *arguments: object, repeats: int = REPEATS) -> list[float]:
        taken = []
        for _ in range(repeats):
            started = time.perf_counter()
            subprocess.run([PROGRAM, *map(str, arguments)], env=self.environment, check=True, capture_output=True)
            taken.append(time.perf_counter() - started)
        return taken

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Yields the server's URL as soon as it is announced."""
        command = [PROGRAM, "serve", "--port", "0", "--json"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            try:
                yield json.loads(run.stdout.readline())["url"]
            finally:
                run.terminate()


def small_and_large(folder: str) -> list[tuple[str, Path, int]]:
    """Each one's label, file and seconds."""
    long = inputs_folder() / "commands-3h-1GB.mp4"
    if not long.exists():
        make_video(long, 3 * 3600, fps=1)
        with long.open("ab") as file:
            file.write(_skipped(bytes(10**9)))
    return [("1 minute", colour_film(Path(folder, "short.mp4"), seconds=20), 60), ("3 hours", long, 3 * 3600)]


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, scripted_models() as (_, url):
        program = Program(scripted_environment(url, HOME=f"{folder}/home"))
        seconds = program.seconds
        rows = [Row("`--help`", seconds("--help"), "s")]
        for size, video, duration in small_and_large(folder):
            own = Path(folder, size)
            own.mkdir()
            baseline = ("--baseline", "uniform", "--out", own / "baseline")
            timed = {
                "frames": seconds("frames", video, "--out", own / "frames", repeats=1),
                "transcript": seconds("transcript", video, "--subtitles", _subtitles(own, duration), repeats=1),
                "add --dry-run": seconds("add", video, "--dry-run", repeats=1),
                "add": seconds("add", video, repeats=1),
                "add again": seconds("add", video),
                "list": seconds("list"),
                "show": seconds("show", video.name),
                "search": seconds("search", "lantern", "--video", video.name),
                "ask": seconds("ask", video.name, "When does the lantern appear?"),
                "doctor": seconds("doctor", repeats=1),
                "rebuild": seconds("rebuild", video.name, repeats=1),
                "reindex": seconds("reindex", repeats=1),
                "export": seconds("export", video.name, own / "memory.zip", repeats=1),
                "remove": seconds("remove", video.name, repeats=1),
                "import": seconds("import", own / "memory.zip", repeats=1),
                "eval": seconds("eval", _questions(own, video), "--out", own / "results", repeats=1),
                "eval --baseline": seconds("eval", _questions(own, video), *baseline, repeats=1),
                "add --augment": seconds("add", video, "--augment", "uniform", repeats=1),
            }
            started = time.perf_counter()
            with program.serving():
                timed["serve, until it answers"] = [time.perf_counter() - started]
                timed["search through a server"] = seconds("search", "lantern")
            rows += [Row(f"{name}, {size}", values, "s") for name, values in timed.items()]
            rows += asyncio.run(_mcp_calls(program, video, size))
        timed = {
            "add": seconds("add", many(Path(folder, "many"), 200), repeats=1),
            "list": seconds("list", repeats=3),
            "search": seconds("search", "lantern", repeats=3),
            "doctor": seconds("doctor", repeats=1),
        }
    return rows + [Row(f"{name}, 200 videos", values, "s") for name, values in timed.items()]


async def _mcp_calls(program: Program, video: Path, size: str) -> list[Row]:
    """With the official client, over standard input and output."""
    calls = {"add_video": {"path": str(video)}, "list_videos": {}}
    asked = {"ask": {"question": "When does the lantern appear?"}}
    calls |= {name: {"video": video.name} | arguments for name, arguments in (TOOLS | asked).items()}
    server = mcp.StdioServerParameters(command=str(PROGRAM), args=["mcp"], env=program.environment)
    started = time.perf_counter()
    async with mcp.Client(server) as client:
        rows = [Row(f"mcp: start, {size}", [time.perf_counter() - started], "s")]
        for name, arguments in calls.items():
            taken = []
            for _ in range(REPEATS):
                started = time.perf_counter()
                result = await client.call_tool(name, arguments)
                taken.append(1000 * (time.perf_counter() - started))
                assert not result.is_error, result.content
            rows.append(Row(f"mcp: {name}, {size}", taken, "ms"))
    return rows


def many(folder: Path, count: int) -> Path:
    """Copies of one film, each with its number in a box that players skip."""
    folder.mkdir()
    film = colour_film(folder / "0.mp4", seconds=10).read_bytes()
    for number in range(count):
        (folder / f"{number}.mp4").write_bytes(film + _skipped(number.to_bytes(4)))
    return folder


def _skipped(data: bytes) -> bytes:
    return (8 + len(data)).to_bytes(4) + b"free" + data


def _subtitles(folder: Path, duration: int) -> Path:
    cues = pysubs2.SSAFile()
    for second in range(0, duration, 4):
        cues.append(pysubs2.SSAEvent(1000 * second, 1000 * second + 3000, text=f"The {WORDS[second % 7]}, {second}."))
    cues.save(path := folder / "cues.srt")
    return path


def _questions(folder: Path, video: Path) -> Path:
    common = {"video": str(video), "options": ["early", "late"], "answer": "A"}
    rows = (common | {"id": str(n), "question": f"When does {WORDS[n % 10]} {n} appear?"} for n in range(20))
    (path := folder / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path
