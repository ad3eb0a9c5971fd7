"""Subtitles that are plainly not what is said: forced lines, and a camera's telemetry."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.media import Cue, Transcript

NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")
MIN_READINGS = 3
"""The numbers in one cue of telemetry."""
MOST = 0.8
TELEMETRY_SECONDS = 1.0
"""Cameras write a cue for every frame. One in each interval of this length is kept."""

FORCED = "The subtitles are forced ones, which hold only some lines, so they do not replace the speech"
TELEMETRY = "The subtitles are telemetry, so they do not replace the speech"


def is_telemetry(cues: Sequence[Cue]) -> bool:
    """Whether the cues are a few fixed forms, filled in with changing numbers."""
    forms = Counter(form for form, count in (NUMBER.subn("0", cue.text) for cue in cues) if count >= MIN_READINGS)
    return bool(cues) and sum(count for count in forms.values() if count > 1) >= MOST * len(cues)


def with_asides_marked(transcript: Transcript, *, forced: bool) -> Transcript:
    cues = transcript.cues
    if is_telemetry(cues):
        cues = _thinned(cues)
        notice = TELEMETRY + (", and one reading a second was kept" if len(cues) < len(transcript.cues) else "")
    elif forced and cues:
        notice = FORCED
    else:
        return transcript
    asides = tuple(replace(cue, source="aside") for cue in cues)
    return replace(transcript, cues=asides, notices=(*transcript.notices, notice))


def _thinned(cues: Sequence[Cue]) -> tuple[Cue, ...]:
    kept: dict[float, Cue] = {}
    for cue in cues:
        kept.setdefault(cue.start // TELEMETRY_SECONDS, cue)
    return tuple(kept.values())
