"""Plain text with a time for each line, as meeting and dictation programs save it."""

import re
from dataclasses import dataclass, field

from videoevolve.core.media import Cue
from videoevolve.services.frames.subtitles.formats import seconds

CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d{1,3})?"
TIME_FIRST = re.compile(rf"[\[(]?({CLOCK})(?:\s*(?:-->|[-–])\s*({CLOCK}))?[\])]?(?:[\s:–-]*\s(.*))?")
"""`00:01:05 Ann: words`, `[01:05 - 01:09] words`, or a time alone with the words below it."""
NAME_FIRST = re.compile(rf"\[([^\[\]]{{1,60}})\]\s+({CLOCK})|(\S.{{0,59}}?)(?:\s{{2,}}|\t|\s[\[(])({CLOCK})[\])]?:?")
"""`[Ann] 10:01:05`, `Ann  1:05` or `Ann (01:05):`, with the words below it."""

SHORTEST_SECONDS = 2.0
SLOW_CHARACTERS_PER_SECOND = 8.0


@dataclass(slots=True)
class _Entry:
    start: float
    end: float | None
    speaker: str
    lines: list[str] = field(default_factory=list)


def text_cues(text: str) -> list[Cue]:
    """A line with no end lasts until the next, or for as long as a slow speaker would take, if that is sooner."""
    entries = _entries(text)
    cues = []
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        words = "\n".join(entry.lines).strip()
        end = entry.start + max(SHORTEST_SECONDS, len(words) / SLOW_CHARACTERS_PER_SECOND)
        if following and following.start > entry.start:
            end = min(end, following.start)
        cues.append(Cue(entry.start, entry.end if entry.end and entry.end > entry.start else end, words, entry.speaker))
    return cues


def _entries(text: str) -> list[_Entry]:
    """Lines before the first time are a title, and are passed over."""
    entries: list[_Entry] = []
    lines = [line.strip() for line in text.split("\n")]
    has_headings = _has_headings(lines)
    for line in lines:
        if (match := TIME_FIRST.fullmatch(line)) and not (has_headings and match[3]):
            entries.append(_Entry(seconds(match[1]), seconds(match[2]) if match[2] else None, "", [match[3] or ""]))
        elif match := NAME_FIRST.fullmatch(line):
            entries.append(_Entry(seconds(match[2] or match[4]), None, match[1] or match[3]))
        elif entries:
            entries[-1].lines.append(line)
    return entries


def _has_headings(lines: list[str]) -> bool:
    """Whether most times stand above their words. A line such as "10:30 suits me" is then words, and no new entry."""
    timed = [match for line in lines if (match := TIME_FIRST.fullmatch(line) or NAME_FIRST.fullmatch(line))]
    before_words = sum(match.re is TIME_FIRST and bool(match[3]) for match in timed)
    return 2 * before_words < len(timed)
