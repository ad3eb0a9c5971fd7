"""Each REST endpoint of `videoevolve serve`, with scripted models, on a 1-minute video and then a 3-hour one beside it.

A call that queues a build is timed to its 202. The most of each spread is usually the first call, which fills caches.
Last, the calls that span the library are timed with 200 more videos.
"""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.commands import TOOLS, Program, many, small_and_large
from benchmarks.harness import Row
from tests.scripted.stack import QUESTION, Caller, scripted_environment, scripted_models

REPEATS = 5


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, scripted_models() as (_, models):
        program = Program(scripted_environment(models, HOME=f"{folder}/home", API_KEY="benchmark"))
        with program.serving() as url, Caller(url, "benchmark") as caller:
            rows = [row for each in small_and_large(folder) for row in _rows(caller, *each)]
            program.seconds("add", many(Path(folder, "many"), 200), repeats=1)
            timed = partial(_timed, caller, "200 videos", {}, rows)
            timed("GET /v1/videos")
            timed("GET /v1/doctor")
            timed("POST /v1/search", json={"query": "violin"})
    return rows


def _timed(
    caller: Caller,
    size: str,
    ids: dict[str, str],
    rows: list[Row],
    route: str,
    what: str = "",
    repeats: int = REPEATS,
    **request: Any,
) -> httpx2.Response:
    method, path = route.format_map(ids).split()
    taken = []
    for _ in range(repeats):
        started = time.perf_counter()
        response = caller.request(method, path, **request).raise_for_status()
        taken.append(1000 * (time.perf_counter() - started))
    rows.append(Row(", ".join(filter(None, (f"`{route}`", what, size))), taken, "ms"))
    return response


def _rows(caller: Caller, size: str, video: Path, duration: int) -> list[Row]:
    rows, ids = [], {}
    timed = partial(_timed, caller, size, ids, rows)
    with video.open("rb") as file:
        ids["id"] = caller.ready(timed("POST /v1/videos", repeats=1, files={"file": file}).json()["id"])
        timed("POST /v1/videos", "a known file", 1, files={"file": file})
    for path in ("/", "/healthz", "/metrics", "/openapi.json", "/v1/doctor", "/v1/videos", "/v1/videos/{id}/memory"):
        timed(f"GET {path}")
    ids["keyframe"] = timed("GET /v1/videos/{id}").json()["poster_id"]
    timed("GET /v1/videos/{id}/keyframes/{keyframe}")
    timed("GET /v1/videos/{id}/file", repeats=1)
    timed("GET /v1/videos/{id}/file", "its last kilobyte", headers={"Range": "bytes=-1000"})
    timed("POST /v1/session")
    facts = {"duration": duration, "width": 1280, "height": 720, "has_sound": True, "has_subtitles": False}
    timed("POST /v1/estimates", json=facts)
    timed("POST /v1/videos/{id}/search", json={"query": "lantern"})
    timed("POST /v1/search", json={"query": "violin"})
    timed("POST /v1/videos/{id}/query", json=QUESTION)
    timed("POST /v1/videos/{id}/query", "streamed", json=QUESTION | {"stream": True})
    for name, arguments in TOOLS.items():
        timed("POST /v1/videos/{id}/tools", name, json={"call": {"tool": name} | arguments})
    for job in ("rebuild", "reindex"):
        timed(f"POST /v1/videos/{{id}}/{job}", repeats=1)
        caller.ready(ids["id"])
    exported = timed("GET /v1/videos/{id}/export", repeats=1).content
    timed("DELETE /v1/videos/{id}", repeats=1)
    timed("POST /v1/imports", repeats=1, files={"file": exported})
    return rows
