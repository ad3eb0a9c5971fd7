"""`videoevolve sources`"""

from typing import TYPE_CHECKING

from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import table

if TYPE_CHECKING:
    from videoevolve.library.watching.types import SourceView


def command(json: Json = False) -> None:
    """List the live sources that are or were being watched."""
    from videoevolve.client import Client

    with Client() as client:
        sources = client.sources()
    if json:
        emit({"sources": sources})
    elif sources:
        say(table([("NAME", "SOURCE", "STATE"), *((each.name, each.source, _state(each)) for each in sources)]))
    else:
        notice("nothing is being watched; start with `videoevolve watch SOURCE --name NAME`")


def _state(source: "SourceView") -> str:
    cause = source.notices[-1].message if source.notices and source.state == "reconnecting" else source.error
    return f"{source.state}: {cause}" if cause else source.state
