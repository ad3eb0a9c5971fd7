"""`videoevolve list`"""

from typing import TYPE_CHECKING

from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import made_from, missing, table
from videoevolve.core.clock import timestamp

if TYPE_CHECKING:
    from videoevolve.library.views import LiveView, VideoView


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
        video.live and _live_note(video.live),
        video.error,
        missing(video.gaps) if video.gaps else None,
        video.outdated and f"made with other settings: `videoevolve {video.outdated}` updates it",
        f"memory-only: {video.file_problem}" if video.file_problem not in (None, video.damage) else None,
        video.damage and f"damaged ({video.damage}): `videoevolve rebuild` mends it",
        video.subtitles_problem,
        *made_from(video),
    ]
    disk = f"{video.disk_bytes / 1e6:.1f} MB"
    length = timestamp(video.duration - (video.live.start if video.live else 0))
    return video.id[:12], length, disk, video.name, "; ".join(note for note in notes if note)


def _live_note(live: "LiveView") -> str:
    from videoevolve.core.live.types import wall_time

    if live.origin is None:
        return "live, with no footage yet"
    state = "recorded live" if not live.watching else "live, and behind" if live.behind else "live"
    return f"{state}, from {wall_time(live.origin, live.start)}"
