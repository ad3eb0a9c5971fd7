"""Seconds on the player's clock, as people read them."""

import re

from videoevolve.core.errors import InputError


def timestamp(seconds: float) -> str:
    """`mm:ss`, or `h:mm:ss` from one hour on."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute:02}:{second:02}"


def time_range(start: float, end: float) -> str:
    first, last = timestamp(start), timestamp(end)
    return first if first == last else f"{first}-{last}"


def parse_time(text: str) -> float:
    """Seconds, `mm:ss` or `h:mm:ss`, each with or without a fraction."""
    if not re.fullmatch(r"\d{1,6}(:[0-5]?\d){0,2}(\.\d+)?", text):
        raise InputError(f"{text[:40]!r} is not a time; give seconds, mm:ss or h:mm:ss")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
