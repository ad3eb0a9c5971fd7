from datetime import datetime

import pytest

from videoevolve.core.answering.wall_clock import find_wall_time
from videoevolve.core.memory.versions import LiveSpan

ORIGIN = datetime(2024, 5, 13, 9, 0).timestamp()  # a Monday
NOW = datetime(2024, 5, 15, 16, 30).timestamp()
WATCHED = LiveSpan(ORIGIN, 0, NOW - ORIGIN - 4, True)


def read(question, footage=WATCHED):
    stated = find_wall_time(question, footage, NOW)
    times = stated and (datetime.fromtimestamp(footage.origin + each) for each in (stated.span.start, stated.span.end))
    return stated and (*(f"{each:%d %H:%M:%S}" for each in times), stated.rest)


@pytest.mark.parametrize(
    ("words", "start", "end"),
    [
        ("in the last ten minutes", "15 16:20:00", "15 16:30:00"),
        ("in the past hour", "15 15:30:00", "15 16:30:00"),
        ("over the last 2 days", "13 16:30:00", "15 16:30:00"),
        ("ten minutes ago", "15 16:19:00", "15 16:21:00"),
        ("at 14:05 yesterday", "14 14:05:00", "14 14:06:00"),
        ("yesterday at 2:05 p.m.", "14 14:05:00", "14 14:06:00"),
        ("at 14:05:30", "15 14:05:30", "15 14:05:30"),
        ("at 2:05", "15 14:05:00", "15 14:06:00"),
        ("at 17:00", "14 17:00:00", "14 17:01:00"),
        ("around noon on Monday", "13 12:00:00", "13 12:01:00"),
        ("at 9am on 2024-05-14", "14 09:00:00", "14 09:01:00"),
        ("between 23:00 and 01:00", "14 23:00:00", "15 01:00:00"),
        ("from 11:00 to 1:30 yesterday", "14 11:00:00", "14 13:30:00"),
        ("since 3 pm", "15 15:00:00", "15 16:30:00"),
        ("before 10:00 today", "15 00:00:00", "15 10:00:00"),
        ("yesterday", "14 00:00:00", "15 00:00:00"),
        ("since yesterday", "14 00:00:00", "15 16:30:00"),
    ],
)
def test_a_time_becomes_a_span_and_leaves_the_question(words, start, end):
    assert read(f"Who came in {words}?") == (start, end, "Who came in?")


@pytest.mark.parametrize(
    "question",
    [
        'Who says "see you at 14:05 yesterday"?',
        "Who missed the 10:30 train?",
        "What is today's topic?",
        "Who scored in the last minute of the match?",
        "What happened on 2024-13-45?",
    ],
)
def test_other_words_name_no_time(question):
    assert read(question) is None


def test_a_bare_time_that_the_footage_does_not_hold_is_left_to_the_players_clock():
    recent = LiveSpan(NOW - 1200, 0, 1200, True)
    assert read("Who came in at 14:05?", recent) is None
    assert read("Who came in at 16:25?", recent)[0] == "15 16:25:00"
    assert read("Who came in at 2:05 pm?", recent)[0] == "15 14:05:00"


def test_the_last_minutes_of_a_source_that_has_ended_are_those_of_its_footage():
    ended = LiveSpan(ORIGIN, 0, 3600, False)
    assert read("Who came in during the last ten minutes?", ended)[:2] == ("13 09:50:00", "13 10:00:00")
