"""How much of the speech a video's subtitles cover, and whether they are what is said at all."""

import re
from collections.abc import Sequence

from videoevolve.core.media import Cue, Span
from videoevolve.core.spans import runs, subtract, total_seconds, union

MARGIN_SECONDS = 1.0
"""Subtitles are often this much early or late."""
SLOWEST_CHARACTERS_PER_SECOND = 3.0
"""A cue covers no more time than its text could take to say, however long it is shown."""
MIN_UNCOVERED_SECONDS = 1.5
RUN_PAUSE = 1.0

WELL_COVERED = 0.7
MOSTLY = 0.5
SOUND_LABEL = re.compile(r"\[[^\]]*\]|\([^)]*\)|[♪♫]")
CHAT_NAME = re.compile(r"[<\[@]\S")


def covered(cues: Sequence[Cue]) -> list[Span]:
    """The times for which the cues can stand in. A label such as "[music]" stands in for nothing."""
    spans = []
    for cue in cues:
        if said := SOUND_LABEL.sub("", cue.text).strip():
            spans.append(Span(cue.start, min(cue.end, cue.start + 1 + len(said) / SLOWEST_CHARACTERS_PER_SECOND)))
    return union(spans, MARGIN_SECONDS)


def uncovered(speech: Sequence[Span], cues: Sequence[Cue]) -> list[Span]:
    """The speech to recognise: what the cues leave out, with the margin around it so that no word is cut."""
    left = runs(subtract(speech, covered(cues)), RUN_PAUSE)
    return union((span for run in left if total_seconds(run) >= MIN_UNCOVERED_SECONDS for span in run), MARGIN_SECONDS)


def may_not_be_speech(cues: Sequence[Cue], speech: Sequence[Span]) -> bool:
    """Whether the cues must be compared with the sound before they can replace it.

    That is so where they miss much of the speech, or look like a chat log or like the readings of an instrument.
    Other subtitles are trusted, because a translation covers the speech without sharing a word with it.
    """
    missed = total_seconds(subtract(speech, covered(cues))) > (1 - WELL_COVERED) * total_seconds(speech)
    named = sum(bool(cue.speaker or CHAT_NAME.match(cue.text)) for cue in cues) >= MOSTLY * len(cues)
    templates = {re.sub(r"\d+", "0", cue.text) for cue in cues}
    return missed or named or len(templates) <= MOSTLY * len(cues)
