"""A subtitle file, whatever its name and encoding."""

import re
from collections.abc import Iterable

import pysubs2

from videoevolve.core.clock import timestamp
from videoevolve.core.errors import InputError, TooLarge
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.text import decode_text
from videoevolve.services.frames.subtitles.cues import tidy, without_markup
from videoevolve.services.frames.subtitles.formats import ass_events, timed_blocks
from videoevolve.services.frames.subtitles.ttml import ttml_cues


def read_subtitles(name: str, data: bytes, duration: float) -> Transcript:
    """The cues that start inside the duration."""
    if len(data) > MAX_SUBTITLE_BYTES:
        raise TooLarge(f"{name} is larger than the {MAX_SUBTITLE_BYTES // 2**20} MB that a subtitle file may be")
    try:
        cues = tidy(_written(decode_text(data)))
    except (ValueError, OverflowError, pysubs2.Pysubs2Error) as error:
        raise InputError(f"{name} cannot be read as subtitles: {error}") from None
    if not cues:
        raise InputError(f"{name} has no cues: no timed text was found in it (SRT, WebVTT, ASS and TTML are read)")
    if cues[0].start >= duration:
        raise InputError(
            f"the cues of {name} all lie past the video's end: the first starts at {timestamp(cues[0].start)} "
            f"and the video ends at {timestamp(duration)}"
        )
    return Transcript(tuple(cue for cue in cues if cue.start < duration), "subtitle")


def _written(text: str) -> Iterable[Cue]:
    """The content says which format it is; an extension is often wrong."""
    text = re.sub("\r{1,2}\n|[\r\x85\u2028]", "\n", text.replace("\ufeff", "").rstrip("\0\x1a"))
    if text.lstrip().startswith("<") and re.search(r"<(\w+:)?tt[\s>]", text):
        return ttml_cues(text)
    if cues := list(timed_blocks(text)) or list(ass_events(text)):
        return cues
    try:
        events = pysubs2.SSAFile.from_string(text) if re.match(r"\s*(?i:<sami|\{\d+\}\{|\[\d+\]\[)", text) else ()
    except pysubs2.FormatAutodetectionError:
        return ()
    return (Cue(event.start / 1000, event.end / 1000, without_markup(event.plaintext)) for event in events)
