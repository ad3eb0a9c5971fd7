"""What alerts catch, and how often they fire falsely, with the default local models.

Each video's memory is built once, in VIDEOEVOLVE_HOME if that is set. It is then given to the alerts four seconds at a
time, as a live source's would be, so that nothing later is known.

MEDIA names a folder with Intel's two sample clips in `clips/`, and with `reel/reel.mp4` and `reel/moments.jsonl`
(`query`, `start`, `end`). Every fifth caption of the reel is an alert; the others were used to set thresholds. An alert
catches its clip when one of its events starts inside it. Every event that starts elsewhere is a false alarm, even
where another clip fits the caption too. `questions/alerts.jsonl` has other sentences for the two clips.
"""

import asyncio
import json
import os
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Row, inputs_folder
from videoevolve import Client
from videoevolve.core.alerts.checker import AlertChecker, CheckingState
from videoevolve.core.alerts.types import AlertEvent
from videoevolve.core.media import Span
from videoevolve.core.videos import LIBRARY
from videoevolve.library.alerts.footage import FootageReader
from videoevolve.library.alerts.service import alert_of
from videoevolve.settings import load_settings
from videoevolve.wiring import Wiring, wire

MEDIA = Path(os.environ.get("MEDIA") or Path(__file__).parents[2] / "shared/media")
ROOM, STREET, REEL = "clips/intel_one-by-one-person-detection.mp4", "clips/intel_car-detection.mp4", "reel/reel.mp4"
CAMERA_ALERTS = ("a person comes in", "a red car", "a dog")
CAMERAS = {"street": STREET, "room": ROOM}
SEGMENT_SECONDS = 4.0


def lines_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


async def replay(wiring: Wiring, video_id: str, texts: Sequence[str]) -> tuple[list[AlertEvent], float, float]:
    """The events, the video's seconds, and the CPU seconds of checking, in which models may also have loaded."""
    video, alerts = await wiring.store.get_video(LIBRARY, video_id), list(map(alert_of, texts))
    checker, state = AlertChecker(wiring.services, wiring.settings.watch.alert_confidence), CheckingState()
    await checker.prepare(alerts, state, await wiring.embedding.describe())
    reader, events, started = FootageReader(wiring.store, video), [], time.process_time()
    while state.checked_until < video.media.duration:
        span = Span(state.checked_until, state.checked_until + SEGMENT_SECONDS)
        events += await checker.check(alerts, state, await reader.read(span, state.heard_until))
    return events, video.media.duration, time.process_time() - started


async def cameras(wiring: Wiring, ids: dict[str, str]) -> list[Row]:
    rows = []
    for name, file in CAMERAS.items():  # the models load during the first
        events, seconds, cpu = await replay(wiring, ids[file], CAMERA_ALERTS)
        for text in CAMERA_ALERTS:
            starts = [f"{event.start:.0f} s" for event in events if event.alert == text]
            rows.append(Row(f"Alert “{text}” on the {name}", [len(starts)], "events", ", ".join(starts)))
    return [*rows, Row("Checking those three on the room", [cpu / seconds], "cores")]


async def wordings(wiring: Wiring, ids: dict[str, str]) -> list[Row]:
    """Each sentence is a source's only alert, and is right if it fires one of the listed numbers of times."""
    cases, rows = lines_of(Path(__file__).parent / "questions/alerts.jsonl"), []
    for name in ("tuning", "test"):
        chosen, wrong = [case for case in cases if case["set"] == name], []
        for case in chosen:
            events, _, _ = await replay(wiring, ids[CAMERAS[case["clip"]]], [case["text"]])
            if len(events) not in case["events"]:
                wrong.append(f"“{case['text']}” fired {len(events)} times")
        right = len(chosen) - len(wrong)
        rows.append(Row(f"Other sentences, {name} set", [right], f"of {len(chosen)} right", "; ".join(wrong)))
    return rows


async def reel(wiring: Wiring, video_id: str) -> list[Row]:
    moments = lines_of(MEDIA / "reel/moments.jsonl")[::5]
    events, seconds, cpu = await replay(wiring, video_id, [moment["query"] for moment in moments])
    # A sample often lies exactly on a cut, so its time is rounded as the clips' times are.
    inside = [
        [moment["start"] <= round(each.start, 2) < moment["end"] for each in events if each.alert == moment["query"]]
        for moment in moments
    ]
    false = [each.count(False) for each in inside]
    spread = f"{sum(false)} in all; {false.count(0)} alerts had none, and the worst {max(false)}"
    return [
        Row("Alerts on the reel: clips caught", [100 * sum(map(any, inside)) / len(inside)], "%", f"of {len(inside)}"),
        Row("False alarms of each", [sum(false) / len(false) * 3600 / seconds], "an hour", spread),
        Row("Checking them all", [cpu / seconds], "cores"),
    ]


def measure() -> list[Row]:
    if not MEDIA.is_dir():
        print(f"| Alerts | skipped | {MEDIA} is absent; set MEDIA |")
        return []
    settings = load_settings(home=os.environ.get("VIDEOEVOLVE_HOME") or inputs_folder() / "reel", profile="local")
    with Client(settings=settings) as client:
        ids = {file: client.answerable(MEDIA / file).id for file in (ROOM, STREET, REEL)}

    async def run() -> list[Row]:
        async with wire(settings) as wiring:
            return [*await cameras(wiring, ids), *await wordings(wiring, ids), *await reel(wiring, ids[REEL])]

    return asyncio.run(run())
