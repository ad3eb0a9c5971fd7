"""Puts wall-clock times on the hits and citations of live sources."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from videoevolve.core.live.types import wall_time
from videoevolve.core.retrieval.answers import Citation
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.videos import Video

Moment = TypeVar("Moment", Hit, Citation)


def with_wall_times(moments: Iterable[Moment], videos: Iterable[Video]) -> tuple[Moment, ...]:
    """Those of finished files stay as they are."""
    origins = {video.id: video.published.origin for video in videos if video.published}
    return tuple(
        each
        if (origin := origins.get(each.video_id)) is None
        else replace(each, wall_start=wall_time(origin, each.start), wall_end=wall_time(origin, each.end))
        for each in moments
    )
