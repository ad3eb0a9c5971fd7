"""The only words of a question that rules read: a time in any usual spelling, and a quotation."""

import re

from videoevolve.core.answering.intent import StatedTime
from videoevolve.core.media import Span

SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBERS = {word: n for n, word in enumerate(f"{SMALL} seventeen eighteen nineteen".split())} | {
    word: 10 * n
    for n, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
WORD = "|".join(sorted(NUMBERS, key=len, reverse=True))
NUMBER = rf"(?:(?<![\d.,])(?:\d{{1,3}},\d{{3}}|\d{{1,6}})(?:\.\d+)?|\b(?:{WORD})(?:[ -](?:{WORD}))?\b)"
UNIT = r"(?:hours?|hrs?|h|minutes?|mins?|m(?= ?\d)|seconds?|secs?|s|['′](?=\s?\d)|[\"″])(?![a-z])"
AMOUNT = rf"(?:{NUMBER}|\b(?:half )?an?(?= ))(?: and a half)?[ -]?{UNIT}(?: and a half)?"
LENGTH = rf"{AMOUNT}(?:,?[ -]?(?:and )?{AMOUNT}){{0,2}}(?: ?[0-5]\d\b(?![:.]\d))?"
CLOCK = r"(?<![\d:])\d{1,4}(?::[0-5]\d){1,2}(?:\.\d+)?(?![\d:]|\s?[ap]\.?m\b)"
COUNTED = rf"(?:minute|second|hour) {NUMBER}(?:,? (?:and )?(?:(?:minute|second) {NUMBER}|{NUMBER} seconds?))?"
TIME = rf"(?:{CLOCK}|{COUNTED}|{LENGTH})"
VIDEO = r"(?:video|clip|film|movie|recording|footage|lecture|talk|episode|meeting)"
WHOLE = rf"(?:(?:the|this) {VIDEO}|how does (?:it|this))"
OF_VIDEO = rf"(?: of (?:the|this) {VIDEO}|\b(?! of\b))"
ABOUT = r"(?:(?:about|around|roughly|approximately|exactly|the|time|timestamp|position|offset) |~|t ?= ?)*"
START, END = "(?:start|beginning|outset|opening|intro)", "(?:end|ending|close|finish|outro)"
POINTING = r"at|around|near|to|on|timestamp|time(?:code)?"
ELAPSED = rf"(?:from|after|past) (?:the {START}|(?:it|playback|the {VIDEO}) (?:starts|begins))|ha(?:ve|s)"
AT_THE = r"\b(?:at|in|near|during|towards?) the (?:very )?"
SHOT = r"(?:scene|shot|frames?|moments?|seconds|image|part)"
QUOTED = r"""["“„«「]([^"“”„«»「」]+)["”“»」]|(?<!\w)['‘](.+?)['’](?!\w)"""


def quotations(text: str) -> list[str]:
    """Each run of words in quotation marks."""
    return [(found[1] or found[2]).strip() for found in re.finditer(QUOTED, text)]


def quotation(text: str) -> str:
    """The first words in quotation marks, or nothing."""
    return next(iter(quotations(text)), "")


def mask_quotations(text: str) -> str:
    """The text with its quotations blanked out, and everything else in its place."""
    return re.sub(QUOTED, lambda found: "_" * len(found[0]), text)


def without_words(question: str, *matches: re.Match[str]) -> str:
    """The question without the words that stated its time."""
    rest = question
    for start, end in sorted({found.span() for found in matches}, reverse=True):
        rest = f"{rest[:start].rstrip()} {rest[end:].lstrip(', ')}"
    rest = rest.strip().replace(" ?", "?")
    return rest[:1].upper() + rest[1:] or question


def find_time(question: str, duration: float) -> StatedTime | None:
    """The time that a question names, if any. A bare length, as in "boil for ten minutes", or a quoted time is none."""
    text, spelling = mask_quotations(question), ""
    is_open = False
    edge = min(30.0, max(4.0, duration / 6))

    def search(pattern: str) -> re.Match[str] | None:
        return re.search(pattern, text, re.IGNORECASE | re.ASCII)

    if found := (
        search(rf"\bbetween {ABOUT}({TIME}|{NUMBER}) and {ABOUT}({TIME})")
        or search(rf"\bfrom {ABOUT}({TIME}|{NUMBER}) ?(?:to|until|till|through|[-–—]) ?{ABOUT}({TIME})")
        or search(rf"({CLOCK}|\d+ ?s) ?(?:to|until|[-–—]) ?({TIME})")
    ):
        last = seconds_of(found[2])
        unit = re.search(UNIT + "$", found[2], re.IGNORECASE)
        first = (
            seconds_of(found[1])
            if re.fullmatch(TIME, found[1], re.I)
            else seconds_of(f"{found[1]} {unit[0] if unit else 's'}")
        )
        start, end, spelling = min(first, last), max(first, last), found[2]
    elif found := search(rf"\b(first|opening|last|final|closing) ({LENGTH}|minute|hour|half|third|quarter){OF_VIDEO}"):
        share = {"minute": 60, "hour": 3600, "half": duration / 2, "third": duration / 3, "quarter": duration / 4}
        length = min(duration, share.get(found[2].lower()) or seconds_of(found[2]))
        start, end = (0, length) if found[1].lower() in ("first", "opening") else (duration - length, duration)
    elif found := search(rf"\b(?:second|latter) half{OF_VIDEO}"):
        start, end = duration / 2, duration
    elif found := search(rf"({TIME}) (?:before|from) the {END}"):
        start = end = max(0.0, duration - seconds_of(found[1]))
    elif found := search(rf"\b(?:(after|since|from)|before|until) {ABOUT}({CLOCK}|{TIME}(?= ?(?:[,?.]|$|mark|on)))"):
        time, spelling, is_open = seconds_of(found[2]), found[2], True
        start, end = (time, max(time, duration)) if found[1] else (0, time)
    elif found := search(r"\b(\d{1,4})(?:st|nd|rd|th) (second|minute)"):
        count = int(found[1])
        start, end = (count, count) if found[2].lower() == "second" else (max(0, count - 1) * 60, count * 60)
    elif found := (
        search(rf"(?:\b(?:{POINTING}) {ABOUT})?({CLOCK})(?: mark)?")
        or search(rf"({TIME}) (?:mark|point|into|in(?! (?:a|an|the (?!{VIDEO})))|{ELAPSED})\b")
        or search(rf"(?:\b(?:{POINTING})\b:?|@|\bt ?=) ?{ABOUT}({TIME})")
        or search(rf"\b({COUNTED})")
    ):
        start = end = seconds_of(spelling := found[1])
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
        return None
    return StatedTime(Span(float(start), float(end)), spelling, without_words(question, found), is_open)


def number_of(text: str) -> float:
    if text[0].isdigit():
        return float(text.replace(",", ""))
    return sum(NUMBERS[word] for word in re.split("[ -]", text.casefold()))


def seconds_of(text: str) -> float:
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
        total += size * ((number_of(n) if n else 0.5 if "half" in article else 1) + 0.5 * bool(half or late_half))
    return total
