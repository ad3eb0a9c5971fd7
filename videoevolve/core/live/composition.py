"""Joins the chunks of a live source into a Base, which is then read like that of any video."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, groupby

from videoevolve.core.live.types import Chunk, Live
from videoevolve.core.media import Gap, Span, Transcript, join_gaps
from videoevolve.core.memory.hierarchy import ROOT_CHARS, make_macro, with_hierarchy
from videoevolve.core.memory.records import MACRO_SECONDS, Base, Macro, Notes, OCRText, Root, ScreenText
from videoevolve.core.memory.tracks import with_screen_text
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports.writer import Group, Grouping
from videoevolve.core.text import shortened

SUPER_SECONDS = 600.0
MAX_SUPERS = 48
"""A longer memory gets longer Supers, since every one of them is put in the agent's first prompt."""
SUPER_LABELS = 3


def compose(version: Version, live: Live, chunks: Sequence[Chunk]) -> Base:
    """`chunks` are in order of Macro and then of age. Those after the version's end give only their speech."""
    span = version.live
    assert span
    inside = [chunk for chunk in chunks if chunk.macro * MACRO_SECONDS < span.end]
    macros = tuple(_macro(index, list(own), span.end) for index, own in groupby(inside, lambda chunk: chunk.macro))
    cues = tuple(cue for chunk in chunks for cue in chunk.cues if cue.end > span.start and cue.start < span.end)
    languages = Counter(chunk.language for chunk in chunks if chunk.cues)
    transcript = Transcript(cues, "speech", languages.most_common(1)[0][0]) if cues else Transcript()
    # An outage that is still going on lies after the end, and is reported for as long as it lasts.
    gaps = [gap for gap in live.outages if gap.start <= span.end + 1]
    # A drop-out is stored with the footage after it, which a version of a range may not reach.
    gaps += [gap for gap in chain(live.gaps, *(chunk.gaps for chunk in chunks)) if gap.start < span.end]
    root = Root(span.end, 0, 0, "", (), span.start, span.origin)
    base = Base(version.base_id, version.base_key, version.video_id, live.recipe, root, (), macros, (), transcript)
    base = replace(base, gaps=gaps_from(span.start, gaps), block_seconds=live.block_seconds)
    return with_hierarchy(base, [_by_time(macros)])


def gaps_from(start: float, gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """The parts of the gaps that lie after a time."""
    return join_gaps(replace(gap, start=max(gap.start, start)) for gap in gaps if gap.end > start)


def _macro(index: int, chunks: Sequence[Chunk], limit: float) -> Macro:
    span = Span(index * MACRO_SECONDS, min((index + 1) * MACRO_SECONDS, limit))
    notes = next((chunk.notes for chunk in reversed(chunks) if chunk.notes), Notes())
    keyframes = tuple(keyframe for chunk in chunks for keyframe in chunk.keyframes)
    left_out = join_gaps(gap for chunk in chunks for gap in chunk.left_out)
    return with_screen_text(make_macro(span, notes, keyframes), ScreenText(_joined_texts(chunks), left_out))


def _joined_texts(chunks: Sequence[Chunk]) -> tuple[OCRText, ...]:
    """A text that stays on screen from one chunk to the next is one record."""
    joined: list[OCRText] = []
    latest: dict[str, int] = {}
    for text in (text for chunk in chunks for text in chunk.texts):
        place = latest.get(text.text)
        if place is not None and joined[place].end >= text.start:
            joined[place] = replace(joined[place], end=text.end)
        else:
            latest[text.text] = len(joined)
            joined.append(text)
    return tuple(joined)


def _by_time(macros: Sequence[Macro]) -> Grouping:
    """Supers of equal length, each described by the commonest labels of its Macros."""
    length = SUPER_SECONDS
    while len({macro.start // length for macro in macros}) > MAX_SUPERS:
        length *= 2
    groups = []
    for number, run in groupby(macros, lambda macro: int(macro.start // length)):
        members = list(run)
        counts = Counter(macro.notes.label.rstrip(".") for macro in members if macro.notes.label)
        labels = [label for label, _ in counts.most_common(SUPER_LABELS)]
        description = shortened(" ".join(f"{label}." for label in labels), ROOT_CHARS)
        groups.append(Group(f"g{number}", "".join(labels[:1]), description, (), tuple(each.id for each in members)))
    return Grouping(tuple(groups))
