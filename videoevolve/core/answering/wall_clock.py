"""Wall-clock times in a question to a live source, such as "at 14:05 yesterday". They are in this machine's zone."""

import re
from dataclasses import astuple
from datetime import date, datetime, time, timedelta

from videoevolve.core.answering.intent import StatedTime
from videoevolve.core.answering.times import LENGTH, OF_VIDEO, mask_quotations, seconds_of, without_words
from videoevolve.core.media import Span
from videoevolve.core.memory.versions import LiveSpan

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEKDAY = rf"(?:(?<=\bon )|(?<=\blast )|(?<=\bsince ))(?:{'|'.join(WEEKDAYS)})"
DAY = rf"\b(?:(?:on|last|since) )?(today|yesterday|{WEEKDAY}|\d{{4}}-\d\d-\d\d)\b(?!['’]s)"
HALF_OF_DAY = r" ?[ap]\.?m\b\.?"
HOUR = r"(?<![\d:])(?:[01]?\d|2[0-3])"
TIME_OF_DAY = rf"(?:{HOUR}(?:(?::[0-5]\d){{1,2}}(?![\d:])(?:{HALF_OF_DAY})?|{HALF_OF_DAY}| o['’]clock)|noon|midnight)"
ABOUT = r"(?:about |around |roughly )?"
UNITS = {"minute": 60.0, "hour": 3600.0, "day": 86_400.0, "week": 604_800.0}
AMOUNT = rf"(?:{LENGTH}|(?:\d{{1,3}} |an? )?(?:{'|'.join(UNITS)})s?)"
AGO_SHARE = 0.1
"""How far a time such as "ten minutes ago" may be off, as a share of how long ago it is."""
LEAST_REACH = 5.0


def find_wall_time(question: str, footage: LiveSpan, now: float) -> StatedTime | None:
    """The span on the source's clock that a question names, which may lie outside the footage.

    A bare "at 14:05" is a time of day where the footage holds that time, and is otherwise left to the player's clock.
    """
    text = mask_quotations(question)
    now = max(now, footage.origin + footage.end)
    present = now if footage.watching else footage.origin + footage.end

    def search(pattern: str) -> re.Match[str] | None:
        return re.search(pattern, text, re.IGNORECASE)

    named = search(DAY)
    day = _day(named[1].lower(), datetime.fromtimestamp(now).date()) if named else None
    first, last = (_unix(day, time()), _unix(day + timedelta(1), time())) if day else (0.0, present)
    if found := search(rf"\b(?:between|from) {ABOUT}({TIME_OF_DAY}) (?:and|to|until) {ABOUT}({TIME_OF_DAY})"):
        start = _moment(found[1], day, present).start
        end = min(each.start for ahead in (0, 1) for each in _on(found[2], start, ahead) if each.start >= start)
    elif found := search(rf"\b(?:since|after|before|until) {ABOUT}({TIME_OF_DAY})"):
        moment, word = _moment(found[1], day, present).start, found[0].split()[0].lower()
        start, end = {"since": (moment, present), "after": (moment, last)}.get(word, (first, moment))
    elif found := search(rf"\b(?:at|around|about{'|' if day else ''}) ?{ABOUT}({TIME_OF_DAY})"):
        start, end = astuple(_moment(found[1], day, present))
    elif found := search(rf"\b{ABOUT}({AMOUNT}) ago\b"):
        reach = max(LEAST_REACH, AGO_SHARE * (length := _length(found[1])))
        start, end = now - length - reach, now - length + reach
    elif found := search(rf"\b(?:(?:in|during|over|within|for) )?(?:the )?(?:last|past) ({AMOUNT}){OF_VIDEO}"):
        start, end = present - _length(found[1]), present
    elif named and day:
        found, start, end = named, first, present if named[0].lower().startswith("since") else last
    else:
        return None
    span = Span(start - footage.origin, end - footage.origin)
    is_bare = not day and ":" in found[0] and not re.search(HALF_OF_DAY, found[0], re.IGNORECASE)
    stated = span.end if start == first else span.start
    if is_bare and not footage.start - UNITS["minute"] < stated <= present - footage.origin:
        return None
    return StatedTime(span, found[1], without_words(question, found, *([named] if named and day else [])))


def _day(name: str, today: date) -> date | None:
    """A weekday is the latest one before today. None for a date that does not exist."""
    if name in WEEKDAYS:
        return today - timedelta((today.weekday() - WEEKDAYS.index(name)) % 7 or 7)
    if name in ("today", "yesterday"):
        return today - timedelta(name == "yesterday")
    try:
        return day if 1971 < (day := date.fromisoformat(name)).year < 3000 else None
    except ValueError:
        return None


def _moment(spelling: str, day: date | None, present: float) -> Span:
    """The Unix times that a time of day covers: on the given day, or else the latest that has begun."""
    if day:
        return _on(spelling, _unix(day, time(12)), 0)[0]
    begun = (each for ahead in (0, -1) for each in _on(spelling, present, ahead) if each.start <= present)
    return max(begun, key=lambda each: each.start)


def _on(spelling: str, when: float, days_ahead: int) -> list[Span]:
    """Each reading of a time of day, some days after the day of `when`. Without seconds it lasts a minute."""
    spelling = spelling.lower().replace("noon", "12 pm").replace("midnight", "12 am")
    hour, *rest = map(int, re.findall(r"\d+", spelling))
    if half := re.search(HALF_OF_DAY, spelling):
        hours = [hour % 12 + 12 * ("p" in half[0])]
    else:
        hours = [hour, hour + 12] if 0 < hour < 12 and not spelling.startswith("0") else [hour]
    day, (minute, second) = datetime.fromtimestamp(when).date() + timedelta(days_ahead), (*rest, 0, 0)[:2]
    starts = (_unix(day, time(each, minute, second)) for each in hours)
    return [Span(start, start if len(rest) == 2 else start + UNITS["minute"]) for start in starts]


def _unix(day: date, clock: time) -> float:
    return datetime.combine(day, clock).timestamp()


def _length(spelling: str) -> float:
    if re.fullmatch(LENGTH, spelling, re.IGNORECASE):
        return seconds_of(spelling)
    count, _, unit = spelling.lower().rpartition(" ")
    return (int(count) if count.isdigit() else 1) * UNITS[unit.removesuffix("s")]
