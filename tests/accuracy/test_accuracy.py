"""Our own questions against the real default models, so that a fall in accuracy fails."""

import json
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LEAST_RIGHT, MOST_WRONG = 0.85, 0.07


@pytest.fixture(scope="module")
def predictions(recordings, videoevolve):
    videoevolve("eval", HERE / "questions.jsonl", "--videos", recordings, "--out", "results")
    return [json.loads(line) for line in (recordings / "results" / "predictions.jsonl").read_text().splitlines()]


def test_most_answers_are_right_and_few_are_wrong(predictions):
    grades = Counter(row["grade"] for row in predictions)
    assert not grades["unscored"]
    assert grades["right"] >= LEAST_RIGHT * len(predictions) and grades["wrong"] <= MOST_WRONG * len(predictions)


def test_questions_that_were_once_answered_wrongly_no_longer_are(predictions):
    questions = map(json.loads, (HERE / "questions.jsonl").read_text().splitlines())
    regressions = {row["id"] for row in questions if row["capability"] == "regression"}
    assert regressions
    assert not [row["answer"] for row in predictions if row["id"] in regressions and row["grade"] == "wrong"]
