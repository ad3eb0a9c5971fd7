"""From what OCR read in each frame to records: each line once, with the interval that it stayed on screen."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from videoevolve.core.media import Window
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import OCRText
from videoevolve.core.ports.writer import Observation
from videoevolve.core.text import mentions
from videoevolve.services.writer.pictures import Box
from videoevolve.services.writer.text_recogniser import Piece, Reading

SURE = 0.97
"""Two readings with this score that differ are different text, however alike."""
ALIKE = 0.85
FIGURES = re.compile(r"[-−]?\d+|[+<>=%$€£¥]|!(?==)")
TITLE_CHARS = 60
RECORD_CHARS = 400
"""About what a small text embedder reads."""


@dataclass(slots=True)
class Run:
    """Text that is in every frame from index `first` to `last`."""

    line: Piece
    first: int
    last: int


def lines(reading: Reading) -> list[Piece]:
    """Top to bottom, with the pieces of one row joined, so that a table's figure stays beside its name."""
    rows: list[list[Piece]] = []
    for piece in sorted((piece for piece in reading if piece.text), key=lambda piece: piece.box.top + piece.box.bottom):
        if rows and _level(rows[-1][0].box, piece.box):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [_joined(_in_reading_order(row), " ") for row in rows]


def page(reading: Reading) -> str:
    return "\n".join(line.text for line in lines(reading))


def blocks(readings: Sequence[Reading]) -> list[Run]:
    """Lines that came and went together, as one text."""
    together: dict[tuple[int, int], list[list[Piece]]] = {}
    for run in sorted(_runs(readings), key=lambda run: (run.first, run.line.box.top)):
        parts = together.setdefault((run.first, run.last), [[]])
        if parts[-1] and sum(len(line.text) for line in [*parts[-1], run.line]) > RECORD_CHARS:
            parts.append([])
        parts[-1].append(run.line)
    return [Run(_joined(part, "\n"), first, last) for (first, last), parts in together.items() for part in parts]


def text_records(window: Window, readings: Sequence[Reading]) -> tuple[OCRText, ...]:
    edges = frame_edges(window)
    return tuple(
        OCRText(f"t{i}", run.line.text, edges[run.first], edges[run.last + 1]) for i, run in enumerate(blocks(readings))
    )


def text_claims(observation: Observation, readings: Sequence[Reading]) -> list[Claim]:
    """The text that the memory lacks, the most fleeting first."""
    known, frames, claims = list(observation.known), observation.frames, []
    for run in sorted(blocks(readings), key=lambda run: run.last - run.first):
        if not mentions(known, run.line.text):
            known.append(run.line.text)
            shown = frames[run.first : run.last + 1]
            claims.append(
                Claim(run.line.text, shown[0].time, shown[-1].time, tuple(f.id for f in shown), screen_text=True)
            )
    return claims


def headline(readings: Iterable[Reading]) -> str:
    """The line in the largest letters, with the rest of its frame's text where that is as short as a title."""
    found = [(line, each) for each in readings for line in lines(each) if sum(map(str.isalpha, line.text)) >= 4]
    if not found:
        return ""
    line, reading = max(found, key=lambda pair: pair[0].box.bottom - pair[0].box.top)
    return page(reading) if len(page(reading)) <= TITLE_CHARS else line.text


def frame_edges(window: Window) -> list[float]:
    """Frame i stands for the time from edge i to edge i + 1."""
    return [window.start, *(frame.time for frame in window.frames[1:]), window.end]


def _in_reading_order(row: Sequence[Piece]) -> list[Piece]:
    directions = Counter(unicodedata.bidirectional(letter) for piece in row for letter in piece.text)
    is_right_to_left = directions["AL"] + directions["R"] > directions["L"]
    return sorted(row, key=lambda piece: piece.box.left, reverse=is_right_to_left)


def _runs(readings: Sequence[Reading]) -> list[Run]:
    runs: list[Run] = []
    for index, reading in enumerate(readings):
        for line in lines(reading):
            earlier = (run for run in runs if run.last == index - 1 and _same(run.line, line))
            if run := next(earlier, None):
                best = max(run.line, line, key=lambda each: each.score)
                run.line, run.last = replace(best, box=run.line.box), index
            else:
                runs.append(Run(line, index, index))
    return runs


def _same(first: Piece, second: Piece) -> bool:
    """Allows for a misread letter, and never for another number, sign or operator."""
    if FIGURES.findall(first.text) != FIGURES.findall(second.text):
        return False
    one, other = ("".join(filter(str.isalnum, piece.text.casefold())) for piece in (first, second))
    if one == other:
        return True
    return min(first.score, second.score) < SURE and SequenceMatcher(None, one, other).ratio() >= ALIKE


def _level(first: Box, second: Box) -> bool:
    shared = min(first.bottom, second.bottom) - max(first.top, second.top)
    return shared > max(first.bottom - first.top, second.bottom - second.top) / 2


def _joined(pieces: Sequence[Piece], separator: str) -> Piece:
    box = pieces[0].box
    for piece in pieces[1:]:
        box = box.joined(piece.box)
    return Piece(separator.join(piece.text for piece in pieces), min(piece.score for piece in pieces), box)
