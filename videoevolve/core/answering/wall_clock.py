"""Wall-clock times in a question to a live source, such as "at 14:05 yesterday" or "in the last ten minutes"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

from videoevolve.core.answering.days import NamedDay, find_days
from videoevolve.core.answering.intent import StatedTime
from videoevolve.core.answering.times import (
    LENGTH,
    NUMBER,
    NUMBERS,
    OF_VIDEO,
    mask_quotations,
    number_of,
    seconds_of,
    without_words,
)
from videoevolve.core.media import Span
from videoevolve.core.memory.versions import LiveSpan

HOUR_WORD = "|".join(word for word, number in NUMBERS.items() if 1 <= number <= 12)
HOUR = rf"(?:(?<![\d:])(?:[01]?\d|2[0-3])(?!\d)|\b(?:{HOUR_WORD})\b)"
MORNING, AFTERNOON = r" ?a\.?m\b\.?| in the morning", r" ?p\.?m\b\.?| in the (?:afternoon|evening)"
HALF_OF_DAY = rf"(?:{MORNING}|{AFTERNOON})"
LOOSE_TIME = rf"{HOUR}(?:[.h][0-5]\d)?"
"""Such as "3" or "14.05", which is a time only where other words make it one."""
TIME_OF_DAY = (
    rf"(?:(?:{HOUR}(?::[0-5]\d){{1,2}}(?![\d:])|{HOUR} o['’]clock){HALF_OF_DAY}?|{LOOSE_TIME}{HALF_OF_DAY}"
    r"|\b(?:noon|midday|midnight)\b)"
)
ABOUT = r"(?:about |around |roughly )?"
EDGE = "since|after|before|until"
UNITS = {"second": 1.0, "minute": 60.0, "hour": 3600.0, "day": 86_400.0, "week": 604_800.0}
VAGUE_COUNTS = {"": 1.0, "half": 0.5, "couple": 2.0, "couple of": 2.0, "few": 5.0, "several": 5.0}
COUNT = rf"(?:{NUMBER}|(?:a )?(?:{'|'.join(filter(None, VAGUE_COUNTS))})|an?)"
AMOUNT = rf"(?:{LENGTH}|(?:{COUNT}[ -])?(?:{'|'.join(UNITS)})s?)"
NOW = r"\b(?:(?:right|(just)) now\b|at (?:the|this) moment(?= *(?:[?,.]|$))|now(?= *(?:[?.]|$)))"
AGO_SHARE = 0.1
"""How far a time such as "ten minutes ago" may be off, as a share of how long ago it is."""
LEAST_REACH = 5.0
NOW_SECONDS, JUST_NOW_SECONDS = 4.0, 30.0
FRESH_SECONDS = 60.0
"""The age up to which the newest footage counts as the present."""
DAYTIME = range(7, 19)


def find_wall_time(question: str, footage: LiveSpan, now: float, zone: tzinfo | None = None) -> StatedTime | None:
    """The span on the source's clock that a question names, which may lie outside the footage.

    Times are read in `zone`, or else in this machine's. A bare "at 14:05" is a time of day where the footage holds that
    time, and is otherwise left to the player's clock.
    """
    text = mask_quotations(question)
    kept = Span(footage.origin + footage.start, footage.origin + footage.end)
    now = max(now, kept.end)
    is_recent = footage.watching and now - kept.end < UNITS["day"]
    clock = AskersClock(UTC if _search(r"\b(?:UTC|GMT)\b", text) else zone, kept, now if is_recent else kept.end)
    days = find_days(text, clock.local(now))
    for day in days:  # blanked, so that the words on both sides of a day can be read together
        text = f"{text[: day.words.start()]}{' ' * len(day.words[0])}{text[day.words.end() :]}"
    stated = (
        _time_of_day(text, days, clock)
        or _counted_back(text, kept, now, footage.watching)
        or _whole_days(text, days, clock)
    )
    if stated is None:
        return None
    words = stated.words
    others = (day.words for day in days if not words.start() <= day.words.start() < words.end())
    span = Span(stated.span.start - footage.origin, stated.span.end - footage.origin)
    return StatedTime(span, stated.spelling, without_words(question, words, *others))


@dataclass(frozen=True, slots=True)
class WallSpan:
    """A span in Unix time, and the words that named it. `spelling` is what a speaker might also say."""

    span: Span
    words: re.Match[str]
    spelling: str


@dataclass(frozen=True, slots=True)
class AskersClock:
    """Turns times of day into Unix times. `present` is now, or the footage's end if nothing is recorded any more."""

    zone: tzinfo | None
    kept: Span
    present: float

    def local(self, unix: float) -> datetime:
        return datetime.fromtimestamp(unix, self.zone).replace(tzinfo=None)

    def unix(self, local: datetime) -> float:
        return local.replace(tzinfo=self.zone).timestamp()

    def holds(self, span: Span) -> bool:
        """Whether some of a span lies between the oldest footage and the present."""
        return span.start <= self.present and span.end >= self.kept.start

    def readings(self, spelling: str, day: NamedDay | None, *, begun: bool = True) -> list[Span]:
        """Every span that a time of day may stand for, on a named day or around the present."""
        around = (day.start if day else self.local(self.present)).date()
        times, seconds = _clock_times(spelling)
        starts = [datetime.combine(around + timedelta(ahead), each) for ahead in (-1, 0, 1) for each in times]
        if day and begun:  # a time outside the named part of a day, as in "4 pm this evening", is still on that day
            inside = [each for each in starts if day.start <= each < day.end]
            starts = inside or [each for each in starts if each.date() == around]
        spans = [Span(self.unix(each), self.unix(each) + seconds) for each in starts]
        return [span for span in spans if day or not begun or span.start <= self.present]

    def likeliest(self, spans: Sequence[Span], on_named_day: bool) -> Span:
        """Of spans such as 2 am and 2 pm: one with footage, then on a named day the one by day, then the latest."""
        return max(
            spans,
            key=lambda span: (self.holds(span), on_named_day and self.local(span.start).hour in DAYTIME, span.start),
        )


def _time_of_day(text: str, days: Sequence[NamedDay], clock: AskersClock) -> WallSpan | None:
    """A time such as "at 14:05", a range between two, or all that comes before or after one."""
    day = days[0] if days else None
    a_time = rf"{TIME_OF_DAY}|{LOOSE_TIME}(?=  | *(?:[?,]|\.?$))" if day else TIME_OF_DAY
    opening = rf"\b(?:between|from) +(?:at )?{ABOUT}({TIME_OF_DAY}|{LOOSE_TIME}) +(?:and|to|until|till) +(?:at )?"
    if found := _search(rf"{opening}{ABOUT}({a_time})", text) or _search(rf"({TIME_OF_DAY}) ?[-–] ?({a_time})", text):
        span = stated = _between(found[1], found[2], days, clock)
        spelling, is_sure = found[2], False
    elif found := _search(rf"\b({EDGE}) +(?:at )?{ABOUT}({a_time})", text):
        stated, edge = clock.likeliest(clock.readings(found[2], day), bool(day)), found[1].lower()
        first, last = (clock.unix(day.start), clock.unix(day.end)) if day else (0.0, clock.present)
        later = Span(stated.start, clock.present if edge == "since" else last)
        span = later if edge in ("since", "after") else Span(first, stated.start)
        spelling, is_sure = found[2], edge == "since"
    elif found := _search(rf"\b(?:at|around|about) {ABOUT}({a_time})", text) or (
        _search(rf"({TIME_OF_DAY})", text) if day else None
    ):
        span = stated = clock.likeliest(clock.readings(found[1], day), bool(day))
        spelling, is_sure = found[1], False
    else:
        return None
    fits_a_player = not (is_sure or day) and ":" in found[0] and not _search(HALF_OF_DAY, found[0])
    return None if fits_a_player and not clock.holds(stated) else WallSpan(span, found, spelling)


def _between(first: str, last: str, days: Sequence[NamedDay], clock: AskersClock) -> Span:
    """The shortest reading is meant: "between 9:00 and 17:00" does not start at 9 pm."""
    starts = clock.readings(first, days[0] if days else None)
    if len(days) > 1:
        return Span(clock.likeliest(starts, True).start, clock.likeliest(clock.readings(last, days[-1]), True).start)
    ends = clock.readings(last, days[0] if days else None, begun=False)
    pairs = [Span(start.start, end.start) for start in starts for end in ends if end.start >= start.start]
    pairs = pairs or starts
    shortest = min(pair.end - pair.start for pair in pairs)
    # Equal readings differ by an hour where the clocks change.
    return clock.likeliest([pair for pair in pairs if pair.end - pair.start <= shortest + UNITS["hour"]], bool(days))


def _counted_back(text: str, kept: Span, now: float, watching: bool) -> WallSpan | None:
    """A time such as "ten minutes ago", "in the past hour" or "right now"."""
    if found := _search(rf"\b(since )?{ABOUT}(({AMOUNT}) ago)\b", text):
        length = _length(found[3])
        is_vague = any(word in found[3].lower() for word in ("couple", "few", "several"))
        reach = length if is_vague else max(LEAST_REACH, AGO_SHARE * length)
        span = Span(now - length, now) if found[1] else Span(now - length - reach, now - length + reach)
        return WallSpan(span, found, found[2])
    if found := _search(rf"\b(?:(?:in|during|over|within|for) )?(?:the )?((?:last|past) ({AMOUNT})){OF_VIDEO}", text):
        end = now if watching else kept.end
        return WallSpan(Span(end - _length(found[2]), end), found, found[1])
    if found := _search(NOW, text):
        end = kept.end if now - kept.end < FRESH_SECONDS else now
        return WallSpan(Span(end - (JUST_NOW_SECONDS if found[1] else NOW_SECONDS), end), found, found[0])
    return None


def _whole_days(text: str, days: Sequence[NamedDay], clock: AskersClock) -> WallSpan | None:
    if not days:
        return None
    start, end = clock.unix(min(day.start for day in days)), clock.unix(max(day.end for day in days))
    words = days[0].words
    if edge := _search(rf"\b({EDGE}) $", text[: words.start()]):
        ranges = {"since": (start, clock.present), "after": (end, clock.present), "before": (0.0, start)}
        start, end = ranges.get(edge[1].lower(), (0.0, end))
    return WallSpan(Span(start, max(start, end)), edge or words, days[0].spelling)


def _clock_times(spelling: str) -> tuple[list[time], float]:
    """The one or two times that a spelling may mean, and how many seconds they last."""
    spelling = re.sub(r"\b(?:noon|midday)", "12 pm", spelling.lower()).replace("midnight", "12 am")
    hour, *rest = (int(number_of(each)) for each in re.findall(rf"\d+|\b(?:{HOUR_WORD})\b", spelling))
    if _search(HALF_OF_DAY, spelling):
        hours = [hour % 12 + 12 * bool(_search(AFTERNOON, spelling))]
    else:
        hours = [hour, hour + 12] if 0 < hour < 12 and not spelling.startswith("0") else [hour]
    minute, second = (*rest, 0, 0)[:2]
    return [time(each, minute, second) for each in hours], 0.0 if len(rest) == 2 else UNITS["minute"]


def _length(spelling: str) -> float:
    if re.fullmatch(LENGTH, spelling, re.IGNORECASE):
        return seconds_of(spelling)
    *words, unit = re.split("[ -]", re.sub("^an? ", "", spelling.lower()))
    count = " ".join(words)
    return (VAGUE_COUNTS.get(count) or number_of(count)) * UNITS[unit.removesuffix("s")]


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.IGNORECASE | re.ASCII)
