"""Turns what OCR read in each frame into records: each text once, with the interval that it stayed on screen."""

import math
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise

from videoevolve.core.media import Gap, Window, join_gaps
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import OCRText
from videoevolve.core.ports.writer import Observation
from videoevolve.core.text import mentions
from videoevolve.services.writer.pictures import PixelBox
from videoevolve.services.writer.text_recogniser import TextBox, TextBoxes

SURE = 0.97
"""If two readings both have this OCR score, any difference between them is real."""
DOUBTFUL = 0.9
"""A reading with a lower score than this may have several wrong letters in a row."""
ALIKE = 0.85
"""The least similarity at which two readings may be the same line, misread."""
FIGURES = re.compile(r"[-−]?\d+|[+<>=%$€£¥]|!(?==)")
"""Numbers, signs and operators. Two lines that differ in these are never the same line."""
TITLE_CHARS = 60
ADDRESS_OR_CODE = re.compile(r"://|www\.|[@=_{}]")
HEADING_SIZE = 1.15
"""How many times as high as the other lines a heading must be."""
UNREAD = (
    "Text on screen could not be read: it is blurred, or in a script that `writer.ocr_scripts` has to name, "
    "such as cyrillic or arabic"
)
RECORD_CHARS = 400
"""The longest text of one record. It is about as much as a small text embedder reads."""


@dataclass(slots=True)
class TextRun:
    """Text that is in every frame from index `first` to `last`."""

    line: TextBox
    first: int
    last: int


def lines(reading: TextBoxes) -> list[TextBox]:
    """A frame's lines from top to bottom. Pieces on one row are joined, so a table's figure stays by its name."""
    rows: list[list[TextBox]] = []
    for piece in sorted((piece for piece in reading if piece.text), key=lambda piece: piece.box.top + piece.box.bottom):
        if rows and _on_one_row(rows[-1][0].box, piece.box):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [_joined(_in_reading_order(row), " ") for row in rows]


def page(reading: TextBoxes) -> str:
    """All of a frame's text, line by line."""
    return "\n".join(line.text for line in lines(reading))


def blocks(readings: Sequence[TextBoxes]) -> list[TextRun]:
    """The texts of consecutive frames. Lines that appeared and vanished together make one text."""
    together: dict[tuple[int, int], list[list[TextBox]]] = {}
    for run in sorted(_runs(readings), key=lambda run: (run.first, run.line.box.top)):
        parts = together.setdefault((run.first, run.last), [[]])
        if parts[-1] and sum(len(line.text) for line in [*parts[-1], run.line]) > RECORD_CHARS:
            parts.append([])
        parts[-1].append(run.line)
    return [TextRun(_joined(part, "\n"), first, last) for (first, last), parts in together.items() for part in parts]


def text_records(window: Window, readings: Sequence[TextBoxes]) -> tuple[OCRText, ...]:
    """A record for each text. One that starts with its frame's heading has the type `title`."""
    records = []
    for number, run in enumerate(blocks(readings)):
        heading = _heading(readings[run.first])
        kind = "title" if heading and run.line.text.startswith(heading) else ""
        records.append(OCRText(f"t{number}", run.line.text, *_time_shown(window, run.first, run.last), kind))
    return tuple(records)


def unread_text(window: Window, readings: Sequence[TextBoxes]) -> tuple[Gap, ...]:
    """A gap wherever writing was found in two consecutive frames and no recogniser could read it."""
    unread = [[piece.box for piece in reading if not piece.text] for reading in readings]
    return join_gaps(
        Gap(*_time_shown(window, index, index + 1), UNREAD)
        for index, (before, after) in enumerate(pairwise(unread))
        if any(one.overlaps(other) for one in before for other in after)
    )


def text_claims(observation: Observation, readings: Sequence[TextBoxes]) -> list[Claim]:
    """A claim for each text that the memory lacks, the most briefly shown first."""
    known, frames, claims = list(observation.known), observation.frames, []
    for run in sorted(blocks(readings), key=lambda run: run.last - run.first):
        if not mentions(known, run.line.text):
            known.append(run.line.text)
            shown = frames[run.first : run.last + 1]
            claims.append(
                Claim(run.line.text, shown[0].time, shown[-1].time, tuple(f.id for f in shown), screen_text=True)
            )
    return claims


def frame_edges(window: Window) -> list[float]:
    """The times between which each frame stands for the video: frame i covers edge i to edge i + 1."""
    return [window.start, *(frame.time for frame in window.frames[1:]), window.end]


def _time_shown(window: Window, first: int, last: int) -> tuple[float, float]:
    """The start and end of a text that is in the frames from `first` to `last`.

    It ends at the next frame or at the end of the last frame's sampling interval, whichever comes first.
    """
    end = frame_edges(window)[last + 1]
    if window.interval:
        cell = math.floor((window.frames[last].time - window.start) / window.interval + 1e-6)
        end = min(end, window.start + (cell + 1) * window.interval)
    return window.frames[first].time, end


def _heading(reading: TextBoxes) -> str:
    """The top line, if it is a few words that stand alone or in clearly larger letters than the rest."""
    top, *rest = lines(reading)
    stands_out = not rest or top.box.height >= HEADING_SIZE * statistics.median(line.box.height for line in rest)
    is_words = sum(map(str.isalpha, top.text)) >= max(4, len(top.text) / 2) and len(top.text) <= TITLE_CHARS
    return top.text if stands_out and is_words and not ADDRESS_OR_CODE.search(top.text) else ""


def _in_reading_order(row: Sequence[TextBox]) -> list[TextBox]:
    directions = Counter(unicodedata.bidirectional(letter) for piece in row for letter in piece.text)
    is_right_to_left = directions["AL"] + directions["R"] > directions["L"]
    return sorted(row, key=lambda piece: piece.box.left, reverse=is_right_to_left)


def _runs(readings: Sequence[TextBoxes]) -> list[TextRun]:
    """Follows each line from frame to frame, and keeps its most confident reading."""
    runs: list[TextRun] = []
    for index, reading in enumerate(readings):
        for line in lines(reading):
            earlier = (run for run in runs if run.last == index - 1 and _same(run.line, line))
            if run := next(earlier, None):
                best = max(run.line, line, key=lambda each: each.score)
                run.line, run.last = replace(best, box=run.line.box), index
            else:
                runs.append(TextRun(line, index, index))
    return runs


def _same(first: TextBox, second: TextBox) -> bool:
    """Whether two readings are of one line. A letter may be misread, but not a number, sign or operator."""
    if FIGURES.findall(first.text) != FIGURES.findall(second.text):
        return False
    one, other = ("".join(filter(str.isalnum, piece.text.casefold())) for piece in (first, second))
    if one == other:
        return True
    score = min(first.score, second.score)
    matcher = SequenceMatcher(None, one, other)
    if score >= SURE or matcher.ratio() < ALIKE:
        return False
    # Long lines are similar even where a whole word differs, so the length of each difference counts too.
    edits = (max(i2 - i1, j2 - j1) for kind, i1, i2, j1, j2 in matcher.get_opcodes() if kind != "equal")
    return score < DOUBTFUL or max(edits) == 1


def _on_one_row(first: PixelBox, second: PixelBox) -> bool:
    """Whether two boxes lie on one row of text."""
    shared = min(first.bottom, second.bottom) - max(first.top, second.top)
    return shared > max(first.bottom - first.top, second.bottom - second.top) / 2


def _joined(pieces: Sequence[TextBox], separator: str) -> TextBox:
    box = pieces[0].box
    for piece in pieces[1:]:
        box = box.joined(piece.box)
    return TextBox(separator.join(piece.text for piece in pieces), min(piece.score for piece in pieces), box)
