"""A transcript as plain text, SRT or WebVTT. Each can be read back as subtitles, with its speakers."""

import html
import re
from collections.abc import Sequence
from typing import Literal

from videoevolve.core.clock import time_range
from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue

TranscriptFormat = Literal["text", "srt", "vtt"]

MARKUP = re.compile(r"</\w|<(?:[bciupsv]|br|em|font|lang|ruby|span|strong)\b|&#?\w+;", re.IGNORECASE)
"""What a reader of SRT may take for a tag or an entity."""


def format_cues(cues: Sequence[Cue], format: TranscriptFormat) -> str:
    if format == "srt":
        return "".join(_srt_block(number, cue) for number, cue in enumerate(cues, 1))
    if format == "vtt":
        return "WEBVTT\n\n" + "".join(map(_vtt_block, cues))
    if format != "text":
        raise InputError(f"a transcript's format is text, srt or vtt, and not {format!r}")
    ranges = [time_range(cue.start, cue.end) for cue in cues]
    width = max(map(len, ranges), default=0)
    return "".join(f"{times:{width}}  {labelled(cue)}\n" for times, cue in zip(ranges, cues, strict=True))


def labelled(cue: Cue) -> str:
    """The cue's words on one line, after its speaker's name and a colon if it has one."""
    return _one_line(f"{cue.speaker}: {cue.text}" if cue.speaker else cue.text)


def _srt_block(number: int, cue: Cue) -> str:
    """Most players show SRT's entities as they are written, so only text that would be misread is escaped."""
    text = labelled(cue)
    if MARKUP.search(text):
        text = html.escape(text, quote=False)
    return f"{number}\n{_timing(cue, ',')}\n{text}\n\n"


def _vtt_block(cue: Cue) -> str:
    speaker, text = (html.escape(_one_line(each), quote=False) for each in (cue.speaker, cue.text))
    voice = f"<v {speaker}>" if speaker else ""
    return f"{_timing(cue, '.')}\n{voice}{text}\n\n"


def _timing(cue: Cue, decimal_mark: str) -> str:
    def clock(time: float) -> str:
        seconds, milliseconds = divmod(round(time * 1000), 1000)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{milliseconds:03}"

    return f"{clock(cue.start)} --> {clock(cue.end)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
