"""`videoevolve rebuild`"""

from functools import partial
from typing import Annotated

import typer

from videoevolve.cli.batch import build_each
from videoevolve.cli.output import Json
from videoevolve.core.errors import InputError


def command(
    video: Annotated[str | None, typer.Argument(metavar="[VIDEO]", help="A file, a name or an id.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every file that has a memory.")] = False,
    json: Json = False,
) -> None:
    """Write memories again with today's models."""
    from videoevolve.client import Client

    if (video is None) != everything:
        raise InputError("name one video, or pass --all")
    with Client() as client:
        if video is None:
            videos = [each for each in client.videos() if each.version_id and not each.live]
        else:
            videos = [client.video(video)]
        build_each({each.id: partial(client.rebuild, each) for each in videos}, json)
