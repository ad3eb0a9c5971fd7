"""`videoevolve reindex`"""

from functools import partial

from videoevolve.cli.batch import build_each
from videoevolve.cli.output import Json


def command(json: Json = False) -> None:
    """Embed every memory with today's embedders, without the Writer."""
    from videoevolve.client import Client

    with Client() as client:
        build_each({video.id: partial(client.reindex, video) for video in client.videos() if video.version_id}, json)
