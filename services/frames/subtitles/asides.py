"""Marks subtitles that are not a record of the speech: forced lines, and a camera's telemetry.

Such cues are called asides. They are kept, but speech is still recognised beside them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.media import Cue, Transcript

NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
MIN_READINGS = 3
"""The fewest numbers in one cue of telemetry."""
MOST = 0.8
"""Subtitles are telemetry if this share of their cues are readings."""
TELEMETRY_SECONDS = 1.0
"""Cameras write a cue for every frame. One in each interval of this length is kept."""

FORCED = "The subtitles are forced ones, which hold only some lines, so they do not replace the speech"
TELEMETRY = "The subtitles are telemetry, so they do not replace the speech"


def is_telemetry(cues: Sequence[Cue]) -> bool:
    """Whether the cues are a few fixed forms, filled in with changing numbers."""
    return bool(cues) and sum(_are_readings(cues)) >= MOST * len(cues)


def _are_readings(cues: Sequence[Cue]) -> list[bool]:
    """For each cue, whether it has several numbers in a form that another cue has too."""
    forms = [NUMBER.subn("0", cue.text) for cue in cues]
    counts = Counter(forms)
    return [numbers >= MIN_READINGS and counts[form, numbers] > 1 for form, numbers in forms]


def with_asides_marked(transcript: Transcript, *, forced: bool) -> Transcript:
    """The transcript with its forced or telemetry cues marked as asides, and a notice that says so.

    Ordinary lines among telemetry, as in an exported transcript that holds both, are left as they are.
    """
    cues = transcript.cues
    if is_telemetry(cues):
        cues = _thinned(cues)
        notice = TELEMETRY + (", and one reading a second was kept" if len(cues) < len(transcript.cues) else "")
    elif forced and cues:
        cues, notice = tuple(replace(cue, source="aside") for cue in cues), FORCED
    else:
        return transcript
    return replace(transcript, cues=cues, notices=(*transcript.notices, notice))


def _thinned(cues: Sequence[Cue]) -> tuple[Cue, ...]:
    """The first reading of each interval as an aside, and every other cue as it is."""
    kept, last_interval = [], None
    for cue, is_reading in zip(cues, _are_readings(cues), strict=True):
        if not is_reading:
            kept.append(cue)
        elif (interval := cue.start // TELEMETRY_SECONDS) != last_interval:
            kept.append(replace(cue, source="aside"))
            last_interval = interval
    return tuple(kept)
