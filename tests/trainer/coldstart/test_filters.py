from dataclasses import replace

import pytest

from videoevolve.core.generation import Constraint, Decision, Reply
from videoevolve.core.ports.rollouts import Task
from videoevolve.core.retrieval.answers import Answer, Citation, Episode, Question, Step, Usage
from videoevolve.core.retrieval.evidence import ToolCall
from videoevolve.trainer.coldstart.filters import TrajectoryReview, judge, strict_pool

TASK = Task("q", Question("Which?", ("this", "that")), ("B",))
CITED = (Citation("ev_1", "m0", "macro", "description", 0, 30, "that"),)
GOOD = Answer("that", "B", False, "agent", CITED, (Step(0, ToolCall("search_nodes"), ""),), Usage(), "video", "v")


@pytest.mark.parametrize(
    ("episode", "flaw"),
    [
        (Episode(GOOD, ()), None),
        (Episode(replace(GOOD, option="A"), ()), "wrong answer"),
        (Episode(replace(GOOD, steps=()), ()), "no tool call"),
        (Episode(GOOD, (Decision((), Constraint(), Reply("{"), valid=False),)), "invalid action"),
        (Episode(replace(GOOD, citations=()), ()), "no citation"),
    ],
)
def test_flaws(episode, flaw):
    assert judge("name", TASK, episode, episode.answer.option == "B").flaw == flaw


def test_near_duplicates_share_a_video_a_tool_path_and_four_fifths_of_their_words():
    first = TrajectoryReview("first", "video", "What colour is the door?", ("search_nodes",), None)
    kept, dropped = strict_pool(
        [
            replace(first, name="flawed", flaw="wrong answer"),
            first,
            replace(first, name="4 of 5", question="what COLOUR is door"),
            replace(first, name="4 of 6", question="What colour is the car?"),
            replace(first, name="other video", video_id="other"),
            replace(first, name="other path", path=("search_nodes", "view_video")),
        ]
    )
    assert [one.name for one in kept] == ["first", "4 of 6", "other video", "other path"]
    assert dropped == {"wrong answer": 1, "near-duplicate": 1}
