"""`videoevolve export`"""

from pathlib import Path

from videoevolve.cli.output import Json, emit, one_line, say
from videoevolve.cli.session import VideoArgument


def command(video: VideoArgument, file: Path, json: Json = False) -> None:
    """Write a memory and its keyframes to one file."""
    from videoevolve.client import Client

    with Client() as client:
        client.export_memory(video, file)
    name, size = one_line(str(file)), file.stat().st_size
    emit({"file": name, "bytes": size}) if json else say(f"wrote {name} ({size / 1e6:.1f} MB)")
