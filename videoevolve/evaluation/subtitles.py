"""A question's subtitles: an ordinary file, or the JSON that LongVideoBench and Video-MME-v2 ship."""

import asyncio
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path

from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.ports import Frames
from videoevolve.evaluation.items import Item
from videoevolve.evaluation.rows import QuestionRow, read_rows
from videoevolve.library.subtitles import read_subtitles as read_subtitle_file
from videoevolve.services.frames.sidecar import find_sidecar

PAUSE, PAUSE_AFTER_SENTENCE = 0.5, 0.1
"""The gaps at which Video-MME-v2's own script starts a new phrase."""


async def read_subtitles(frames: Frames, item: Item, duration: float) -> Transcript | None:
    """The subtitles that the question names, or else those beside its video.

    Where there are none, the build uses the video's own track, and then speech.
    """
    path = item.subtitles or await asyncio.to_thread(find_sidecar, item.video, "")
    if path is None:
        return None
    if path.suffix.lower() in (".json", ".jsonl"):
        return await asyncio.to_thread(_from_json, path, item.subtitle_offset, duration)
    file = await asyncio.to_thread(read_subtitle_file, path)
    return await frames.parse_subtitles(file.name, file.data, duration)


def _from_json(path: Path, offset: float, duration: float) -> Transcript:
    """LongVideoBench times its cues in the source video, of which the clip begins at `offset`."""
    rows = list(read_rows(path))
    timed: Iterable[Cue] = sorted(map(_cue, rows), key=lambda cue: cue.start)
    if rows and "start_time" in rows[0].fields:
        timed = _phrases(timed)
    cues = tuple(
        Cue(max(cue.start - offset, 0.0), min(max(cue.start, cue.end) - offset, duration), " ".join(cue.text.split()))
        for cue in timed
        if cue.text and cue.start - offset < duration and (cue.end > offset or cue.start >= offset)
    )
    if not cues:
        raise InputError(f"the cues of {path} all lie outside the video" if rows else f"{path} has no cues")
    return Transcript(cues, "subtitle")


def _cue(row: QuestionRow) -> Cue:
    if "start_time" in row.fields:
        return Cue(row.get("start_time", float), row.get("end_time", float), row.text("text", ""))
    if "timestamp" in row.fields:
        start, end = row.get("timestamp", tuple[float, object])
        # An end that is not a number stands for the end of the video.
        return Cue(start, end if isinstance(end, int | float) and 0 <= end < 1e9 else inf, row.text("text", ""))
    return Cue(_seconds(row, "start"), _seconds(row, "end"), row.text("line", ""))


def _seconds(row: QuestionRow, name: str) -> float:
    text = row.text(name)
    try:
        hours, minutes, seconds = map(float, text.split(":"))
    except ValueError:
        raise row.error(name, "must be HH:MM:SS.fff") from None
    return 3600 * hours + 60 * minutes + seconds


def _phrases(words: Iterable[Cue]) -> Iterator[Cue]:
    phrases: list[list[Cue]] = []
    for word in words:
        last = phrases[-1][-1] if phrases else None
        if last is None or word.start - last.end > (
            PAUSE_AFTER_SENTENCE if last.text.endswith((".", "!", "?")) else PAUSE
        ):
            phrases.append([])
        phrases[-1].append(word)
    return (Cue(each[0].start, each[-1].end, " ".join(word.text for word in each)) for each in phrases)
