"""`transcript` against faster-whisper's batched pipeline on the same int8 weights, and `add` of a narrated lecture.

All are whole processes. The pipeline runs with its defaults, and again with greedy decoding and word times, as ours
does. Neither tells speakers apart or recognises skipped speech again. The sound is two real talks where they are at
hand, and otherwise the demo's narration.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import PROGRAM, Row, inputs_folder, ratios, run_alone, side_by_side
from benchmarks.lecture import lecture
from tests.scripted.speech import decoded, narration, sound_file
from tests.scripted.videos import RATE
from videoevolve.core.concurrency import usable_cores
from videoevolve.services.writer.conversion import converted_folder
from videoevolve.settings import WriterSettings

CLIPS = Path(__file__).parents[2] / "shared/media/clips"
TALKS = (CLIPS / "physics_lecture_audio_only.webm", CLIPS / "wanna_work_together.mp4")
LECTURE_SECONDS = 600
PIPELINE = """
import sys
from faster_whisper import BatchedInferencePipeline, WhisperModel

weights, threads, sound, greedy = sys.argv[1:]
model = WhisperModel(weights, device="cpu", compute_type="int8", cpu_threads=int(threads))
options = {"beam_size": 1, "word_timestamps": True} if greedy else {}
for segment in BatchedInferencePipeline(model).transcribe(sound, **options)[0]:
    print(segment.text)
"""


def measure() -> list[Row]:
    samples = np.concatenate([decoded(talk) for talk in TALKS] if CLIPS.is_dir() else [narration()] * 10)
    sound = sound_file(inputs_folder() / "talks.mka", samples)
    pipeline = (sys.executable, "-c", PIPELINE, converted_folder(WriterSettings().speech_model), str(usable_cores()))
    seconds = side_by_side(
        {
            "ours": lambda: run_alone(PROGRAM, "transcript", sound),
            "defaults": lambda: run_alone(*pipeline, sound, ""),
            "greedy": lambda: run_alone(*pipeline, sound, "greedy"),
        }
    )

    def against(name: str, label: str) -> Row:
        note = f"{min(seconds['ours']):.1f} s against {min(seconds[name]):.1f} s for {len(samples) / RATE:.0f} s"
        values = ratios(seconds["ours"], seconds[name])
        return Row(f"`transcript` against faster-whisper, batched, {label}", values, note=note)

    added, _ = run_alone(PROGRAM, "add", lecture(LECTURE_SECONDS, speaker=True))
    return [
        against("defaults", "with its defaults"),
        against("greedy", "greedy with word times"),
        Row("`add` of a 10-minute narrated lecture", [added / LECTURE_SECONDS], "of its length"),
    ]
