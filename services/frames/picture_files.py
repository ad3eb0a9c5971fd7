"""Writes the pictures that models get from a file into a folder."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from videoevolve.core.errors import InputError
from videoevolve.core.media import Frame, Gap, Sampling, Span, join_gaps
from videoevolve.core.memory.hierarchy import macro_spans
from videoevolve.library.disk import room_needed


@dataclass(frozen=True, slots=True)
class WrittenFrame:
    time: float
    path: str
    width: int
    height: int
    repeat: bool


@dataclass(frozen=True, slots=True)
class WrittenFrames:
    duration: float
    frames: tuple[WrittenFrame, ...]
    gaps: tuple[Gap, ...]
    sound_only: bool


async def write_frames(
    file: Path, out: Path, times: Sequence[float], sampling: Sampling, on_share: Callable[[float], None] | None = None
) -> WrittenFrames:
    """The samples, or the pictures at these times. `on_share` is told how much of the video has been sampled."""
    from videoevolve.services.frames.service import FrameService

    with tempfile.TemporaryDirectory() as scratch:
        service = FrameService(Path(scratch))
        media = await service.link(file)
        if outside := [time for time in times if not 0 <= time <= media.duration]:
            raise InputError(f"--at {outside[0]:g} is outside {file.name}, which is {media.duration:g} seconds long")
        gaps = list(media.gaps)
        written: list[WrittenFrame] = []
        if media.width and times:
            for time in times:
                frames = await service.frames_at(media.id, (time,), Span(0.0, media.duration), sampling.long_edge)
                if frames:
                    written.append(_save(frames[0], out))
                elif not any(gap.start <= time <= gap.end for gap in gaps):
                    gaps.append(Gap(time, time, "the picture cannot be decoded"))
        elif media.width:
            async for window in service.sample(media.id, sampling, macro_spans(media.duration)):
                written += [_save(frame, out) for frame in window.frames]
                gaps += window.gaps
                if on_share:
                    on_share(window.end / media.duration)
    return WrittenFrames(media.duration, tuple(written), join_gaps(gaps), sound_only=not media.width)


def _save(frame: Frame, out: Path) -> WrittenFrame:
    path = out.absolute() / f"{frame.time:010.3f}.jpg"
    try:
        with room_needed():
            out.mkdir(parents=True, exist_ok=True)
            path.write_bytes(frame.jpeg)
    except OSError as error:
        raise InputError(f"cannot write to the folder {out}: {error.strerror}") from None
    shown = str(path).encode(errors="replace").decode()
    return WrittenFrame(frame.time, shown, frame.width, frame.height, frame.repeat)
