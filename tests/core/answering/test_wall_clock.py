from datetime import datetime, timedelta, timezone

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
        ("since yesterday at 14:05", "14 14:05:00", "15 16:30:00"),
        ("after Monday evening", "14 00:00:00", "15 16:30:00"),
        ("at 2:05 yesterday", "14 14:05:00", "14 14:06:00"),
        ("at 9:30 yesterday", "14 09:30:00", "14 09:31:00"),
        ("at 8:30 on Monday", "13 20:30:00", "13 20:31:00"),  # the footage begins at 9:00
        ("yesterday at three", "14 15:00:00", "14 15:01:00"),
        ("at 14.05 yesterday", "14 14:05:00", "14 14:06:00"),
        ("at 3 in the morning", "15 03:00:00", "15 03:01:00"),
        ("at 2 pm two days ago", "13 14:00:00", "13 14:01:00"),
        ("on 14 May at 10:00", "14 10:00:00", "14 10:01:00"),
        ("on May 14th, 2024", "14 00:00:00", "15 00:00:00"),
        ("the day before yesterday", "13 00:00:00", "14 00:00:00"),
        ("this morning", "15 00:00:00", "15 12:00:00"),
        ("yesterday afternoon", "14 12:00:00", "14 18:00:00"),
        ("last night", "14 18:00:00", "15 06:00:00"),
        ("at 2 last night", "15 02:00:00", "15 02:01:00"),
        ("between 2 and 3 pm", "15 14:00:00", "15 15:00:00"),
        ("between 3:00 and 13:00", "15 03:00:00", "15 13:00:00"),
        ("14:00-15:00 yesterday", "14 14:00:00", "14 15:00:00"),
        ("between 16:00 yesterday and 10:00 today", "14 16:00:00", "15 10:00:00"),
        ("in the last two days", "13 16:30:00", "15 16:30:00"),
        ("in the last half hour", "15 16:00:00", "15 16:30:00"),
        ("in the past few minutes", "15 16:25:00", "15 16:30:00"),
        ("a couple of minutes ago", "15 16:26:00", "15 16:30:00"),
        ("since an hour ago", "15 15:30:00", "15 16:30:00"),
        ("right now", "15 16:29:52", "15 16:29:56"),
        ("just now", "15 16:29:26", "15 16:29:56"),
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
        "Who reads from Friday's paper?",
        "Are there between 2 and 3 people?",
        "What is shown at the moment when the bell rings?",
    ],
)
def test_other_words_name_no_time(question):
    assert read(question) is None


def test_a_bare_time_that_the_footage_does_not_hold_is_left_to_the_players_clock():
    recent = LiveSpan(NOW - 1200, 0, 1200, True)
    assert read("Who came in at 14:05?", recent) is None
    assert read("Who came in at 16:25?", recent)[0] == "15 16:25:00"
    assert read("Who came in at 2:05 pm?", recent)[0] == "15 14:05:00"
    assert read("Who came in between 16:00 and 16:15?", recent)[:2] == ("15 16:00:00", "15 16:15:00")
    assert read("Who came in since 15:00?", recent)[0] == "15 15:00:00"


def test_the_present_is_not_answered_from_stale_footage():
    stalled = LiveSpan(NOW - 1200, 0, 600, True)
    assert read("Is anyone there now?", stalled) == ("15 16:29:56", "15 16:30:00", "Is anyone there?")


def test_a_time_of_day_is_read_in_the_askers_zone():
    tokyo = timezone(timedelta(hours=9))
    now = datetime(2024, 5, 15, 1, 0, tzinfo=tokyo).timestamp()
    footage = LiveSpan(now - 200_000, 0, 200_000, True)
    for words, zone in (("at 14:05 yesterday", tokyo), ("at 05:05 UTC", timezone(timedelta(hours=-5)))):
        start = footage.origin + find_wall_time(f"Who came in {words}?", footage, now, zone).span.start
        assert start == datetime(2024, 5, 14, 14, 5, tzinfo=tokyo).timestamp()


def test_the_last_minutes_of_a_source_that_has_ended_are_those_of_its_footage():
    ended = LiveSpan(ORIGIN, 0, 3600, False)
    assert read("Who came in during the last ten minutes?", ended)[:2] == ("13 09:50:00", "13 10:00:00")


def test_a_source_that_was_killed_days_ago_has_no_last_minutes_but_keeps_its_times_of_day():
    killed = LiveSpan(ORIGIN, 0, 3600, True)
    assert read("Who came in during the last ten minutes?", killed)[0] == "15 16:20:00"
    assert read("Who came in at 9:30?", killed)[0] == "13 09:30:00"
    assert read("Who came in at 2:35?", killed) is None
