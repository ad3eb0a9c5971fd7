from collections import Counter
from random import Random

import pytest

from tests.trainer.groups import scored
from videoevolve.trainer.feedback.curriculum import History, draw


def group(*accuracies):
    return [scored(accuracy=accuracy or 0, valid=accuracy is not None) for accuracy in accuracies]


def test_a_questions_outcomes_add_up_over_groups_and_only_valid_ones_count():
    history = History()
    for name, outcomes in [("mixed", (1, 1)), ("mixed", (0, 0)), ("known", (1, None)), ("hard", (0, 0))]:
        history.record("retrieval", name, group(*outcomes))
    bucket = ["mixed", "known", "hard", "new"]
    assert history.branches(bucket) == (["mixed"], bucket, ["known"])


def test_a_video_is_judged_within_one_complete_valid_group_and_frontier_wins():
    history = History()
    groups = [("both", (1, 1)), ("both", (0.5, 1)), ("apart", (0.5, 0.5)), ("apart", (0.75, 0.75))]
    for name, outcomes in [*groups, ("broken", (0, 1, None)), ("known", (1, 1))]:
        history.record("controller", name, group(*outcomes))
    bucket = ["both", "apart", "broken", "known"]
    assert history.branches(bucket) == (["both"], bucket, ["known"])


def test_draws_follow_the_weights_and_the_mixture_with_its_fallback():
    buckets = {"Order": ["frontier", "kept", "new", "newer"], "Change": ["x", "y"]}
    drawn = draw(buckets, {"Order": 0.8, "Change": 0.2}, History({"frontier"}, {"kept"}), 10_000, Random(0))
    shares = {name: count / 10_000 for name, count in Counter(drawn).items()}
    expected = {"frontier": 0.52, "kept": 0.2, "new": 0.04, "newer": 0.04, "x": 0.1, "y": 0.1}
    assert shares == pytest.approx(expected, abs=0.015)


def test_the_cap_holds_across_buckets_and_ends_the_draw():
    buckets = {"Order": ["a", "b"], "Change": ["a", "c"]}
    drawn = draw(buckets, {"Order": 0.99, "Change": 0.01}, History({"a"}), 100, Random(0), cap=2)
    assert Counter(drawn) == {"a": 2, "b": 2, "c": 2}
