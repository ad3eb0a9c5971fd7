"""`videoevolve clip`"""

from pathlib import Path
from typing import Annotated

import typer

from videoevolve.cli.output import Json, report_file
from videoevolve.cli.session import VideoArgument
from videoevolve.core.clock import parse_time


def command(
    video: VideoArgument,
    start: Annotated[str, typer.Argument(help="Seconds, mm:ss or h:mm:ss.")],
    end: str,
    out: Annotated[Path, typer.Option(help="A new .mp4 file.")],
    json: Json = False,
) -> None:
    """Cut a moment of a video in the library to an MP4 that plays anywhere."""
    from videoevolve.client import Client

    times = parse_time(start), parse_time(end)
    with Client() as client:
        client.clip(video, *times, out)
    report_file(out, json)
