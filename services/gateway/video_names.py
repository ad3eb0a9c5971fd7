"""The video that a route's path names, by its id or its name."""

from typing import Annotated

from fastapi import Depends, Path, Request

from videoevolve.library.disk import HEX_NAME
from videoevolve.library.library import Library
from videoevolve.library.names import every_video, named

DESCRIPTION = "A video's id, six or more digits of it, or its name with or without the extension."


async def _video_id(request: Request, video_id: Annotated[str, Path(description=DESCRIPTION)]) -> str:
    """A whole id costs no look-up. Anything else is sought in the list of all videos."""
    if HEX_NAME.fullmatch(video_id):
        return video_id
    library: Library = request.app.state.library
    return named(await every_video(library), video_id).id


VideoId = Annotated[str, Depends(_video_id)]
