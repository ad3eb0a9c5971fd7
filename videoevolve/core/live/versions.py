"""The versions of a live source.

Chunks are only ever added, so a range of time and a revision are enough to name a version. The id spells them out,
and no version is stored.
"""

import math
import re
from dataclasses import dataclass
from typing import Self

from videoevolve.core.codec import FORMAT_VERSION
from videoevolve.core.memory.records import MACRO_SECONDS
from videoevolve.core.memory.versions import LiveSpan, Version
from videoevolve.core.videos import Video

VERSION_ID = re.compile(r"([0-9a-f]{32})-(\d{1,16})-(\d{1,16})-(\d{1,16})-(\d{1,16})")
BLOCK_LAYER = re.compile(r"(?:block|chunks)@(\d+)")


@dataclass(frozen=True, slots=True)
class LiveVersionId:
    video_id: str
    added: int
    """When the source was created, in milliseconds. It tells apart sources that had the same name in turn."""
    start: float
    end: float
    revision: int

    @classmethod
    def parse(cls, version_id: str) -> Self | None:
        """None for the id of a finished file's version."""
        if not (found := VERSION_ID.fullmatch(version_id)):
            return None
        added, start, end, revision = map(int, found.groups()[1:])
        return cls(found[1], added, start / 1000, end / 1000, revision)

    @classmethod
    def latest(cls, video: Video) -> Self:
        assert video.live
        return cls(video.id, round(video.added * 1000), video.live.start, video.media.duration, video.live.revision)

    def between(self, start: float, end: float) -> "LiveVersionId":
        """The part of this version that holds a range, widened to whole Macros."""
        last = min(self.end, max(self.start, (end // MACRO_SECONDS + 1) * MACRO_SECONDS))
        first = max(self.start, math.floor(min(start, last) / MACRO_SECONDS) * MACRO_SECONDS)
        return LiveVersionId(self.video_id, self.added, first, last, self.revision)

    def __str__(self) -> str:
        return f"{self.video_id}-{self.added}-{round(self.start * 1000)}-{round(self.end * 1000)}-{self.revision}"


def version_between(video: Video, start: float, end: float) -> str:
    """The id of a version that holds only this range of a live source. Its cost depends on the range alone."""
    return str(LiveVersionId.latest(video).between(start, end))


def live_version(video: Video, name: LiveVersionId) -> Version:
    live = video.live
    assert live and live.origin is not None
    span = LiveSpan(live.origin, name.start, name.end, live.watching)
    layer = block_layer(int(name.start // live.block_seconds))
    return Version(str(name), video.id, str(name), layer, None, live.embedders, format=FORMAT_VERSION, live=span)


def block_layer(block: int) -> str:
    """The name under which a block's vectors are filed. A search of it covers all later blocks too."""
    return f"block@{block}"


def chunks_layer(block: int) -> str:
    """The name under which a block's chunks are filed."""
    return f"chunks@{block}"


def block_of(layer: str) -> int | None:
    """The number of the block that a layer belongs to. None for a layer of a finished file."""
    return int(found[1]) if (found := BLOCK_LAYER.fullmatch(layer)) else None
