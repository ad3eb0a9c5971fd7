"""The platform's share of a four-step answer over REST: the whole time, with models that answer at once."""

import itertools
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Row
from tests.scripted.stack import TOOL_CALLS, running_stack, scripted_environment, scripted_models
from tests.scripted.videos import make_video

ROUNDS, ANSWERS = 5, 60


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch, scripted_models() as (_, url):
        video = make_video(Path(scratch, "hour.mp4"), 3600, fps=1)
        with running_stack(Path(scratch, "stack"), scripted_environment(url)) as (_, caller):
            video_id = caller.add(video)
            numbers = itertools.count()

            def milliseconds() -> float:
                started = time.perf_counter()
                response = caller.ask(video_id, {"question": f"When does lantern {next(numbers)} appear?"})
                elapsed = time.perf_counter() - started
                assert response.raise_for_status().json()["usage"]["tool_calls"] == len(TOOL_CALLS)
                return 1000 * elapsed

            milliseconds()
            medians = [statistics.median(milliseconds() for _ in range(ANSWERS)) for _ in range(ROUNDS)]
    note = "`make stack`, a 1-hour memory; four tool calls and five decisions, the scripted server's time included"
    return [Row("The platform's share of a 4-step answer over REST", medians, "ms", note=note)]
