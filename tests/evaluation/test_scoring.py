from pathlib import Path

import pytest

from videoevolve.core.media import Span
from videoevolve.core.retrieval.answers import Citation, Question
from videoevolve.evaluation.items import Fault, Item, QuestionGroup
from videoevolve.evaluation.journal import Trace
from videoevolve.evaluation.scoring import Result, figures, group_score, wilson


def result(option, *capabilities, seed=17, cited=(), **fields):
    item = Item("q", Path("v.mp4"), Question("?", ("x", "y")), ("A",), capabilities, **fields)
    citations = tuple(Citation("ev_1", "d", "event", "description", *span, "") for span in cited)
    return Result(item, Trace(seed=seed, option=option, abstained=option is None, citations=citations))


def test_wilson_against_tabulated_values():
    assert wilson(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


def test_abstentions_and_unscored_rows_stay_in_the_denominator():
    faulty = Result(Fault("broken", ("a",)), Trace(seed=17, error="broken"))
    scored = figures([result("A", "a", "b"), result("B", "b"), result(None, "a"), faulty], mean_of_tasks=False)
    assert (scored.accuracy, scored.total, scored.correct, scored.unscored, scored.abstained) == (0.25, 4, 1, 1, 1)
    assert {name: (each.correct, each.total) for name, each in scored.by_capability.items()} == {
        "a": (1, 3),
        "b": (1, 2),
    }


def test_mlvu_weighs_tasks_alike():
    results = [result("A", "small"), result("A", "large"), *[result("B", "large")] * 3]
    assert (figures(results, True).accuracy, figures(results, False).accuracy) == (0.625, 0.4)


def test_seeds_are_averaged_and_do_not_narrow_the_interval():
    scored = figures([result("A"), result("A"), result("A", seed=29), result("B", seed=29)], False)
    assert (scored.accuracy, scored.by_seed, scored.interval) == (0.75, {17: 1, 29: 0.5}, wilson(0.75, 2))


@pytest.mark.parametrize(
    ("structure", "answers", "expected"),
    [
        ("", "0111", 9 / 16), ("[1,2,3,4]", "0111", 0), ("[1,2,3,4]", "1101", 4 / 16), ("[1,2,3,4]", "1111", 1),
        ("[1,[2,3],4]", "1011", 4 / 12), ("[1,[2,3],4]", "1001", 1 / 12), ("[1,[2,3],4]", "1110", 7 / 12),
        ("[[1,2],3,4]", "0111", 1 / 10), ("[[1,2],3,4]", "0011", 0), ("[[1,2],3,4]", "1110", 5 / 10),
    ],
)  # fmt: skip
def test_group_scores(structure, answers, expected):
    assert group_score([answer == "1" for answer in answers], structure) == expected


def test_a_group_is_ordered_by_question_number_not_by_row():
    results = [
        result(option, group=QuestionGroup("v", place, "[1,2,3,4]"))
        for place, option in zip((4, 1, 2, 3), "BAAA", strict=True)
    ]
    assert figures(results, False).group_score == 9 / 16


def test_citation_overlap():
    cited = [("A", [(12, 12)]), ("B", [(0, 5), (19, 30)]), ("A", [(20, 30)]), (None, [(10, 20)])]
    results = [result(option, cited=spans, evidence=Span(10, 20)) for option, spans in cited] + [result("A")]
    grounding = figures(results, False).grounding
    assert (grounding.answers, grounding.any_citation, grounding.first_citation) == (4, 0.5, 0.25)
