"""Which videos a question to the library is about when it names a wall-clock time, such as "yesterday at 14:05"."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from videoevolve.core.answering.intent import Intent
from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.answering.scope import may_be_spoken_of, stated_wall_time, touches, version_around
from videoevolve.core.live.versions import LiveVersionId
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.answers import Question

MOST_SPEAKING = 100
"""The most videos that are asked because they speak of the time."""


@dataclass(frozen=True, slots=True)
class TimedVideos:
    videos: list[LibraryVideo]
    """The live sources that hold the time, each narrowed to it, and the other videos that speak of it."""
    rest: str
    """The question without the time."""


async def at_wall_time(
    services: Services, videos: Sequence[LibraryVideo], question: Question, intent: Intent
) -> TimedVideos | None:
    """None where there is no live source among the videos, or the question names no time on the wall clock."""
    held: dict[str, LibraryVideo] = {}
    named = None
    for video in videos:
        if not (name := LiveVersionId.parse(video.version_id)):
            continue
        footage = (await services.store.get_version(video.version_id)).live
        assert footage
        # "The last ten minutes" are the same for every source, however long ago one of them ended.
        if stated := stated_wall_time(question, replace(footage, watching=True)):
            named = stated
            if touches(stated.span, footage):
                held[video.id] = replace(video, version_id=version_around(name, stated.span))
    if named is None:
        return None
    others = {video.id: video for video in videos if video.id not in held}
    speaking = []
    if others and may_be_spoken_of(intent):
        versions = tuple(video.version_id for video in others.values())
        found = await services.tools.mentions(versions, (named.spelling,), MOST_SPEAKING, 1)
        speaking = [others[each.video_id] for each in found]
    return TimedVideos([*held.values(), *speaking], named.rest)
