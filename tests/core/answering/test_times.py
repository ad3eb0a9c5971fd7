import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from videoevolve.core.answering.times import find_time, quotation
from videoevolve.core.clock import timestamp
from videoevolve.core.media import Span


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("at 12:49", 769, 769),
        ("at 00:12:49.5", 769.5, 769.5),
        ("12 minutes and 49 seconds into the video", 769, 769),
        ("12 minutes, 49 seconds in", 769, 769),
        ("at twelve minutes forty-nine seconds", 769, 769),
        ("around the 769-second mark", 769, 769),
        ("at about 12m49s", 769, 769),
        ("at 12 min 49", 769, 769),
        ("at 12'49\"", 769, 769),
        ("at minute 12, second 49", 769, 769),
        ("at second 769", 769, 769),
        ("at t=769s", 769, 769),
        ("at 1,269 seconds", 1269, 1269),
        ("769 seconds after the video starts", 769, 769),
        ("once 12 minutes and 49 seconds have passed", 769, 769),
        ("if you pause the video on 12 minutes 49 seconds", 769, 769),
        ("if I skip to 769 seconds", 769, 769),
        ("at the 12-minute-49-second mark", 769, 769),
        ("on screen when 12 minutes and 49 seconds have gone by", 769, 769),
        ("769 seconds after playback starts", 769, 769),
        ("at 1h02m03s", 3723, 3723),
        ("at two and a half minutes", 150, 150),
        ("a minute and a half in", 90, 90),
        ("half an hour in", 1800, 1800),
        ("in the 3rd minute", 120, 180),
        ("between 10 and 20 seconds", 10, 20),
        ("between 2 and 3 minutes", 120, 180),
        ("from 1:00 to 1:30", 60, 90),
        ("in 1:00–1:30", 60, 90),
        ("in the first 10 seconds", 0, 10),
        ("in the last minute", 3940, 4000),
        ("in the second half of the film", 2000, 4000),
        ("10 seconds before the end", 3990, 3990),
        ("at the very beginning", 0, 30),
        ("at the end of this video", 3970, 4000),
        ("halfway through", 1985, 2015),
    ],
)
def test_usual_spellings(words, start, end):
    assert find_time(f"What is there {words}?", 4000).span == Span(start, end)


@pytest.mark.parametrize(
    "text",
    [
        "Who boils the egg for ten minutes?",
        "What is at the end of the bridge?",
        "Who leaves at 5:30 pm?",
        "Which scene is shown for ten seconds?",
        "What is seen 5 seconds before the crash?",
        "Which scene has a 10-minute break?",
        "Which clip begins with a song?",
        "Which car of the 1990s is shown?",
        "What was sold in the 1990s?",
        "Who stands at 2 metres?",
        "What lives at 5 m depth?",
        'Who says "see you at 10:30"?',
        "What is the 16:9 picture of?",
    ],
)
def test_lengths_and_other_numbers_name_no_part(text):
    assert find_time(text, 4000) is None


@settings(derandomize=True, database=None)
@given(st.integers(0, 172_800))
def test_a_time_that_we_print_reads_back(seconds):
    assert find_time(f"And at {timestamp(seconds)}?", 172_800).span == Span(seconds, seconds)


def test_the_rest_of_a_question_still_reads():
    assert find_time("At 0:03, what is on the table?", 60).rest == "What is on the table?"
    assert find_time("Is there a cup at 0:15?", 60).rest == "Is there a cup?"


def test_apostrophes_are_no_quotation_marks():
    assert quotation("Isn't the 'gate code' on Ada's sign?") == "gate code"
    assert quotation("What's on the boys' sign?") == ""
