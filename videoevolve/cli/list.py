"""`videoevolve list`"""

from typing import TYPE_CHECKING

from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import made_from, missing, table
from videoevolve.core.clock import timestamp

if TYPE_CHECKING:
    from videoevolve.library.views import VideoView


def command(json: Json = False) -> None:
    """List the library's videos, with their state and disk use."""
    from videoevolve.client import Client

    with Client() as client:
        videos = client.videos()
    if json:
        emit({"videos": videos, "next": None})
    elif videos:
        say(table([("ID", "LENGTH", "DISK", "NAME", "STATUS"), *map(_row, videos)]))
    else:
        notice("the library is empty; start with `videoevolve add FILE`")


def _row(video: "VideoView") -> tuple[str, ...]:
    notes = [
        f"building, {video.progress:.0%}" if video.status == "building" else video.status,
        video.error,
        missing(video.gaps) if video.gaps else None,
        video.outdated and f"made with other settings: `videoevolve {video.outdated}` updates it",
        f"memory-only: {video.file_problem}" if video.file_problem not in (None, video.damage) else None,
        video.damage and f"damaged ({video.damage}): `videoevolve rebuild` mends it",
        video.subtitles_problem,
        *made_from(video),
    ]
    disk = f"{video.disk_bytes / 1e6:.1f} MB"
    return video.id[:12], timestamp(video.duration), disk, video.name, "; ".join(note for note in notes if note)
