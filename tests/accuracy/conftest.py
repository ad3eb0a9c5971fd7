import os
import shutil
import subprocess
import sys
import wave
from pathlib import Path

import pytest

SECONDS, RATE = 240, 8000


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """Each transcript lies beside a silent sound file. Their lengths differ, since equal bytes are one video."""
    folder = tmp_path_factory.mktemp("accuracy")
    for number, transcript in enumerate(sorted(Path(__file__).parent.glob("*.vtt"))):
        shutil.copy(transcript, folder)
        with wave.open(str(folder / f"{transcript.stem}.wav"), "wb") as sound:
            sound.setparams((1, 2, RATE, 0, "NONE", ""))
            sound.writeframes(bytes(2 * RATE * (SECONDS + number)))
    return folder


@pytest.fixture(scope="session")
def videoevolve(recordings):
    """Runs a command with the default models, in the folder of the recordings, and returns what it printed."""
    # No question here should need notes, and one that is mistaken for a summary must not download their model.
    environment = os.environ | {"VIDEOEVOLVE_HOME": str(recordings / "home"), "VIDEOEVOLVE_MODELS__NOTES__NAME": ""}

    def run(*arguments, typed=None):
        command = [sys.executable, "-m", "videoevolve", *arguments]
        options = {"cwd": recordings, "env": environment, "input": typed, "encoding": "utf-8"}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    return run
