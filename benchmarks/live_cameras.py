"""Two 720p cameras through `videoevolve watch`, with the default models and alerts on.

    python -m benchmarks.live_cameras ROOM_CLIP STREET_CLIP [--minutes 20]

The clips are Intel's `one-by-one-person-detection.mp4` and `car-detection.mp4`. They are played in a loop over RTSP,
which needs `ffmpeg` and `mediamtx` on the PATH. Each camera has a `watch` process of its own, on one data folder.

The lag is the age of the newest footage that can be asked about, read once a second: a moment that has just been filmed
waits that long. An alert's delay runs from the start of its event to the line on standard output. The first minute, in
which the models load, is reported apart. Each alert and answer is also printed on standard error as it comes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.cameras import camera_file, playing, process
from benchmarks.harness import Row
from videoevolve.client import Client
from videoevolve.core.errors import VideoEvolveError
from videoevolve.library.views import VideoView
from videoevolve.settings import load_settings

ALERTS = {"room": ("a person comes in", "a dog"), "street": ("a red car", "a dog")}
QUESTION = "Was anyone in the room in the last minute?"
WARM_UP_SECONDS = 60
QUESTION_INTERVAL = 300
PERIODS = 4
PROMPT_SECONDS = 20


@dataclass
class Observations:
    """Each list of pairs holds seconds since the start, and a value."""

    started: float = field(default_factory=time.time)
    lags: list[tuple[float, float]] = field(default_factory=list)
    check_lags: list[tuple[float, float]] = field(default_factory=list)
    """The age of the newest footage on which the alerts have been checked."""
    behind: list[tuple[float, float]] = field(default_factory=list)
    gigabytes: list[tuple[float, float]] = field(default_factory=list)
    cpu_seconds: list[tuple[float, float]] = field(default_factory=list)
    answer_seconds: list[float] = field(default_factory=list)
    alerts: list[tuple[float, dict]] = field(default_factory=list)

    @property
    def elapsed(self) -> float:
        return time.time() - self.started

    def read_alerts(self, watch: subprocess.Popen) -> None:
        for line in watch.stdout:
            self.alerts.append((self.elapsed, event := json.loads(line)))
            self.log(f"{event['alert']}, at {event['start']:.0f} s of its camera")

    def log(self, text: str) -> None:
        print(f"{self.elapsed:6.1f} s  {text}", file=sys.stderr, flush=True)

    def look(self, client: Client, watches: list[subprocess.Popen]) -> None:
        if any(watch.poll() is not None for watch in watches):
            raise SystemExit("a `watch` process has ended")
        processes = [psutil.Process(watch.pid) for watch in watches]
        self.gigabytes.append((self.elapsed, sum(each.memory_info().rss for each in processes) / 1e9))
        self.cpu_seconds.append((self.elapsed, sum(sum(each.cpu_times()[:2]) for each in processes)))
        for video in client.videos():
            if video.live.origin:
                checked, filmed = client.alerts(video.id).checked_until, time.time() - video.live.origin
                self.lags.append((self.elapsed, filmed - video.duration))
                self.check_lags.append((self.elapsed, filmed - checked))
                self.behind.append((self.elapsed, video.live.behind))

    def keep_asking(self, client: Client, seconds: float) -> None:
        """A user who asks now and then. Answering competes with the build for the same cores."""
        for moment in range(WARM_UP_SECONDS + 15, int(seconds) - 30, QUESTION_INTERVAL):
            time.sleep(max(0.0, moment - self.elapsed))
            asked = time.time()
            try:
                answer = client.ask("room", QUESTION)
            except VideoEvolveError as error:
                self.log(f"{QUESTION} failed: {error}")
                continue
            self.answer_seconds.append(time.time() - asked)
            self.log(f"{QUESTION} {answer.answer} ({self.answer_seconds[-1]:.1f} s)")


def observe(clips: dict[str, Path], seconds: float) -> tuple[Observations, tuple[VideoView, ...]]:
    files = {name: camera_file(clip) for name, clip in clips.items()}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        addresses = stack.enter_context(playing(files, folder))
        home, seen, watches = folder / "home", Observations(), []
        for name, address in addresses.items():
            command = [sys.executable, "-m", "videoevolve", "watch", address, "--name", name, "--json"]
            command += [word for alert in ALERTS[name] for word in ("--alert", alert)]
            environment = os.environ | {"VIDEOEVOLVE_HOME": str(home)}
            watches.append(stack.enter_context(process(command, env=environment, stdout=subprocess.PIPE)))
            threading.Thread(target=seen.read_alerts, args=(watches[-1],), daemon=True).start()
            while not (home / "server.json").exists() and watches[0].poll() is None:
                time.sleep(0.1)  # the first process is to hold the folder, and this one to go through it
        client = stack.enter_context(Client(settings=load_settings(home=home)))
        threading.Thread(target=seen.keep_asking, args=(client, seconds), daemon=True).start()
        while seen.elapsed < seconds:
            seen.look(client, watches)
            time.sleep(1.0)
        return seen, client.videos()


def between(pairs: list[tuple[float, float]], start: float, end: float = float("inf")) -> list[float]:
    return [value for moment, value in pairs if start <= moment < end]


def report(seen: Observations, videos: tuple[VideoView, ...], seconds: float) -> list[Row]:
    origins = {video.id: video.live.origin - seen.started for video in videos}
    starts = [(origins[event["video_id"]] + event["start"], arrived) for arrived, event in seen.alerts]
    delays = [(start, arrived - start) for start, arrived in starts]
    fired = ", ".join(f"{text}: {count}" for text, count in Counter(event["alert"] for _, event in seen.alerts).items())
    rows = [
        Row("Lag in the first minute", between(seen.lags, 0, WARM_UP_SECONDS), "s"),
        Row("Lag after it", between(seen.lags, WARM_UP_SECONDS), "s"),
        Row("Lag of the alerts' checks in the first minute", between(seen.check_lags, 0, WARM_UP_SECONDS), "s"),
        Row("Lag of the alerts' checks after it", between(seen.check_lags, WARM_UP_SECONDS), "s"),
    ]
    length = (seconds - WARM_UP_SECONDS) / PERIODS
    for start in (WARM_UP_SECONDS + period * length for period in range(PERIODS)):
        minutes = f"minutes {start / 60:.1f} to {(start + length) / 60:.1f}"
        rows.append(Row(f"Lag, {minutes}", between(seen.lags, start, start + length), "s"))
        rows.append(Row(f"Lag of the checks, {minutes}", between(seen.check_lags, start, start + length), "s"))
        rows.append(Row(f"Memory, {minutes}", between(seen.gigabytes, start, start + length), "GB", "both processes"))
    cpu, behind = between(seen.cpu_seconds, WARM_UP_SECONDS), between(seen.behind, WARM_UP_SECONDS)
    late = sum(delay > PROMPT_SECONDS for _, delay in delays)
    gaps = [gap for video in videos for gap in video.gaps]
    rows += [
        Row("Alert delay, events of the first minute", between(delays, -seconds, WARM_UP_SECONDS), "s"),
        Row("Alert delay after it", between(delays, WARM_UP_SECONDS), "s"),
        Row("Alerts", [len(delays)], "", f"{fired or 'none'}; {late} took over {PROMPT_SECONDS} s"),
        Row("Time in which samples were thinned", [100 * sum(behind) / max(1, len(behind))], "%"),
        Row("Gaps", [sum(gap.end - gap.start for gap in gaps)], "s", "; ".join({gap.reason for gap in gaps})),
        Row("Cores in use", [(cpu[-1] - cpu[0]) / (seconds - WARM_UP_SECONDS)], "cores"),
        Row("Time to answer meanwhile", seen.answer_seconds, "s", "the first loads the answering models"),
    ]
    return [row for row in rows if row.values]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("room_clip", type=Path)
    parser.add_argument("street_clip", type=Path)
    parser.add_argument("--minutes", type=float, default=20.0)
    given = parser.parse_args()
    if (seconds := 60 * given.minutes) < 2 * WARM_UP_SECONDS:
        parser.error("the run takes at least 2 minutes")
    seen, videos = observe({"room": given.room_clip, "street": given.street_clip}, seconds)
    print(*report(seen, videos, seconds), sep="\n")


if __name__ == "__main__":
    main()
