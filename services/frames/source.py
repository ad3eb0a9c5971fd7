"""What probing learns about a file, and all that decoding it needs."""

from dataclasses import dataclass
from pathlib import Path

from videoevolve.core.media import Media
from videoevolve.services.frames.index import Index


@dataclass(frozen=True, slots=True)
class Coding:
    """How the video stream is coded. `header` is the codec's extradata, and `colour` its four colour tags."""

    stream: int
    codec: str
    header: bytes
    colour: tuple[int, int, int, int]
    stored: bool
    """Whether packets can be read from their offsets, without a demuxer."""
    stamped: bool
    """Whether packets say when their picture is shown."""


@dataclass(frozen=True, slots=True)
class Geometry:
    """How a decoded picture is stretched and turned for display.

    `aspect` is the shape of a pixel, which the container may state differently from the stream. It applies for as long
    as the stream's own value stays `coded_aspect`.
    """

    aspect: float = 1.0
    coded_aspect: float = 1.0
    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    def displayed(self, width: int, height: int, coded_aspect: float) -> tuple[int, int]:
        """The width and height on screen of a picture with this coded size and pixel shape."""
        aspect = self.aspect if coded_aspect == self.coded_aspect else coded_aspect
        width = max(1, round(width * (aspect if 0.1 < aspect < 10 else 1)))
        return (height, width) if self.transpose else (width, height)


@dataclass(frozen=True, slots=True)
class Probe:
    """What probing found. `coding` is None for a file with sound only."""

    media: Media
    coding: Coding | None
    geometry: Geometry


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """A media file that is ready to be sampled."""

    path: Path
    probe: Probe
    index: Index


@dataclass(frozen=True, slots=True)
class PlacedSource:
    """A file and the span that it takes up on a video's clock: one segment of a live source, or a whole file."""

    source: Source
    start: float
    end: float
