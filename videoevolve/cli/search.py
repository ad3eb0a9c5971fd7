"""`videoevolve search`"""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, say, when
from videoevolve.cli.session import SOURCES, caveats, table
from videoevolve.core.errors import InputError

if TYPE_CHECKING:
    from videoevolve.core.retrieval.evidence import Hit
    from videoevolve.library.views import VideoHits

HIT_CHARS = 140


def command(
    query: Annotated[str | None, typer.Argument(help='Words. Those in "quotation marks" are an exact phrase.')] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Find what looks like this, in place of QUERY.")
    ] = None,
    video: Annotated[str | None, typer.Option(help="Search this video alone: a file, a name or an id.")] = None,
    top_k: Annotated[int, typer.Option(help="How many moments.")] = 10,
    json: Json = False,
) -> None:
    """Find moments in a video, or in the whole library."""
    from videoevolve.client import Client

    if (query is None) == (picture is None):
        raise InputError("give either a query or --picture FILE")
    with Client() as client:
        if picture:
            result = client.search_picture(picture, video, top_k=top_k)
        else:
            result = client.search(query or "", video, top_k=top_k)
        if json:
            return emit(result)
        needs_names = not video and (result.incomplete or not result.videos)
        names = {each.id: one_line(each.name, 40) for each in client.videos()} if needs_names else {}
    if result.hits and result.weak:
        notice("nothing matches well; these are the nearest moments")
    if video and result.hits:
        say(_table(result.hits))
    elif result.videos:
        say("\n\n".join(_group(group, result.hits) for group in result.videos))
    else:
        notice("nothing found" if video or names else "the library is empty; start with `videoevolve add FILE`")
    for unseen in result.incomplete:
        for line in caveats(unseen.draft, unseen.coverage, unseen.gaps):
            notice(f"{video or names.get(unseen.video_id, unseen.video_id)}: {line}")


def _group(group: "VideoHits", hits: Sequence["Hit"]) -> str:
    heading = one_line(group.name) + " (its name matches)" * group.name_matches
    return "\n".join(filter(None, [heading, indent(_table([hits[place] for place in group.hits]), "  ")]))


def _table(hits: Sequence["Hit"]) -> str:
    return table((when(hit), SOURCES[hit.source], one_line(hit.text, HIT_CHARS)) for hit in hits)
