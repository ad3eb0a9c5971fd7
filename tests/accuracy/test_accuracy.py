"""Our own questions against the real default models, so that a fall in accuracy fails."""

import json
import os
import shutil
import subprocess
import sys
import wave
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SECONDS, RATE = 240, 8000
LEAST_RIGHT, MOST_WRONG = 0.85, 0.07


@pytest.fixture(scope="module")
def predictions(tmp_path_factory):
    """Each transcript lies beside a silent sound file. Their lengths differ, since equal bytes are one video."""
    folder = tmp_path_factory.mktemp("accuracy")
    for number, transcript in enumerate(sorted(HERE.glob("*.vtt"))):
        shutil.copy(transcript, folder)
        with wave.open(str(folder / f"{transcript.stem}.wav"), "wb") as sound:
            sound.setparams((1, 2, RATE, 0, "NONE", ""))
            sound.writeframes(bytes(2 * RATE * (SECONDS + number)))
    shutil.copy(HERE / "questions.jsonl", folder)
    command = [sys.executable, "-m", "videoevolve", "eval", "questions.jsonl", "--out", "results"]
    # No question here should need notes, and one that is mistaken for a summary must not download their model.
    environment = os.environ | {"VIDEOEVOLVE_HOME": str(folder / "home"), "VIDEOEVOLVE_MODELS__NOTES__NAME": ""}
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return [json.loads(line) for line in (folder / "results" / "predictions.jsonl").read_text().splitlines()]


def test_most_answers_are_right_and_few_are_wrong(predictions):
    grades = Counter(row["grade"] for row in predictions)
    assert not grades["unscored"]
    assert grades["right"] >= LEAST_RIGHT * len(predictions) and grades["wrong"] <= MOST_WRONG * len(predictions)


def test_questions_that_were_once_answered_wrongly_no_longer_are(predictions):
    questions = map(json.loads, (HERE / "questions.jsonl").read_text().splitlines())
    regressions = {row["id"] for row in questions if row["capability"] == "regression"}
    assert regressions
    assert not [row["answer"] for row in predictions if row["id"] in regressions and row["grade"] == "wrong"]
