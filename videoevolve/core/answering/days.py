"""The days, and parts of days, that a question names: "yesterday", "on 3 March", "this morning", "last night"."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from videoevolve.core.answering.times import NUMBER, number_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
HOURS = {"": (0, 24), "morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
"""The hours of each part of a day. A night runs into the next day."""
DAYS_BACK = {"today": 0, "yesterday": 1, "day before yesterday": 2}

PART = "|".join(filter(None, HOURS))
WEEKDAY = "|".join(WEEKDAYS)
MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
DAY_OF_MONTH = r"\d\d?(?:st|nd|rd|th)?\b(?!:)"
DATE = rf"\d{{4}}-\d\d-\d\d|(?:{DAY_OF_MONTH} (?:of )?{MONTH}|{MONTH} {DAY_OF_MONTH})(?:,? \d{{4}})?"
# A weekday by itself may be a name or a topic, so it needs a word beside it that makes it a time.
LED_WEEKDAY = "|".join(rf"(?<=\b{word} )(?:{WEEKDAY})" for word in ("on", "last", "since", "from", "to", "until"))
NAME = "|".join((*DAYS_BACK, DATE, rf"(?:{NUMBER}|a) days? ago", LED_WEEKDAY, rf"(?:{WEEKDAY})(?= (?:{PART}|at \d))"))
DAY = re.compile(
    rf"\b(?:(?:on |last )?(?:the )?(?P<name>{NAME})(?: (?:in the |at )?(?P<part>{PART}))?"
    rf"|this (?P<part_of_today>morning|afternoon|evening)|(?P<night>tonight|last night))(?!\w|['’]s)",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class NamedDay:
    """A day or a part of one, on the asker's clock, and the words that named it."""

    start: datetime
    end: datetime
    words: re.Match[str]

    @property
    def spelling(self) -> str:
        return self.words["name"] or self.words[0]


def find_days(text: str, now: datetime) -> list[NamedDay]:
    """In the text's order. `now` is the time on the asker's clock. A date that does not exist is left out."""
    days = []
    for found in DAY.finditer(text):
        with suppress(ValueError, OverflowError):
            day, part = _day_and_part(found, now)
            if 1971 < day.year < 3000:
                start, end = (datetime.combine(day, time()) + timedelta(hours=hour) for hour in HOURS[part.lower()])
                days.append(NamedDay(start, end, found))
    return days


def _day_and_part(found: re.Match[str], now: datetime) -> tuple[date, str]:
    if found["name"]:
        return _date(found["name"].lower(), now.date()), found["part"] or ""
    if found["part_of_today"]:
        return now.date(), found["part_of_today"]
    # In the small hours, "tonight" is the night that began yesterday.
    back = timedelta(hours=HOURS["night"][1] - 24 if found["night"].lower() == "tonight" else 24)
    return (now - back).date(), "night"


def _date(name: str, today: date) -> date:
    """A weekday is the latest one before today, and a date without a year is the latest up to today."""
    if name in DAYS_BACK:
        return today - timedelta(DAYS_BACK[name])
    if name in WEEKDAYS:
        return today - timedelta((today.weekday() - WEEKDAYS.index(name)) % 7 or 7)
    if name.endswith(" ago"):
        count = name.rpartition(" day")[0]
        return today - timedelta(1 if count == "a" else number_of(count))
    if not (month := next((number for number, each in enumerate(MONTHS, 1) if each in name), None)):
        return date.fromisoformat(name)
    day, *year = map(int, re.findall(r"\d+", name))
    return date(year[0] if year else today.year - ((month, day) > (today.month, today.day)), month, day)
