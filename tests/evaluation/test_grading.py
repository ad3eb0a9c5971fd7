import json
from pathlib import Path

import pytest

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import Citation, Question
from videoevolve.evaluation.grading import grade
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.journal import Trace
from videoevolve.evaluation.questions import read_questions
from videoevolve.evaluation.scoring import Result, figures


def item(**gold):
    return Item("q", Path("v.mp4"), Question("What?"), (), **gold)


@pytest.mark.parametrize(
    ("accepted", "reply", "expected"),
    [
        (["the North Pier"], "From north pier, he says.", "right"),
        (["pier"], "The piers are closed.", "wrong"),
        (["2", "two"], "Three, at 1:02.", "wrong"),
        (["04"], "At 00:04.", "wrong"),
        (["10:30"], "The 10:30 train.", "right"),
        (["ferry"], "x " * 150 + "ferry", "wrong"),
        (["no"], "No, there is none.", "right"),
        (["no"], "Yes, and no one minds.", "wrong"),
        (["渡轮"], "他们坐 渡 轮去", "right"),
    ],
)
def test_short_answers(accepted, reply, expected):
    assert grade(item(short_answers=tuple(accepted)), Trace(answer=reply)) == expected


@pytest.mark.parametrize(("first", "expected"), [((95, 115), "right"), ((80, 105), "wrong"), ((70, 150), "wrong")])
def test_evidence_alone_is_scored_by_the_first_citation(first, expected):
    cited = tuple(Citation("ev_1", "d", "transcript", "speech", *span, "") for span in (first, (100, 120)))
    assert grade(item(evidence=Span(100, 120)), Trace(citations=cited)) == expected


def test_right_wrong_and_abstained_add_up_and_risk_follows_confidence():
    absent, present = item(answerable=False), item(short_answers=("ferry",))
    results = [
        Result(absent, Trace(abstained=True, confidence=0.1)),
        Result(absent, Trace(answer="ferry", confidence=0.55)),
        Result(present, Trace(abstained=True, confidence=0.2)),
        Result(present, Trace(answer="ferry", confidence=0.9)),
    ]
    found = figures(results, False)
    assert (found.correct, found.wrong, found.abstained) == (2, 1, 1)
    points = {point.confidence: (point.coverage, point.risk) for point in found.risk_coverage}
    assert (points[0.9], points[0.5]) == ((0.25, 0.0), (0.5, 0.5))


def test_open_questions_are_read_and_one_with_no_gold_is_a_fault(tmp_path):
    golds = [{"evidence": [1, 2]}, {"answers": ["two", 2]}, {"answerable": False}, {}, {"answer": "two"}]
    rows = [{"id": number, "video": "v.mp4", "question": "How many?"} | gold for number, gold in enumerate(golds)]
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = read_questions(tmp_path / "q.jsonl")
    assert [(each.short_answers, each.answerable) for each in found.items] == [
        ((), True),
        (("two", "2"), True),
        ((), False),
    ]
    assert ["'answers'" in fault.message for fault in found.faults] == [True, True]
