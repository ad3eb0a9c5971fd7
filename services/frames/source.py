"""What probing learns about a file, and all that decoding it needs."""

from dataclasses import dataclass
from pathlib import Path

from videoevolve.core.media import Media
from videoevolve.services.frames.index import Index


@dataclass(frozen=True, slots=True)
class Coding:
    """`stored`: packets can be read without a demuxer. `stamped`: they say when their picture is shown."""

    stream: int
    codec: str
    header: bytes
    colour: tuple[int, int, int, int]
    stored: bool
    stamped: bool


@dataclass(frozen=True, slots=True)
class Geometry:
    """`aspect` is a pixel's shape. It holds while the stream's own stays `coded_aspect`, which it may overrule."""

    aspect: float = 1.0
    coded_aspect: float = 1.0
    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    def displayed(self, width: int, height: int, coded_aspect: float) -> tuple[int, int]:
        aspect = self.aspect if coded_aspect == self.coded_aspect else coded_aspect
        width = max(1, round(width * (aspect if 0.1 < aspect < 10 else 1)))
        return (height, width) if self.transpose else (width, height)


@dataclass(frozen=True, slots=True)
class Probe:
    """`coding` is None for sound only."""

    media: Media
    coding: Coding | None
    geometry: Geometry


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    path: Path
    probe: Probe
    index: Index


@dataclass(frozen=True, slots=True)
class PlacedSource:
    """A file and the span that it takes up on a video's clock: one segment of a live source, or a whole file."""

    source: Source
    start: float
    end: float
