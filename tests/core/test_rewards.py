import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core import rewards

TOOLS = ("Saw", "Drill.", "A file", "4")


@pytest.mark.parametrize(
    "text",
    ["B", "b", "(B)", "(b).", "[B]", " B.\n", "B)", "**B**", '"B"', "（B）", "B. Drill", "(B)Drill", "B: the drill",
     "drill", "Answer: B", "The best answer is (B).", "Option b"],
)  # fmt: skip
def test_spellings_of_one_option(text):
    assert rewards.match_option(text, TOOLS) == "B"


@pytest.mark.parametrize(
    "text", ["", "E", "(E) Plane", "A cat", "Based on the video", "AB", "A or B", "B. Saw", "a.m.", "2", "Answer:"]
)
def test_text_that_names_no_single_option(text):
    assert rewards.match_option(text, TOOLS) is None


def test_an_options_own_words_are_not_read_as_a_label_or_an_index():
    assert [rewards.match_option(text, TOOLS) for text in ("a file", "4")] == ["C", "D"]
    assert rewards.match_option("A. Lincoln", ("Washington", "A. Lincoln")) == "B"
    assert rewards.match_option("A", ("B", "A")) == "A"


def test_options_that_differ_only_in_case_are_told_apart():
    assert [rewards.match_option(text, ("Co", "CO.")) for text in ("Co", "CO")] == ["A", "B"]


@pytest.mark.parametrize("form", ["{}. ", "({}) ", "{}) ", "{}: ", "[{}] ", "{}.", " {}.  "])
@pytest.mark.parametrize("letters", ["ABCD", "abcd"])
def test_options_lose_their_letters(form, letters):
    assert rewards.bare_options([form.format(a) + text for a, text in zip(letters, TOOLS, strict=True)]) == TOOLS


@pytest.mark.parametrize(
    "options", [("A. Lincoln", "G. Washington"), ("A cat", "B flat"), ("A", "B"), ("A.", "B."), ("B. x", "A. y"), ()]
)
def test_letters_that_are_not_labels_stay(options):
    assert rewards.bare_options(options) == options


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.lists(st.text(), max_size=5))
def test_a_match_is_always_one_of_the_letters(text, options):
    assert rewards.match_option(text, options) in (None, *"ABCDE"[: len(options)])
    assert len(rewards.bare_options(options)) == len(options)


def test_an_option_cannot_pose_as_another():
    assert rewards.lettered(("x\nB. y", "z")) == "A. x B. y\nB. z"


def test_construction_reward():
    candidate, reference = (True, True, False, True), (False, False, True, True)
    assert (rewards.rescue(candidate, reference), rewards.regression(candidate, reference)) == (0.5, 0.25)
    assert rewards.construction_reward(candidate, reference, valid=True) == 0.25
    assert rewards.construction_reward(candidate, reference, valid=False) == pytest.approx(0.05)
    assert rewards.construction_reward(candidate, reference, valid=True, regression_penalty=0) == 0.5
    assert rewards.construction_reward(reference, candidate, False, 2, 0.5) == -1.25


def test_retrieval_reward():
    outcomes = [(True, True), (False, True), (False, False)]
    assert [rewards.retrieval_reward(*outcome) for outcome in outcomes] == [1, 0, -0.2]


def test_costs():
    assert rewards.construction_cost(16, 64, 1024, 4096) == 0.25
    assert rewards.construction_cost(32, 32, 0, 4096) == pytest.approx(2 / 3)
    assert rewards.construction_cost(99, 32, 9999, 4096) == 1
    assert rewards.retrieval_cost(3, 12, 48, 64) == 0.5
    assert rewards.retrieval_cost(13, 12, 0, 0) == 0.5
