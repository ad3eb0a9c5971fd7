"""`videoevolve convert`."""

from pathlib import Path
from typing import Annotated

import typer

from videoevolve.cli.output import Json, emit, say


def command(
    dataset: Annotated[str, typer.Argument(help="longvt or llava-video.")],
    files: Annotated[list[Path], typer.Argument(help="The data set's annotation files.")],
    videos: Annotated[Path, typer.Option(help="The folder that its videos were unpacked in.")],
    out: Annotated[Path, typer.Option(help="The question file to write.")],
    max_videos: Annotated[int | None, typer.Option(min=1, help="Keep a random choice of this many videos.")] = None,
    json: Json = False,
) -> None:
    """Write a cold-start stage's questions from LongVT's or LLaVA-Video's annotations."""
    from videoevolve.trainer.coldstart.convert import convert

    summary = convert(dataset, files, videos, out, max_videos)
    if json:
        emit(summary)
        return
    counts = f"{summary.multiple_choice} multiple-choice and {summary.open_ended} open questions"
    say(f"wrote {summary.file}: {counts} on {summary.videos} videos")
    for reason, count in summary.skipped.items():
        say(f"  skipped, since {reason}: {count}")
