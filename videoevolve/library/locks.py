"""A lock for each video, so that within this process it is added, changed or collected by one caller at a time."""

import asyncio
from weakref import WeakValueDictionary


class VideoLocks:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def of(self, video_id: str) -> asyncio.Lock:
        return self._locks.setdefault(video_id, asyncio.Lock())

    def is_held(self, video_id: str) -> bool:
        return self.of(video_id).locked()
