"""The peak memory of `add` on ten hours of sound against one hour, with the local models.

To keep the run short, the demo's narration comes once in every five minutes, and the rest is silence.
"""

import subprocess
from pathlib import Path

import numpy as np

from benchmarks.harness import PROGRAM, Row, inputs_folder, run_alone
from tests.scripted.speech import narration
from tests.scripted.videos import make_video

PIECE_SECONDS = 300


def measure() -> list[Row]:
    (_, short), (seconds, long) = (run_alone(PROGRAM, "add", recording(hours)) for hours in (1, 10))
    note = f"{long:.2f} GB against {short:.2f} GB; ten hours took {seconds:.0f} s"
    return [Row("Peak memory of `add`: ten hours of sound against one", [long / short], note=note)]


def recording(hours: float) -> Path:
    def sound(times: np.ndarray) -> np.ndarray:
        return np.pad(narration(), (0, len(times) - len(narration())))

    piece = make_video(inputs_folder() / "five-minutes.m4a", PIECE_SECONDS, size=None, sound=sound)
    path, repeats = inputs_folder() / f"sound-{hours}h.m4a", round(hours * 3600 / PIECE_SECONDS) - 1
    command = ["ffmpeg", "-v", "error", "-y", "-stream_loop", str(repeats), "-i", piece, "-c", "copy", path]
    subprocess.run(command, check=True)
    return path
