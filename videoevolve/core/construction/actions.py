"""The Controller's actions (A.1.2). An action says where to take a closer look, at how many frames, and for what."""

from dataclasses import dataclass
from itertools import combinations
from typing import get_args

from videoevolve.core.media import Span
from videoevolve.core.memory.delta import Focus, Region
from videoevolve.core.memory.records import Macro

REGIONS: tuple[Region, ...] = get_args(Region)
THIRDS: tuple[Region, ...] = ("head", "middle", "tail")
LEVELS = (2, 4, 8, 16)
"""How many frames one look may take."""
GENERAL: tuple[Focus, ...] = ("general",)
_SPECIFIC: tuple[Focus, ...] = ("action_state", "appearance_spatial", "text_alignment")
FOCUSES: tuple[tuple[Focus, ...], ...] = (*combinations(_SPECIFIC, 1), *combinations(_SPECIFIC, 2), GENERAL)
"""What a look may attend to: one or two of the specific aspects, or `general`."""
VISITS_PER_REGION = 2
BOUNDARY_SECONDS = 10.0
"""The `boundary` region reaches this far to each side of its Macro's end."""

_ANCHOR = 5
"""Which of the 16 cells of a region every level samples. This one keeps the coarse levels away from both ends."""


@dataclass(frozen=True, slots=True)
class Action:
    """One closer look at a region of a Macro. `focus` is always one of `FOCUSES`, so equal actions compare equal."""

    macro_id: str
    region: Region
    level: int
    focus: tuple[Focus, ...]


def region_span(macro: Macro, region: Region, duration: float) -> Span:
    if region == "full":
        return Span(macro.start, macro.end)
    if region == "boundary":
        return Span(max(macro.end - BOUNDARY_SECONDS, 0.0), min(macro.end + BOUNDARY_SECONDS, duration))
    third, index = (macro.end - macro.start) / 3, THIRDS.index(region)
    return Span(macro.start + index * third, macro.end - (2 - index) * third)


def third_at(macro: Macro, time: float) -> Region:
    """Which third of the Macro a time lies in."""
    index = int(3 * (time - macro.start) / (macro.end - macro.start))
    return THIRDS[min(max(index, 0), 2)]


def frame_targets(span: Span, level: int) -> tuple[float, ...]:
    """The times of a look's frames: `level` evenly spaced ones, which are all among those of the next level."""
    cells = LEVELS[-1]
    stride, width = cells // level, (span.end - span.start) / cells
    return tuple(span.start + (cell + 0.5) * width for cell in range(_ANCHOR % stride, cells, stride))
