"""Which video a user means by a name or an id."""

from collections.abc import Sequence
from pathlib import PurePath

from videoevolve.core.errors import InputError, NotFound
from videoevolve.library.backend import Backend
from videoevolve.library.catalog import PAGE
from videoevolve.library.views import VideoView

MIN_ID_PREFIX = 6


async def every_video(library: Backend) -> list[VideoView]:
    pages = [await library.videos("", PAGE)]
    while after := pages[-1].next:
        pages.append(await library.videos(after, PAGE))
    return [video for page in pages for video in page.videos]


def named(videos: Sequence[VideoView], name: str) -> VideoView:
    """The video that a name means. It is tried as an id, a name, a name without its extension, and an id's start."""
    for matches in (
        [video for video in videos if video.id == name],
        [video for video in videos if video.name == name],
        [video for video in videos if PurePath(video.name).stem == name],
        [video for video in videos if len(name) >= MIN_ID_PREFIX and video.id.startswith(name)],
    ):
        if len(matches) > 1:
            ids = ", ".join(video.id for video in matches[:10])
            raise InputError(f"{len(matches)} videos go by {name}; use one of their ids: {ids}")
        if matches:
            return matches[0]
    raise NotFound(f"{name} is neither a file nor a video in the library (see `videoevolve list`)")
