"""`videoevolve export`"""

from pathlib import Path

from videoevolve.cli.output import Json, report_file
from videoevolve.cli.session import VideoArgument


def command(video: VideoArgument, file: Path, json: Json = False) -> None:
    """Write a memory and its keyframes to one file."""
    from videoevolve.client import Client

    with Client() as client:
        client.export_memory(video, file)
    report_file(file, json)
