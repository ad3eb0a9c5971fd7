"""`videoevolve frames`: write the pictures that models get."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from videoevolve.cli.output import Json, emit, notice, progress_bar, say
from videoevolve.core.clock import time_range, timestamp


def command(
    file: Annotated[Path, typer.Argument(help="A video.")],
    out: Annotated[Path, typer.Option(help="The folder to write JPEG files to.")],
    at: Annotated[
        list[float] | None, typer.Option(metavar="SECONDS", help="Write the picture at this time. Can be repeated.")
    ] = None,
    json: Json = False,
) -> None:
    """Write the pictures that models get from a video. Loads no model."""
    from videoevolve.services.frames.picture_files import write_frames
    from videoevolve.settings import load_settings

    sampling = load_settings().sampling
    with progress_bar() as bar:
        task = bar.add_task("Sampling", total=1.0, visible=not at)
        work = write_frames(file, out, at or (), sampling, lambda share: bar.update(task, completed=share))
        written = asyncio.run(work)
    if written.sound_only:
        notice(f"{file.name} has sound only, so there are no pictures")
    for gap in written.gaps:
        notice(f"{time_range(gap.start, gap.end)} is missing: {gap.reason}")
    if json:
        emit(written)
        return
    for frame in written.frames:
        say(f"{timestamp(frame.time)}  {frame.path}{'  (repeat)' if frame.repeat else ''}")
