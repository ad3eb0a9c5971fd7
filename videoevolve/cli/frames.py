"""`videoevolve frames`: write the pictures that models get."""

import asyncio
import tempfile
from pathlib import Path
from typing import Annotated, TypedDict

import typer

from videoevolve.cli.output import Json, emit, notice, progress_bar, say


class Written(TypedDict):
    time: float
    path: str
    width: int
    height: int
    repeat: bool


def command(
    file: Annotated[Path, typer.Argument(help="A video.")],
    out: Annotated[Path, typer.Option(help="The folder to write JPEG files to.")],
    at: Annotated[
        list[float] | None, typer.Option(metavar="SECONDS", help="Write the picture at this time. Can be repeated.")
    ] = None,
    json: Json = False,
) -> None:
    """Write the pictures that models get from a video. Loads no model."""
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(_write(file, out, at or [], json, Path(scratch)))


async def _write(file: Path, out: Path, times: list[float], json: bool, scratch: Path) -> None:
    from videoevolve.core.clock import time_range, timestamp
    from videoevolve.core.errors import InputError
    from videoevolve.core.media import Frame, Gap, Span, join_gaps
    from videoevolve.core.memory.hierarchy import macro_spans
    from videoevolve.library.disk import room_needed
    from videoevolve.services.frames.service import FrameService
    from videoevolve.settings import load_settings

    sampling = load_settings().sampling
    service = FrameService(scratch)
    media = await service.link(file)
    gaps = list(media.gaps)
    written: list[Written] = []

    def save(frame: Frame) -> None:
        path = out.absolute() / f"{frame.time:010.3f}.jpg"
        try:
            with room_needed():
                out.mkdir(parents=True, exist_ok=True)
                path.write_bytes(frame.jpeg)
        except OSError as error:
            raise InputError(f"cannot write to the folder {out}: {error.strerror}") from None
        shown = str(path).encode(errors="replace").decode()
        written.append(
            Written(time=frame.time, path=shown, width=frame.width, height=frame.height, repeat=frame.repeat)
        )

    if outside := [time for time in times if not 0 <= time <= media.duration]:
        raise InputError(f"--at {outside[0]:g} is outside {file.name}, which is {media.duration:g} seconds long")
    if not media.width:
        notice(f"{file.name} has sound only, so there are no pictures")
    elif times:
        for time in times:
            frames = await service.frames_at(media.id, (time,), Span(0.0, media.duration), sampling.long_edge)
            if frames:
                save(frames[0])
            elif not any(gap.start <= time <= gap.end for gap in gaps):
                gaps.append(Gap(time, time, "the picture cannot be decoded"))
    else:
        with progress_bar() as bar:
            task = bar.add_task("Sampling", total=media.duration)
            async for window in service.sample(media.id, sampling, macro_spans(media.duration)):
                for frame in window.frames:
                    save(frame)
                gaps += window.gaps
                bar.update(task, completed=window.end)

    missing = join_gaps(gaps)
    for gap in missing:
        notice(f"{time_range(gap.start, gap.end)} is missing: {gap.reason}")
    if json:
        emit({"duration": media.duration, "frames": written, "gaps": missing})
        return
    for entry in written:
        say(f"{timestamp(entry['time'])}  {entry['path']}{'  (repeat)' if entry['repeat'] else ''}")
