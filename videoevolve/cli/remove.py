"""`videoevolve remove`"""

from videoevolve.cli.output import Json, emit, notice, say
from videoevolve.cli.session import VideoArgument


def command(video: VideoArgument, json: Json = False) -> None:
    """Forget a video. Your own file stays where it is."""
    from videoevolve.client import Client

    with Client() as client:
        video_id = client.remove(video, on_notice=notice)
    if json:
        emit({"removed": video_id})
    else:
        say(f"removed {video_id[:12]}")
