"""Finding the part of a video that a question names: a time in any usual spelling, a range, its start or its end."""

import re

from videoevolve.core.media import Span

SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBERS = {word: n for n, word in enumerate(f"{SMALL} seventeen eighteen nineteen".split())} | {
    word: 10 * n
    for n, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
WORD = "|".join(sorted(NUMBERS, key=len, reverse=True))
NUMBER = rf"(?:(?<![\d.,])(?:\d{{1,3}},\d{{3}}|\d{{1,6}})(?:\.\d+)?|\b(?:{WORD})(?:[ -](?:{WORD}))?\b)"
UNIT = r"(?:hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s|['′](?=\s?\d)|[\"″])(?![a-z])"
AMOUNT = rf"(?:{NUMBER}|\b(?:half )?an?(?= ))(?: and a half)?[ -]?{UNIT}(?: and a half)?"
LENGTH = rf"{AMOUNT}(?:,?[ -]?(?:and )?{AMOUNT}){{0,2}}(?: ?[0-5]\d\b(?![:.]\d))?"
CLOCK = r"(?<![\d:])\d{1,4}(?::[0-5]\d){1,2}(?:\.\d+)?(?![\d:]|\s?[ap]\.?m\b)"
COUNTED = rf"(?:minute|second|hour) {NUMBER}(?:,? (?:and )?(?:(?:minute|second) {NUMBER}|{NUMBER} seconds?))?"
TIME = rf"(?:{CLOCK}|{COUNTED}|{LENGTH})"
VIDEO = r"(?:video|clip|film|movie|recording|footage|reel|trailer|lecture|talk|animation|episode|meeting)"
WHOLE = rf"(?:(?:the|this) {VIDEO}|how does (?:it|this))"
OF_VIDEO = rf"(?: of (?:the|this) {VIDEO}|\b(?! of\b))"
ABOUT = r"(?:(?:about|around|roughly|approximately|exactly|the|time|timestamp|position|offset) |~|t ?= ?)*"
START, END = "(?:start|beginning|outset|opening|intro)", "(?:end|ending|close|finish|outro)"
POINTING = r"at|around|near|by|timestamp|time(?:code)?|reach(?:es)?"
WATCHING = rf"\b(?:{VIDEO}|scene|screen|frame|play(?:back|ing)|see|seen|shown|visible|skip|jump|seek|scrub|pause)s?\b"
SPENT = r"\b(?:for|in|within|every|than|of|takes?|lasts?|lasting|spends?|waits?|next)\b[^,.?]{0,9}$"
SPENT_ON = r" ?(?:long|later|earlier|before|after|ago|apart|of (?!(?:the |this )?(?:play|" + VIDEO + ")))"
ELAPSED = (
    rf"(?:from|after|past) (?:the {START}|(?:it|playback|the {VIDEO}) (?:starts|begins))|ha(?:ve|s) (?:passed|elapsed)"
)
AT_THE = r"\b(?:at|in|near|during|towards?) the (?:very )?"
SHOT = r"(?:scene|shot|frames?|moments?|seconds|image|part)"


def find_span(text: str, duration: float) -> tuple[Span | None, str]:
    """The span, with equal ends for an instant, and the text without its words. It may lie past the video's end.

    A bare length names a time only in a question about watching, and never as a duration ("boil for ten minutes").
    """
    edge = min(30.0, max(4.0, duration / 6))

    def search(pattern: str) -> re.Match[str] | None:
        return re.search(pattern, text, re.IGNORECASE | re.ASCII)

    if found := (
        search(rf"\bbetween {ABOUT}({TIME}|{NUMBER}) and {ABOUT}({TIME})")
        or search(rf"\bfrom {ABOUT}({TIME}|{NUMBER}) ?(?:to|until|till|through|[-–—]) ?{ABOUT}({TIME})")
        or search(rf"({CLOCK}|\d+ ?s) ?(?:to|until|[-–—]) ?({TIME})")
    ):
        last = _seconds(found[2])
        unit = re.search(UNIT + "$", found[2], re.IGNORECASE)
        first = (
            _seconds(found[1])
            if re.fullmatch(TIME, found[1], re.I)
            else _seconds(f"{found[1]} {unit[0] if unit else 's'}")
        )
        start, end = sorted((first, last))
    elif found := search(rf"\b(first|opening|last|final|closing) ({LENGTH}|minute|hour|half|third|quarter){OF_VIDEO}"):
        share = {"minute": 60, "hour": 3600, "half": duration / 2, "third": duration / 3, "quarter": duration / 4}
        length = min(duration, share.get(found[2].lower()) or _seconds(found[2]))
        start, end = (0, length) if found[1].lower() in ("first", "opening") else (duration - length, duration)
    elif found := search(rf"\b(?:second|latter) half{OF_VIDEO}"):
        start, end = duration / 2, duration
    elif found := search(rf"({TIME}) (?:before|from) the {END}"):
        start = end = max(0.0, duration - _seconds(found[1]))
    elif found := search(r"\b(\d{1,4})(?:st|nd|rd|th) (second|minute)"):
        count = int(found[1])
        start, end = (count, count) if found[2].lower() == "second" else (max(0, count - 1) * 60, count * 60)
    elif found := (
        search(rf"({CLOCK})(?: mark)?")
        or search(rf"({TIME}) (?:mark|point|into|in(?! (?:a|an|the (?!{VIDEO})))|{ELAPSED})\b")
        or search(rf"(?:\b(?:{POINTING})\b:?|@|\bt ?=) ?{ABOUT}({TIME})")
        or search(rf"\b(?:after|before) {ABOUT}({TIME})(?= ?(?:[,?.]|$|of (?:the |this )?{VIDEO}))")
        or search(rf"\b({COUNTED})")
        or (search(WATCHING) and _unspent(search(rf"(?=\d|{WORD})({LENGTH})(?<!\d0s)")))
    ):
        start = end = _seconds(found[1])
    elif found := search(
        rf"{AT_THE}{START}{OF_VIDEO}|\b(?:opening|very first) {SHOT}{OF_VIDEO}"
        rf"|\b{WHOLE} (?:start|begin|open)s?\b"
    ):
        start, end = 0, min(edge, duration)
    elif found := search(
        rf"{AT_THE}{END}{OF_VIDEO}|\b(?:closing|ending|very last) {SHOT}{OF_VIDEO}"
        rf"|\b{WHOLE} (?:end|finish|close|conclude)(?:e?s)?\b"
    ):
        start, end = max(0.0, duration - edge), duration
    elif found := search(rf"\b(?:half ?way|midway)(?: through| point)?|\bthe (?:middle|midpoint){OF_VIDEO}"):
        start, end = max(0.0, duration - edge) / 2, min(duration, (duration + edge) / 2)
    else:
        return None, text
    return Span(float(start), float(end)), f"{text[: found.start()]} {text[found.end() :]}"


def _unspent(length: re.Match[str] | None) -> re.Match[str] | None:
    """The length, unless the words around it say that something takes that long."""
    if length is None or re.search(SPENT, length.string[: length.start()], re.IGNORECASE):
        return None
    return None if re.match(SPENT_ON, length.string[length.end() :]) or "-" in length[0] else length


def number(text: str) -> float:
    """Of something that matches `NUMBER`."""
    return (
        float(text.replace(",", ""))
        if text[0].isdigit()
        else sum(NUMBERS[word] for word in re.split("[ -]", text.casefold()))
    )


def _seconds(text: str) -> float:
    text = text.casefold()
    if ":" in text:
        return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))
    sizes = {"h": 3600, "m": 60, "'": 60, "′": 60}
    text = re.sub(rf"\b(minute|second|hour) ({NUMBER})", r"\2 \1", text) if re.match(COUNTED, text) else text
    total, size = 0.0, 60.0
    for n, article, half, unit, late_half in re.findall(
        rf"(?:({NUMBER})|\b((?:half )?an?)(?= ))( and a half)?[ -]?({UNIT})?( and a half)?", text
    ):
        size = sizes.get(unit[0], 1) if unit else size / 60
        total += size * ((number(n) if n else 0.5 if "half" in article else 1) + 0.5 * bool(half or late_half))
    return total
