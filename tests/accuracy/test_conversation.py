"""One conversation with a library of our own recordings, against the real default models."""

import json

import pytest

CONVERSATION = (
    "Who is the harbour master?",
    "Where is his office?",
    "How many protons does a cesium atom have?",
    "Which path is closed?",
    "Why?",
    "Which videos mention dogs?",
    "Which videos mention glaciers?",
    "What is the capital of Australia?",
)


@pytest.fixture(scope="module")
def answers(recordings, videoevolve):
    videoevolve("add", *sorted(path.name for path in recordings.glob("*.wav")))
    printed = videoevolve("chat", "--json", typed="\n".join(CONVERSATION))
    return dict(zip(CONVERSATION, map(json.loads, printed.splitlines()), strict=True))


@pytest.mark.parametrize(
    ("question", "words", "video"),
    [
        ("Who is the harbour master?", "Bob Stone", "harbour.wav"),
        ("Where is his office?", "blue hut", "harbour.wav"),
        ("How many protons does a cesium atom have?", "55", "lecture.wav"),
        ("Why?", "puffins", "harbour.wav"),
    ],
)
def test_follow_ups_and_changes_of_subject_are_answered_from_the_right_video(answers, question, words, video):
    answer = answers[question]
    assert not answer["abstained"] and words in answer["answer"]
    assert answer["citations"][0]["video_name"] == video


def test_a_list_has_the_videos_that_mention_something_and_no_others(answers):
    assert {each["video_name"] for each in answers["Which videos mention dogs?"]["citations"]} == {
        "harbour.wav",
        "lecture.wav",
    }
    assert not answers["Which videos mention glaciers?"]["citations"]


def test_what_no_video_holds_gets_an_abstention(answers):
    assert answers["What is the capital of Australia?"]["abstained"]
