"""One piece of work for each of several videos, going on past those that fail."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import typer

from videoevolve.cli.output import emit, notice, one_line, say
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
            with building() as show:
                video = build(on_progress=show)
        except (VideoEvolveError, PermissionError) as error:
            if len(work) == 1 or isinstance(error, HOPELESS):
                raise
            failures[name] = error
            continue
        videos.append(video)
        if not json:
            line = f"{video.id[:12]}  {timestamp(video.duration)}  {one_line(video.name)}: {video.status}"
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
