"""`videoevolve chat`"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from videoevolve.cli.ask import SomeVideos, render, show_step
from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import building
from videoevolve.core.answering.history import READ_TURNS
from videoevolve.core.errors import InputError, VideoEvolveError
from videoevolve.core.retrieval.answers import ChatTurn
from videoevolve.core.text import INVISIBLE

NEW, QUIT = "/new", ("/quit", "/exit")


def command(
    video: Annotated[str | None, typer.Argument(help="A file, a name or an id. Without it, the whole library.")] = None,
    some_videos: SomeVideos = None,
    json: Json = False,
) -> None:
    """Ask one question after another, each of which may go on from the last. With --json, one line an answer."""
    from videoevolve.client import Client

    named = [*([] if video is None else [video]), *(some_videos or ())]
    if not all(named):
        raise InputError("a video's name is empty")
    history: list[ChatTurn] = []
    with Client() as client:
        with building() as on_progress:
            chosen = [client.answerable(each, on_progress) for each in named]
        if sys.stdin.isatty():
            notice(f"Ask a question. {NEW} forgets the conversation, and {QUIT[0]} or Ctrl-D ends it.")
        for question in _questions():
            if question == NEW:
                history.clear()
                continue
            try:
                recent = history[-READ_TURNS:]
                answer = client.ask_library(question, videos=chosen or None, history=recent, on_step=show_step)
            except (VideoEvolveError, KeyboardInterrupt) as error:
                if not sys.stdin.isatty():  # later lines of a script may rest on this answer
                    raise
                notice(f"error: {error}" if isinstance(error, VideoEvolveError) else "stopped")
                continue
            history.append(answer.as_turn(question))
            if json:
                emit(answer)
            else:
                say(f"{render(answer, with_videos=len(chosen) != 1)}\n")


def _questions() -> Iterator[str]:
    """The lines that are not blank, until the input ends or the user quits."""
    prompt = "> " if sys.stdin.isatty() and sys.stdout.isatty() else ""
    if prompt:
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` line editing and a history; Windows lacks it)
    with suppress(EOFError):
        while (line := " ".join(INVISIBLE.sub("", input(prompt)).split())) not in QUIT:
            if line:
                yield line
