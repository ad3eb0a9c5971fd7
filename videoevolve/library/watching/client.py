"""The Python client's calls for live sources."""

import os
import time
from collections.abc import Sequence

from videoevolve.core.errors import NotFound
from videoevolve.library.alerts.records import AlertList
from videoevolve.library.blocking import BlockingConnection
from videoevolve.library.watching.types import FINAL_STATES, SourceView, WatchRequest, is_address, parse_duration

POLL_SECONDS = 0.25


class SourceCalls:
    """A part of `videoevolve.Client`."""

    _connection: BlockingConnection

    def watch(
        self,
        source: str | os.PathLike[str],
        name: str,
        *,
        alerts: Sequence[str] = (),
        webhooks: Sequence[str] = (),
        keep: float | str | None = None,
        language: str = "",
        detach: bool = False,
    ) -> SourceView:
        """Start recording an RTSP or HLS address, or a growing file, as the video `name`. Returns at once.

        A server goes on until `stop_watching`. Otherwise the recording ends with the process that has the data folder,
        and `detach` makes that an error. `keep` is in seconds, or a text such as `24h`.
        """
        where = text if is_address(text := os.fspath(source)) else os.path.abspath(text)
        seconds = parse_duration(keep) if isinstance(keep, str) else keep
        request = WatchRequest(where, name, seconds, language, _texts(alerts), _texts(webhooks), detach)
        return self._connection.call(lambda backend: backend.watches.start(request))

    def sources(self) -> tuple[SourceView, ...]:
        """Every live source that is or was being watched, in order of name."""
        return self._connection.call(lambda backend: backend.watches.sources()).sources

    def source(self, name: str) -> SourceView:
        """How the source with this name, or this video id, stands now."""
        for source in self.sources():
            if name in (source.name, source.video_id):
                return source
        raise NotFound(f"there is no live source {name}")

    def stop_watching(self, name: str, *, wait: bool = True) -> SourceView:
        """The video stays. With `wait`, this returns once its last footage can be asked about."""
        video_id = self.source(name).video_id
        while True:
            source = self._connection.call(lambda backend: backend.watches.stop(video_id))
            if not wait or source.state in FINAL_STATES:
                return source
            time.sleep(POLL_SECONDS)

    def remove_webhooks(self, name: str) -> AlertList:
        """Forget all of a source's webhooks, and the events that they have not had yet."""
        video_id = self.source(name).video_id
        return self._connection.call(lambda backend: backend.alerts.remove_webhooks(video_id))

    def give_way_to_server(self) -> bool:
        """Free the data folder if this client has it and `serve` is waiting for it. Later calls go to that server."""
        return self._connection.give_way_to_server()


def _texts(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
