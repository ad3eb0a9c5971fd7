"""Reads a range of any video, live or finished, as the footage that alerts are checked on."""

from videoevolve.core.alerts.footage import Footage, footage_in
from videoevolve.core.live.versions import version_between
from videoevolve.core.media import Span
from videoevolve.core.memory.records import Base
from videoevolve.core.ports import Store
from videoevolve.core.videos import Video
from videoevolve.library.served import served_version

LATE_SPEECH_SECONDS = 60.0
"""How far before a span a live source's speech may lie and still be new."""


class FootageReader:
    """Reads one state of one video. A file's memory is loaded once, and of a live source only what is asked for."""

    def __init__(self, store: Store, video: Video) -> None:
        self._store = store
        self._video = video
        self._base: Base | None = None

    async def read(self, span: Span, heard_until: float) -> Footage:
        video, store = self._video, self._store
        if video.live:
            name = version_between(video, max(min(heard_until, span.start), span.start - LATE_SPEECH_SECONDS), span.end)
        else:
            name = served_version(video)
        version = await store.get_version(name)
        if self._base is None or self._base.id != version.base_id:
            self._base = await store.get_base(video.id, version.base_id)
        return await footage_in(store, version, self._base, span, heard_until, video.media.has_sound)
