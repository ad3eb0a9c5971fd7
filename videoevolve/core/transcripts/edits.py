"""From what a user sends back to the transcript that replaces the stored one.

Files hold less than a transcript does: no word times, no sources, and in plain text only whole seconds. Each line
that is sent back is therefore paired with the stored cue of its time, and keeps from it what the user did not change.
"""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from videoevolve.core.clock import timestamp
from videoevolve.core.errors import InputError
from videoevolve.core.limits import MAX_DURATION
from videoevolve.core.media import Cue, CueSource, Gap, Transcript
from videoevolve.core.text import INVISIBLE
from videoevolve.core.transcripts.formats import labelled

MAX_SPEAKER_CHARS = 100
OPENING_CHARS = 20
"""Enough of a cue's text to find it in a file."""
MILLISECOND = 0.001


def checked_cues(cues: Iterable[Cue], duration: float) -> list[Cue]:
    """Cues that a program sent, each on one line. Raises InputError, naming the first that cannot be right."""
    checked = []
    for number, cue in enumerate(cues, 1):
        if not 0 <= cue.start <= cue.end <= 2 * MAX_DURATION:
            raise InputError(f"cue {number} runs from {cue.start:g} to {cue.end:g} seconds, which is no range of time")
        if cue.start > duration:
            raise InputError(f"cue {number} starts after the video's end at {timestamp(duration)}")
        if text := _visible(cue.text):
            checked.append(Cue(float(cue.start), float(cue.end), text, _speaker(cue.speaker), source=cue.source))
    return checked


def restored_from_file(stored: Transcript, cues: Sequence[Cue], text: str) -> list[Cue]:
    """Cues read from a file's `text`, with the exact times and the speakers that its format may have blurred."""
    speakers = {cue.speaker for cue in stored.cues if cue.speaker}
    restored, text = [], " ".join(html.unescape(text).split())
    for cue, twin in zip(cues, _twins(stored.cues, cues), strict=True):
        if twin and not twin.speaker and _is_speaker_assumed(cue, text):
            cue = replace(cue, speaker="")
        if twin and labelled(twin) == labelled(cue):
            restored.append(twin)
            continue
        name = next((name for name in speakers if cue.text.startswith(f"{name}: ")), None)
        if name and not cue.speaker:
            cue = replace(cue, speaker=name, text=cue.text.removeprefix(f"{name}: "))
        restored.append(replace(cue, start=twin.start, end=twin.end) if twin else cue)
    return restored


def edited_transcript(stored: Transcript, cues: Sequence[Cue]) -> Transcript:
    """The user's cues as a transcript. It equals the stored one where they change nothing."""
    if not cues:
        raise InputError("the transcript has no cues; the stored one stays")
    cues = sorted(cues, key=lambda cue: cue.start)
    if list(map(_content, cues)) == list(map(_content, stored.cues)):
        return stored
    usual_source: CueSource | None = "speech" if stored.source == "speech" else None
    merged = []
    for cue, twin in zip(cues, _twins(stored.cues, cues), strict=True):
        words = twin.words if twin and twin.text == cue.text else ()
        source = (twin.source or usual_source) if twin else cue.source
        merged.append(replace(cue, words=words, source=source))
    return Transcript(tuple(merged), "edited", stored.language, stored.notices, unfilled_gaps(stored.gaps, cues))


def unfilled_gaps(gaps: Iterable[Gap], cues: Sequence[Cue]) -> tuple[Gap, ...]:
    """The gaps in which no cue is said."""
    return tuple(gap for gap in gaps if not any(cue.start < gap.end and gap.start < cue.end for cue in cues))


def with_speakers_renamed(cues: Sequence[Cue], names: Mapping[str, str]) -> list[Cue]:
    """`names` maps old names to new. Giving two speakers one name merges them."""
    speakers = list(dict.fromkeys(cue.speaker for cue in cues if cue.speaker))
    for old in names:
        if old not in speakers:
            known = f"its speakers are {', '.join(speakers)}" if speakers else "it names no speakers"
            raise InputError(f"the transcript has no speaker {old[:MAX_SPEAKER_CHARS]!r}; {known}")
    new_names = {old: _speaker(new) for old, new in names.items()}
    return [replace(cue, speaker=new_names.get(cue.speaker, cue.speaker)) for cue in cues]


def _is_speaker_assumed(cue: Cue, text: str) -> bool:
    """Whether the cue has no label of its own in a file of labels: a reader then gives it the speaker before it."""
    label = f"{cue.speaker}: "
    return bool(cue.speaker) and label in text and label + cue.text[:OPENING_CHARS] not in text


def _visible(text: str) -> str:
    return " ".join(INVISIBLE.sub("", text).split())


def _speaker(name: str) -> str:
    name = _visible(name)
    if len(name) > MAX_SPEAKER_CHARS:
        raise InputError(f"a speaker's name has {len(name)} characters, and may have {MAX_SPEAKER_CHARS}")
    return name


def _content(cue: Cue) -> tuple[float, float, str, str]:
    return cue.start, cue.end, cue.speaker, cue.text


def _twins(stored: Sequence[Cue], cues: Sequence[Cue]) -> list[Cue | None]:
    """For each cue, the stored cue with the same time, if any. Among several, one with the same words is preferred."""
    by_second: dict[int, list[Cue]] = {}
    for cue in stored:
        by_second.setdefault(int(cue.start), []).append(cue)
    twins: list[Cue | None] = [None] * len(cues)
    for same_words_only in (True, False):
        for number, cue in enumerate(cues):
            unpaired = by_second.get(int(cue.start), []) if twins[number] is None else []
            for candidate in unpaired:
                if _has_time_of(cue, candidate) and (not same_words_only or labelled(candidate) == labelled(cue)):
                    twins[number] = candidate
                    unpaired.remove(candidate)
                    break
    return twins


def _has_time_of(cue: Cue, stored: Cue) -> bool:
    """Whether two cues have the same time, allowing for plain text's whole seconds and missing ends."""
    if abs(cue.start - stored.start) < MILLISECOND and abs(cue.end - stored.end) < MILLISECOND:
        return True
    return cue.start == int(stored.start) and int(stored.end) in (cue.end, cue.start)
