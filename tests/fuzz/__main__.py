"""Runs one fuzz target under atheris, which is installed by hand: `pip install atheris`.

    python -m tests.fuzz subtitles -max_total_time=60 -timeout=10

The targets are named below, and the other arguments are libFuzzer's. It saves an input that fails in the working
folder; give that file's path to run it again.
"""

import sys
import tempfile
from pathlib import Path

import atheris

PARSERS = [
    *(f"videoevolve.services.frames.{name}" for name in ("av1", "h264", "bits", "reader", "subtitles")),
    "pysubs2",
]

with atheris.instrument_imports(include=PARSERS):
    from tests.fuzz import codec_targets, subtitle_targets

TARGETS = {
    "headers": codec_targets.headers,
    "valid_streams": codec_targets.valid_streams,
    "damaged_streams": codec_targets.damaged_streams,
    "subtitles": subtitle_targets.subtitles,
    "stretched_subtitles": subtitle_targets.stretched_subtitles,
}


def main():
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"Name a target: {', '.join(TARGETS)}")
    program, target, *arguments = sys.argv
    with tempfile.TemporaryDirectory() as corpus:
        seeds = subtitle_targets.SAMPLES if target == "subtitles" else [bytes([number]) * 16 for number in range(9)]
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        names_inputs = any(not argument.startswith("-") for argument in arguments)
        atheris.Setup([program, *arguments, *([] if names_inputs else [corpus])], TARGETS[target])
        atheris.Fuzz()


main()
