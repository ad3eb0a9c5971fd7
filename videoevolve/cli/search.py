"""`videoevolve search`"""

from typing import Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, say
from videoevolve.cli.session import SOURCES, caveats, table
from videoevolve.core.clock import time_range

HIT_CHARS = 140


def command(
    query: str,
    video: Annotated[str | None, typer.Option(help="Search this video alone: a file, a name or an id.")] = None,
    top_k: Annotated[int, typer.Option(help="How many moments.")] = 10,
    json: Json = False,
) -> None:
    """Find moments in a video, or in the whole library."""
    from videoevolve.client import Client

    with Client() as client:
        result = client.search(query, video, top_k=top_k)
        if json:
            return emit(result)
        names = {} if video else {each.id: one_line(each.name, 40) for each in client.videos()}
    rows = [
        (
            names.get(hit.video_id, ""),
            time_range(hit.start, hit.end),
            SOURCES[hit.source],
            one_line(hit.text, HIT_CHARS),
        )
        for hit in result.hits
    ]
    if rows and result.weak:
        notice("nothing matches well; these are the nearest moments")
    if rows:
        say(table(row[1:] if video else row for row in rows))
    else:
        notice("nothing found" if video or names else "the library is empty; start with `videoevolve add FILE`")
    for unseen in result.incomplete:
        for line in caveats(unseen.draft, unseen.coverage, unseen.gaps):
            notice(f"{video or names.get(unseen.video_id, unseen.video_id)}: {line}")
