"""`videoevolve unwatch`"""

from typing import Annotated

import typer

from videoevolve.cli.output import Json, emit, say


def command(name: Annotated[str, typer.Argument(help="The source's name.")], json: Json = False) -> None:
    """Stop watching a live source. What has been recorded stays in the library."""
    from videoevolve.client import Client

    with Client() as client:
        source = client.stop_watching(name)
    if json:
        emit(source)
    else:
        say(f"stopped watching {source.name}")
