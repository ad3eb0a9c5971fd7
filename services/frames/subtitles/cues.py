"""Cleans up cues as files hold them: removes markup, finds speakers, and drops the repeats of rolling captions."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from videoevolve.core.clock import timestamp
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.text import INVISIBLE
from videoevolve.services.frames.subtitles.asides import is_telemetry
from videoevolve.services.frames.subtitles.labels import with_labelled_speakers

TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]*)(?:[.\s][^<>]{0,300})?/?>")
STYLING = {"b", "i", "u", "s", "c", "v", "font", "lang", "ruby", "span", "em", "strong", "p", "br"}
VOICE = re.compile(r"<v(?:\.[^\s<>]{0,100})?(?:\s([^<>]{0,300}))?>", re.IGNORECASE)
READING = re.compile(r"<r[tp]\b[^<>]{0,100}>[^<]*(?:</r[tp]>)?", re.IGNORECASE)
"""A ruby annotation, which gives the pronunciation of the characters beside it."""
WORD_TIME = re.compile(r"<\d[\d:]{1,12}[.,]\d{1,3}>")
"""A WebVTT timestamp inside a cue."""
OVERRIDE = re.compile(r"\{(?:\\|[A-Za-z]:)[^{}]*\}")
"""An ASS or MicroDVD styling code in braces."""
ENTITY = re.compile(r"&#?\w{1,32};")

TOUCHING = 0.25
"""A cue that starts within this many seconds of the last one's end may be repeating its lines."""
LONGEST_CARRY = 60
"""The most lines or words that are compared when looking for such a repeat."""
USUAL_LENGTH = 2.0
"""The length in seconds that is given to a cue with no end."""


def without_markup(text: str) -> str:
    """The text without styling tags, or any other tag that is closed. An unclosed `vector<int>` stays."""
    text = READING.sub("", WORD_TIME.sub("", OVERRIDE.sub("", text)))
    markup = STYLING | {name.lower() for slash, name in TAG.findall(text) if slash}

    def replacement(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        if name == "br":
            return "\n"
        return "" if name in markup else tag[0]

    text = TAG.sub(replacement, text)
    text = re.sub(r"\\[Nh](?![a-z])", lambda code: "\n" if code[0] == r"\N" else " ", text)
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def voiced_cues(start: float, end: float, text: str) -> Iterator[Cue]:
    """A cue without its markup: one for each of its WebVTT voices, `<v Name>`, and one for any text before them."""
    before, *voices = VOICE.split(text)
    yield Cue(start, end, without_markup(before))
    for name, words in zip(voices[::2], voices[1::2], strict=True):
        yield Cue(start, end, without_markup(words), html.unescape(name or ""))


def tidy(written: Iterable[Cue]) -> list[Cue]:
    """The cues in order, each on one line and with its speaker.

    Cues are left out if they are blank, never on screen, duplicates, or only a repeat in rolling captions.
    """
    shown: dict[Cue, None] = {}
    for cue in written:
        lines = (" ".join(line.split()) for line in INVISIBLE.sub("", cue.text).splitlines())
        end = cue.end if cue.end >= cue.start else cue.start + USUAL_LENGTH
        if (text := "\n".join(filter(None, lines))) and end > max(0.0, cue.start):
            speaker = " ".join(INVISIBLE.sub("", cue.speaker).split())
            shown[Cue(round(max(0.0, cue.start), 3), round(end, 3), text, speaker)] = None
    cues = sorted(shown, key=lambda cue: cue.start)
    if not is_telemetry(cues):
        cues = with_labelled_speakers(_unrolled(cues))
    return [replace(cue, text=cue.text.replace("\n", " ")) for cue in cues]


def inside_video(cues: Sequence[Cue], duration: float) -> Transcript:
    """The cues that start before the video ends, with a notice of the others."""
    inside = tuple(cue for cue in cues if cue.start < duration)
    if len(inside) == len(cues):
        return Transcript(inside, "subtitle")
    notice = (
        f"Subtitles past the video's end were left out: {len(cues) - len(inside)} of {len(cues)}, "
        f"the last at {timestamp(cues[-1].start)}"
    )
    return Transcript(inside, "subtitle", notices=(notice,))


def _unrolled(cues: Sequence[Cue]) -> Sequence[Cue]:
    """The cues without the text that each repeats from the one before, if they are rolling captions.

    Those show each line again as it scrolls up, and live ones each word. A file counts as rolling only if many of its
    cues repeat; otherwise a repeat is something that was said twice.
    """
    for separator, fewest in (("\n", 1), (" ", 3)):
        parts = [cue.text.split("\n" if separator == "\n" else None) for cue in cues]
        carried = [0]
        for (before, old), (after, new) in pairwise(zip(cues, parts, strict=True)):
            continues = after.start - before.end <= TOUCHING and after.speaker == before.speaker
            carried.append(_carried(old, new, fewest) if continues else 0)
        fresh = [separator.join(new[count:]) for new, count in zip(parts, carried, strict=False)]
        scrolls = sum(bool(count and text) for count, text in zip(carried, fresh, strict=False))
        if scrolls >= fewest and sum(map(bool, carried)) >= 0.3 * len(cues):
            return [replace(cue, text=text) for cue, text in zip(cues, fresh, strict=True) if text]
    return cues


def _carried(old: list[str], new: list[str], fewest: int) -> int:
    """How many lines or words at the start of `new` repeat the end of `old`.

    The repeat must be all of `old`, or at least `fewest` long.
    """
    counts = range(min(len(old), len(new), LONGEST_CARRY), min(fewest, len(old)) - 1, -1)
    return next((count for count in counts if old[-count:] == new[:count]), 0)
