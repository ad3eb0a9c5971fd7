"""`videoevolve import`"""

from pathlib import Path
from typing import Annotated

import typer

from videoevolve.cli.batch import build_each
from videoevolve.cli.output import Json


def command(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the memory that this video has.")] = False,
    json: Json = False,
) -> None:
    """Take in a memory that was exported."""
    from videoevolve.client import Client

    with Client() as client:
        build_each({str(file): lambda on_progress: client.import_memory(file, replace=replace)}, json)
