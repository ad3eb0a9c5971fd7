"""Seconds on the player's clock, as people read them."""


def timestamp(seconds: float) -> str:
    """`mm:ss`, or `h:mm:ss` from one hour on."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute:02}:{second:02}"


def time_range(start: float, end: float) -> str:
    first, last = timestamp(start), timestamp(end)
    return first if first == last else f"{first}-{last}"
