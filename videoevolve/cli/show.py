"""`videoevolve show`"""

from typing import Annotated, Literal

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, say
from videoevolve.cli.session import VideoArgument, made_from


def command(
    video: VideoArgument,
    form: Annotated[
        Literal["text", "markdown", "records", "vtt"],
        typer.Option("--format", help="An outline, notes, every record in Markdown, or WebVTT chapters."),
    ] = "text",
    rewrite: Annotated[bool, typer.Option("--rewrite", help="Write the notes again with today's model.")] = False,
    json: Json = False,
) -> None:
    """Print what is remembered of a video. Notes are written when they are first asked for, and then kept."""
    from rich.console import Console

    from videoevolve.cli.notes import chapters, markdown, outline, records
    from videoevolve.client import Client
    from videoevolve.core.errors import InputError

    if rewrite and (form != "markdown" or json):
        raise InputError("--rewrite goes with --format markdown, and without --json")
    with Client() as client:
        found = client.video(video)
        memory = client.memory(found)
        if json:
            emit(memory)
            return
        if form == "markdown":
            with Console(stderr=True).status("writing notes, which takes some minutes the first time"):
                notes = client.notes(found, rewrite=rewrite)
            say(markdown(found.name, memory, notes))
        else:
            say(chapters(memory) if form == "vtt" else (records if form == "records" else outline)(found.name, memory))
    for sentence in made_from(found):  # notes and chapters are documents, which other programs read
        (say if form == "text" else notice)(f"Note: {one_line(sentence)}")
