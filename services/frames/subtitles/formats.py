"""Parsers for SRT, WebVTT, SBV and ASS that accept the irregular files which people save.

pysubs2 reads the rarer formats. On these four, its version 1.8 can give wrong cues without an error. It merges an SRT
cue whose times lack hours or milliseconds into the one before, and appends WebVTT notes and identifiers to the text. It
also ignores the `Format` line of ASS, so that a file with fewer columns has no text at all.
"""

import re
from collections.abc import Iterator

from videoevolve.core.media import Cue
from videoevolve.services.frames.subtitles.cues import voiced_cues

CLOCK = r"-?\d{1,4}(?::\d{1,3}){1,3}(?:[.,]\d{1,6})?"
TIMING = re.compile(rf"^[ \t]*({CLOCK})(?:[ \t]*(?:-{{1,3}} ?>|[–—]>|→)[ \t]*({CLOCK}).*|,({CLOCK})[ \t]*)$", re.M)
"""A line with a cue's start and end: with an arrow between them, or in SBV a comma."""
ASIDE = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)(\s|$)")
"""The start of a WebVTT block that is not a cue."""
ASS_COLUMNS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
DRAWING = re.compile(r"\{[^{}]{0,500}\\p[1-9][^{}]{0,500}\}[^{]*")
"""An ASS override that turns on drawing mode, and the vector commands after it."""


def seconds(clock: str) -> float:
    """The seconds of a time such as `1:02:03,4`, `02:03.400`, `1:02:03` or `1:02:03:40`."""
    whole, _, fraction = clock.strip().removeprefix("-").replace(",", ".").partition(".")
    parts = whole.split(":")
    if len(parts) == 4:
        fraction = parts.pop()
    total = sum(int(part) * 60**place for place, part in enumerate(reversed(parts))) + float(f"0.{fraction}")
    return float(-total if clock.strip().startswith("-") else total)


def timed_blocks(text: str) -> Iterator[Cue]:
    """The cues of SRT, WebVTT and SBV, in which each is a line of times and then its text."""
    timings = list(TIMING.finditer(text))
    web = text.lstrip().startswith("WEBVTT")
    numbered = bool(timings) and text[: timings[0].start()].strip().rpartition("\n")[2].strip().isdecimal()
    for timing, following in zip(timings, [*timings[1:], None], strict=False):
        lines = text[timing.end() : following.start() if following else None].split("\n")[1:]
        if following:
            lines = _without_label(lines[:-1], web, numbered)
        paragraphs = [paragraph.strip() for paragraph in re.split(r"\n[ \t]*\n", "\n".join(["", *lines]))]
        body = paragraphs[:1] + [paragraph for paragraph in paragraphs[1:] if not (web and ASIDE.match(paragraph))]
        words = "\n".join(body).replace("[br]", "\n")
        yield from voiced_cues(seconds(timing[1]), seconds(timing[2] or timing[3]), words)


def _without_label(lines: list[str], web: bool, numbered: bool) -> list[str]:
    """A cue's lines, without the last one if that is really the next cue's number or identifier."""
    last = max((place for place, line in enumerate(lines) if line.strip()), default=None)
    if last is None:
        return lines
    apart = last > 0 and not lines[last - 1].strip()
    adjoining = last == len(lines) - 1
    number = lines[last].strip().rstrip(".").isdecimal()
    if (apart and adjoining and (web or number)) or (number and numbered and (apart or adjoining)):
        return lines[:last]
    return lines


def ass_events(text: str) -> Iterator[Cue]:
    """The cues of an ASS or SSA file."""
    columns = ASS_COLUMNS.split(",")
    for line in text.split("\n"):
        kind, _, rest = line.strip().partition(":")
        if kind.lower() == "format":
            names = [name.strip() for name in rest.lower().split(",")]
            columns = names if {"start", "end", "text"} <= set(names) else columns
        elif kind.lower() == "dialogue":
            event = dict(zip(columns, rest.split(",", len(columns) - 1), strict=False))
            if "text" in event and all(re.fullmatch(CLOCK, event.get(key, "").strip()) for key in ("start", "end")):
                speaker = event.get("name") or event.get("actor", "")
                yield Cue(seconds(event["start"]), seconds(event["end"]), ass_text(event["text"]), speaker)


def ass_text(text: str) -> str:
    """The text of an ASS event, without override tags, comments and drawings."""
    words = re.sub(r"\{[^{}]*\}", "", DRAWING.sub("", text))
    return words.replace(r"\N", "\n").replace(r"\n", "\n").replace(r"\h", " ")
