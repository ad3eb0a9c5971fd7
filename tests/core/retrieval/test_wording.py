import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.wording import read_wording


def read(text, options=()):
    return read_wording(Question(text, options), 600)


@pytest.mark.parametrize(
    "anchor", ['"dog opens a door"', "“dog opens a door”", "'dog opens a door'", "a dog opens a door"]
)
@pytest.mark.parametrize(
    ("template", "relation"),
    [
        ("What do we see just after {}?", "after"),
        ("After {}, what happens next?", "after"),
        ("Once the clip of {} ends, which clip follows?", "after"),
        ("When {} is over, what do we see?", "after"),
        ("The video shows {}. What comes next?", "after"),
        ("{} is followed by which scene?", "after"),
        ("The shot of {} comes right before which of these?", "after"),
        ("What does the scene with {} precede?", "after"),
        ("Which of the following directly follows {}?", "after"),
        ("What is the next scene after {}?", "after"),
        ("What does the video cut to from {}?", "after"),
        ("What is shown just later than {}?", "after"),
        ("What is followed by {}?", "before"),
        ("What is shown just earlier than {}?", "before"),
        ("Which scene precedes the one in which {}?", "before"),
        ("We see {}. What is shown just before that?", "before"),
        ("What is said while {}?", "during"),
    ],
)
def test_a_relation_and_its_anchor(template, relation, anchor):
    wording = read(template.format(anchor))
    assert (wording.relation, wording.anchor, wording.topic) == (relation, "dog opens a door", "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What is this about?", {"form": "summary", "whole": True}),
        ("Give me the gist", {"form": "summary"}),
        ("What happens in this video?", {"form": "summary"}),
        ("What does the narrator say about taxes?", {"form": "open", "channel": "said", "topic": "taxes"}),
        ("When does the dragon first appear?", {"form": "when", "topic": "dragon", "extreme": "first"}),
        ("How many times does a bell ring?", {"form": "times", "topic": "bell ring", "whole": True}),
        ("Is there a dog?", {"form": "yes_no", "topic": "dog"}),
        ("Is the car red or blue?", {"form": "open"}),
        ("What does the sign say?", {"channel": "written"}),
        ("What does she say about credit cards?", {"channel": "said", "topic": "credit cards"}),
        ("What does the old sailor say about storms?", {"topic": "storms"}),
        ("When will the rocket launch?", {"form": "open", "relation": None, "topic": "rocket launch"}),
        ("What is she wearing?", {"pictured": True}),
        ("Could you tell me when the dragon appears?", {"form": "when", "topic": "dragon"}),
        ("Do you know who built the dam?", {"form": "open", "topic": "built the dam"}),
        ("What is this clip about, in one sentence?", {"form": "summary"}),
        ("What does the tutorial teach?", {"form": "summary"}),
        ("What does the message at 0:17 say?", {"channel": "written"}),
        ("What does the potter shape?", {"pictured": False}),
        ("What does the button say?", {"channel": "written"}),
        ("What does it say on the screen?", {"channel": "written"}),
        ("What does the man at the window say?", {"channel": "said"}),
        ("When does the dog jump?", {"topic": "dog jump"}),
        ("Who stands next to the car?", {"relation": None}),
        ('Who says "never before 10:30"?', {"span": None, "relation": None, "negated": False}),
    ],
)
def test_open_questions(text, expected):
    wording = read(text)
    assert {name: getattr(wording, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "extreme", "negated"),
    [
        ("Which of the following can be seen?", None, False),
        ("Which occurs earliest?", "first", False),
        ("Which do we see before all the others?", "first", False),
        ("Which is shown after the other three?", "last", False),
        ("Which would you see before seeing all three of the others?", "first", False),
        ("Which comes first, and then the others?", "first", False),
        ("Which one do all the others come after?", "first", False),
        ("Which one is preceded by all the others?", "last", False),
        ("Which is not preceded by any of the others?", "first", False),
        ("From first to last, which comes last?", "last", False),
        ("Which is shown at least once, sooner or later?", None, False),
        ("Which one is not missing?", None, False),
        ("Which of these is never shown?", None, True),
        ("The others are not there. Which is?", None, False),
        ("Which one doesn't appear?", None, True),
    ],
)
def test_questions_about_their_options(text, extreme, negated):
    wording = read(text, ("a", "b"))
    assert (wording.extreme, wording.negated, wording.relation, wording.topic) == (extreme, negated, None, "")


@pytest.mark.parametrize(
    ("template", "relation"),
    [
        ("Which clip begins when {} ends?", "after"),
        ("Which clip ends as {} begins?", "before"),
        ("The video cuts from {} to which scene?", "after"),
        ("The video cuts to {} from which scene?", "before"),
        ("What is playing until {} starts?", "before"),
        ("We see {}. Which is the following clip?", "after"),
    ],
)
def test_a_scene_s_edge_places_the_answer(template, relation):
    wording = read(template.format('"dog opens a door"'), ("a", "b"))
    assert (wording.relation, wording.anchor, wording.span) == (relation, "dog opens a door", None)


@pytest.mark.parametrize(
    "text",
    [
        "Which text best describes 1:30?",
        "What would you say is at 1:30?",
        "The timer says 1:30. What is there?",
        "What is there if you jump to 1:30?",
    ],
)
def test_a_figure_of_speech_names_no_channel_and_no_relation(text):
    wording = read(text, ("a", "b"))
    assert (wording.span.start, wording.channel, wording.relation) == (90, "any", None)


PIECES = (
    "what after before next when the first of at 1:30 10 s half a an minute and between dog \" ' ? , \ufffc 0 İ ſ ٣"
)


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=14), st.sampled_from([" ", ""]))
def test_any_text_is_read(pieces, between):
    span = read(between.join(pieces)).span
    assert span is None or 0 <= span.start <= span.end
