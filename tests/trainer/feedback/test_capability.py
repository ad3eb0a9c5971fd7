import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.trainer.feedback.bottleneck import Pair
from videoevolve.trainer.feedback.capability import projected, smoothed, target_weights


def panel(capability, videos, rescued):
    return [Pair(f"{capability}{n}", f"v{n}", capability, n >= rescued, True, 8) for n in range(videos)]


def test_estimates_start_at_the_first_supported_demand_and_then_average():
    first = smoothed({}, panel("Order", 10, 4) + panel("Change", 9, 9), "controller")
    assert first == {"Order": 0.4}
    assert smoothed(first, panel("Order", 10, 1), "controller") == {"Order": 0.25}
    assert smoothed(first, panel("Order", 9, 0), "controller") == first


def test_support_counts_videos_not_questions():
    assert smoothed({}, [Pair(f"q{n}", "v", "Order", False, True, 8) for n in range(40)], "controller") == {}


def test_target_mixes_coverage_with_demand():
    assert target_weights({"a": 0.3, "b": 0.1}, "abc") == pytest.approx({"a": 0.625, "b": 0.275, "c": 0.1})
    assert target_weights({"a": 0.0}, "ab") == {"a": 0.5, "b": 0.5}


def test_projection_shifts_the_free_weights_alike():
    # a is held at 2 × 0.25; the 0.2 that it gives up goes equally to the others.
    target = {"a": 0.7, "b": 0.15, "c": 0.075, "d": 0.075}
    expected = {"a": 0.5, "b": 0.15 + 0.2 / 3, "c": 0.075 + 0.2 / 3, "d": 0.075 + 0.2 / 3}
    assert projected(target, dict.fromkeys("abcd", 0.25)) == pytest.approx(expected)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.lists(st.floats(0, 1), min_size=9, max_size=9), min_size=1, max_size=4))
def test_weights_stay_a_distribution_within_both_bounds(cycles):
    weights = dict.fromkeys("abcdefghi", 1 / 9)
    for demands in cycles:
        before = weights
        weights = projected(target_weights(dict(zip(before, demands, strict=True)), list(before)), before)
        assert sum(weights.values()) == pytest.approx(1)
        assert all(max(0.3 / 9, old / 2) <= weights[name] <= 2 * old for name, old in before.items())
