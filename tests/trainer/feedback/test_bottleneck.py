import pytest

from videoevolve.trainer.feedback.bottleneck import Pair, demand, group_count, next_share, signal


@pytest.mark.parametrize(
    ("memory_only", "revisit", "frames", "blamed"),
    [
        (False, True, 4, ["controller"]),
        (False, True, 0, ["retrieval"]),
        (False, False, 4, ["retrieval"]),
        (True, False, 0, ["retrieval"]),
        (True, True, 4, []),
        (True, True, 0, []),
    ],
)
def test_signals(memory_only, revisit, frames, blamed):
    pair = Pair("q", "v", "Order", memory_only, revisit, frames)
    assert [role for role in ("controller", "retrieval") if signal(pair, role)] == blamed


def test_demand_averages_seeds_before_questions():
    pairs = [Pair("a", "v", "Order", False, right, 2) for right in (True, False, False, False)]
    pairs.append(Pair("b", "v", "Order", False, True, 2))
    assert (demand(pairs, "controller"), demand(pairs, "retrieval")) == (0.625, 0.375)


@pytest.mark.parametrize(
    ("share", "memory", "retrieval", "expected"),
    [(0.5, 0.11, 0.09, 0.55), (0.5, 0.05, 0.45, 0.35), (0.35, 0.05, 0.45, 0.25), (0.7, 1, 0, 0.75), (0.6, 0, 0, 0.6)],
)
def test_share_is_bounded_in_level_and_in_rate(share, memory, retrieval, expected):
    assert next_share(share, memory, retrieval) == pytest.approx(expected)


def test_the_papers_counts():
    videos, questions = group_count(0.5, "controller", 514), group_count(0.5, "retrieval", 2056)
    assert (8 * videos, 4 * questions, (1 + 8) * 4 * videos) == (4112, 8224, 18_504)
    assert (group_count(0.35, "controller", 514), group_count(0.35, "retrieval", 2056)) == (360, 2673)
