"""From cues as they are written to the words that a viewer reads, once each."""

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
WORD_TIME = re.compile(r"<\d[\d:]{1,12}[.,]\d{1,3}>")
OVERRIDE = re.compile(r"\{(?:\\|[A-Za-z]:)[^{}]*\}")
ENTITY = re.compile(r"&#?\w{1,32};")

TOUCHING = 0.25
"""Seconds between two cues within which the second may be carrying the first one's line on."""
LONGEST_CARRY = 60
USUAL_LENGTH = 2.0


def without_markup(text: str) -> str:
    """Drops styling and any tag that is closed. What only looks like one, as in `vector<int>`, is text."""
    text = READING.sub("", WORD_TIME.sub("", OVERRIDE.sub("", text)))
    markup = STYLING | {name.lower() for slash, name in TAG.findall(text) if slash}
    text = TAG.sub(lambda tag: "\n" if tag[2].lower() == "br" else "" if tag[2].lower() in markup else tag[0], text)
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

    Cues that are blank, never shown, doubled or only carried on are left out.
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
    """Rolling captions show each line, or in live ones each word, again. In other files a repeat was said twice."""
    for separator, fewest in (("\n", 1), (" ", 3)):
        parts = [cue.text.split("\n" if separator == "\n" else None) for cue in cues]
        carried = [0] + [
            _carried(old, new, fewest)
            if after.start - before.end <= TOUCHING and after.speaker == before.speaker
            else 0
            for (before, old), (after, new) in pairwise(zip(cues, parts, strict=True))
        ]
        fresh = [separator.join(new[count:]) for new, count in zip(parts, carried, strict=False)]
        scrolls = sum(bool(count and text) for count, text in zip(carried, fresh, strict=False))
        if scrolls >= fewest and sum(map(bool, carried)) >= 0.3 * len(cues):
            return [replace(cue, text=text) for cue, text in zip(cues, fresh, strict=True) if text]
    return cues


def _carried(old: list[str], new: list[str], fewest: int) -> int:
    """How many of a cue's first parts ended the one before: all of that one, or at least `fewest`."""
    counts = range(min(len(old), len(new), LONGEST_CARRY), min(fewest, len(old)) - 1, -1)
    return next((count for count in counts if old[-count:] == new[:count]), 0)
