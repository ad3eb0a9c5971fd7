import pytest

from tests.trainer.groups import scored
from videoevolve.trainer.objective.advantages import advantages, normalised


def test_the_deviation_is_the_populations():
    # Mean 1/4 and deviation √3/4; the sample deviation would give 1.5 and -0.5.
    assert normalised([1, 0, 0, 0]) == pytest.approx([1.7320508, -0.5773503, -0.5773503, -0.5773503])


def test_a_deviation_within_the_tolerance_is_none():
    assert normalised([0.1 + 0.2, 0.3, 0.3]) == [0, 0, 0]


def test_cost_breaks_ties_only_among_eligible_equals():
    group = [scored(1, 0.2, True), scored(1, 0.6, True), scored(0, 0.0), scored(0, 1.0)]
    assert advantages(group) == pytest.approx([1.01, 0.99, -1, -1])


def test_each_reward_has_its_own_peers_and_a_lone_one_has_none():
    group = [scored(0.5, 1.0, True), scored(0.25, 0.1, True), scored(0.25, 0.4, True), scored(0.25, 0.7, True)]
    assert advantages(group) == pytest.approx([1.7320508, -0.5623503, -0.5773503, -0.5923503])


def test_equal_rewards_still_teach_efficiency():
    assert advantages([scored(1, 0.0, True), scored(1, 1.0, True)]) == pytest.approx([0.025, -0.025])


@pytest.mark.parametrize("group", [[scored(0, 0.1), scored(0, 0.9)], [scored(1, 0.1, True)] * 3])
def test_wrong_or_identical_groups_are_exactly_zero(group):
    assert not any(advantages(group))


def test_the_alternative_objectives():
    group = [scored(1, 0.0, True, accuracy=1), scored(1, 1.0, True, accuracy=1), scored(-0.2), scored(0)]
    assert advantages(group, variant="accuracy_only") == pytest.approx([1, 1, -1, -1])
    assert advantages(group[:2], variant="quality_minus_cost") == pytest.approx([1, -1], abs=1e-6)
    assert advantages(group[:2], beta=0) == [0, 0]
