"""`videoevolve show`"""

from typing import Annotated, Literal

import typer

from videoevolve.cli.output import Json, emit, notice, one_line, say
from videoevolve.cli.session import VideoArgument, made_from


def command(
    video: VideoArgument,
    form: Annotated[
        Literal["text", "markdown", "vtt"], typer.Option("--format", help="An outline, notes, or WebVTT chapters.")
    ] = "text",
    json: Json = False,
) -> None:
    """Print what is remembered of a video."""
    from videoevolve.cli.notes import chapters, markdown, outline
    from videoevolve.client import Client

    with Client() as client:
        found = client.video(video)
        memory = client.memory(found)
    if json:
        emit(memory)
    else:
        say(chapters(memory) if form == "vtt" else (markdown if form == "markdown" else outline)(found.name, memory))
        for sentence in made_from(found):  # notes and chapters are documents, which other programs read
            (say if form == "text" else notice)(f"Note: {one_line(sentence)}")
