"""One piece of work for each of several videos, going on past those that fail."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import typer

from videoevolve.cli.output import emit, notice, one_line, say, tokens_used
from videoevolve.cli.session import building, missing
from videoevolve.core.clock import timestamp
from videoevolve.core.errors import DiskFull, InputError, ModelRejected, Unauthorized, Unavailable, VideoEvolveError

if TYPE_CHECKING:
    from videoevolve.library.views import VideoView

HOPELESS = (DiskFull, ModelRejected, Unauthorized, Unavailable)
"""What would stop the next video too."""


def build_each(work: Mapping[str, Callable[..., "VideoView"]], json: bool) -> None:
    """Prints each video as it is finished, and at the end those that failed, by their keys in `work`.

    Each piece of work takes `on_progress`.
    """
    videos, failures = [], {}
    for name, build in work.items():
        try:
            video, was_built = _watch(build)
        except (VideoEvolveError, PermissionError) as error:
            if len(work) == 1 or isinstance(error, HOPELESS):
                raise
            failures[name] = error
            continue
        videos.append(video)
        if not json:
            line = f"{video.id[:12]}  {timestamp(video.duration)}  {one_line(video.name)}: {video.status}"
            if was_built and video.usage.input_tokens:
                line += f" ({tokens_used(video.usage.input_tokens, video.usage.output_tokens)})"
            say(f"{line}, but {missing(video.gaps)}" if video.gaps else line)
    if json:
        emit(
            {
                "videos": videos,
                "failed": [{"file": one_line(n), "error": one_line(str(e))} for n, e in failures.items()],
            }
        )
    for name, failure in failures.items():
        notice(f"error: {failure}" if name.rpartition("/")[2] in str(failure) else f"error: {name}: {failure}")
    if failures:
        raise typer.Exit(2 if all(isinstance(e, InputError | PermissionError) for e in failures.values()) else 1)


def _watch(build: Callable[..., "VideoView"]) -> tuple["VideoView", bool]:
    """Shows the work's progress. Returns the video, and whether there was anything to do."""
    was_built = False
    with building() as show:

        def on_progress(video: "VideoView") -> None:
            nonlocal was_built
            was_built = True
            show(video)

        return build(on_progress=on_progress), was_built
