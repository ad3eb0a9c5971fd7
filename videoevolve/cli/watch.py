"""`videoevolve watch`"""

from typing import Annotated

import typer

from videoevolve.cli.output import emit, say
from videoevolve.cli.session import Language

Source = Annotated[str, typer.Argument(help="An rtsp:// or HLS address, or a file that is still being written.")]
Name = Annotated[str, typer.Option(help="Its name in the library. A name that was used before goes on.")]
Alert = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="Something to be seen, said or written. May be repeated.")
]
Keep = Annotated[str, typer.Option(metavar="DURATION", help="Drop footage that is older, such as 90m, 24h or 7d.")]
Webhook = Annotated[list[str] | None, typer.Option(metavar="URL", help="Also post each alert there. May be repeated.")]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once, and leave the source to the server.")]
JsonLines = Annotated[bool, typer.Option("--json", help="Print each alert as one line of JSON.")]


def command(
    source: Source,
    name: Name,
    alert: Alert = None,
    keep: Keep = "",
    webhook: Webhook = None,
    language: Language = "",
    detach: Detach = False,
    json: JsonLines = False,
) -> None:
    """Record a camera, a stream or a growing file into the library, and print alerts, until Ctrl-C."""
    from functools import partial

    from videoevolve.cli.watch_loop import WatchLoop
    from videoevolve.client import Client

    with Client() as client:
        options = {"alerts": alert or (), "webhooks": webhook or ()}
        start = partial(client.watch, source, name, keep=keep or None, language=language, detach=detach, **options)
        if detach:
            view = start()
            if json:
                emit(view)
            else:
                say(f"the server is watching {view.source} as {view.name}")
        else:
            WatchLoop(client, start, json).run()
