"""The video that a route's path names, by its id or its name."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Path, Request

from videoevolve.library.disk import HEX_NAME
from videoevolve.library.library import Library
from videoevolve.library.names import every_video, named

DESCRIPTION = "A video's id, six or more digits of it, or its name with or without the extension."


async def _video_id(request: Request, video_id: Annotated[str, Path(description=DESCRIPTION)]) -> str:
    return (await video_ids(request.app.state.library, [video_id]))[0]


async def video_ids(library: Library, references: Sequence[str]) -> list[str]:
    """A whole id costs no look-up. Anything else is sought in the list of all videos."""
    if all(map(HEX_NAME.fullmatch, references)):
        return list(references)
    videos = await every_video(library)
    return [named(videos, reference).id for reference in references]


VideoId = Annotated[str, Depends(_video_id)]
