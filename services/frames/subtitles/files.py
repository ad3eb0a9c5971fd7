"""Reads a subtitle file. Its format and encoding are told from its content, whatever its name."""

import re
from collections.abc import Iterable
from dataclasses import replace

import pysubs2

from videoevolve.core.clock import timestamp
from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.text import INVISIBLE, decode_text
from videoevolve.services.frames.subtitles.asides import with_asides_marked
from videoevolve.services.frames.subtitles.clock import VideoClock, find_origin
from videoevolve.services.frames.subtitles.cues import inside_video, tidy, without_markup
from videoevolve.services.frames.subtitles.formats import ass_events, timed_blocks
from videoevolve.services.frames.subtitles.text_transcripts import text_cues
from videoevolve.services.frames.subtitles.ttml import ttml_cues

FORMATS = "SRT, WebVTT, ASS, TTML, SBV, SAMI, MicroDVD and text with a time on each line are read"
FORCED_NAME = re.compile(r"[._-]forced\.", re.IGNORECASE)
UNKNOWN_CLOCK = VideoClock()
LATEST_SECONDS = 1e12
"""Later than any real time, even one that counts from 1970. Arithmetic on a time beyond it may overflow."""


def read_subtitles(name: str, data: bytes, duration: float, clock: VideoClock = UNKNOWN_CLOCK) -> Transcript:
    """The cues that start inside the duration, with a notice of any that were moved or left out."""
    if len(data) > MAX_SUBTITLE_BYTES:
        raise TooLarge(f"{name} is larger than the {MAX_SUBTITLE_BYTES // 2**20} MB that a subtitle file may be")
    text = re.sub("\r{1,2}\n|[\r\x85\u2028]", "\n", decode_text(data).replace("\ufeff", "").rstrip("\0\x1a"))
    try:
        subtitles = tidy(_written(text, clock.frame_rate))
        cues = subtitles or tidy(text_cues(INVISIBLE.sub("", text)))
    except (ValueError, OverflowError, pysubs2.Pysubs2Error) as error:
        raise InputError(f"{name} cannot be read as subtitles: {error}") from None
    if not cues:
        raise InputError(f"{name} has no cues: no timed text was found in it ({FORMATS})")
    if not all(cue.start <= cue.end < LATEST_SECONDS for cue in cues):
        raise InputError(f"{name} cannot be read as subtitles: it has a time that no clock could show")
    notices: tuple[str, ...] = ()
    if origin := find_origin(cues, duration, clock, time_of_day=not subtitles):
        shifted = (replace(cue, start=round(cue.start - origin, 3), end=round(cue.end - origin, 3)) for cue in cues)
        cues = [replace(cue, start=max(0.0, cue.start)) for cue in shifted if cue.end > 0]
        notices = (f"The time {timestamp(origin)} in the subtitles was taken as the video's start",)
    if cues[0].start >= duration:
        raise InputError(
            f"the cues of {name} all lie past the video's end: the first starts at {timestamp(cues[0].start)} "
            f"and the video ends at {timestamp(duration)}"
        )
    inside = inside_video(cues, duration)
    transcript = replace(inside, notices=(*notices, *inside.notices))
    return with_asides_marked(transcript, forced=bool(FORCED_NAME.search(name)))


def _written(text: str, frame_rate: float | None) -> Iterable[Cue]:
    """The cues as the file has them. The format is told from the content, since extensions are often wrong."""
    if text.lstrip().startswith("<") and re.search(r"<(\w+:)?tt[\s>]", text):
        return ttml_cues(text)
    if cues := list(timed_blocks(text)) or list(ass_events(text)):
        return cues
    if not re.match(r"\s*(?i:<sami|\{\d+\}\{|\[\d+\]\[)", text):
        return ()
    # MicroDVD counts frames. Its first line may give their rate, which then wins over the video's.
    states_rate = re.match(r"\s*\{1\}\{1\}\s*\d+(\.\d+)?\s*$", text, re.MULTILINE)
    try:
        events = pysubs2.SSAFile.from_string(text, fps=None if states_rate else frame_rate)
    except pysubs2.FormatAutodetectionError:
        return ()
    except (KeyError, AssertionError) as error:  # from SAMI with a `<SYNC>` that has no start, or with broken markup
        raise ValueError(f"its markup is damaged ({error})") from None
    return (Cue(event.start / 1000, event.end / 1000, without_markup(event.plaintext)) for event in events)
