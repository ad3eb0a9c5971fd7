"""The store's cache of model replies and search indexes.

Entries are filed by video, so that they are deleted with it. One size limit covers all videos.
"""

from dataclasses import dataclass

from videoevolve.core.codec import dumps
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import VIDEOS, Database, Tables, blocking

CACHE_BYTES = "cache-bytes"
"""The name of the counter that holds the cache's size."""
ROW_BYTES = 200
"""What an entry is counted as besides its value, so that the number of tiny entries is limited too."""
AFTER_EVICTION = 0.9
"""Eviction shrinks the cache to this share of its limit. It reads every entry's age, so it should be rare."""


@dataclass(frozen=True, slots=True, order=True)
class Age:
    """An entry's place in the order of writes, and its size in bytes."""

    number: int
    size: int


class CacheTables(Database):
    @blocking
    def cache_get(self, video_id: str, key: str) -> bytes | None:
        return self.records.get(Tables(video_id).cache, key)

    @blocking
    def cache_put(self, video_id: str, key: str, data: bytes) -> None:
        tables = Tables(video_id)
        size = len(data) + ROW_BYTES
        limit = self.settings.cache_megabytes * 2**20

        def plan(change: Change) -> None:
            self.require(video_id)
            if size > limit:
                return
            earlier = self.read_if_whole(tables.cache_ages, key, Age)
            total = self.add(change, CACHE_BYTES, size - (earlier.size if earlier else 0))
            if total > limit:
                self._evict(change, total - int(limit * AFTER_EVICTION), sparing=(video_id, key))
            change.rows[tables.cache, key] = data
            change.rows[tables.cache_ages, key] = dumps(Age(self.add(change, "cache-writes", 1), size))

        self.records.transact(plan)

    def _evict(self, change: Change, excess: int, sparing: tuple[str, str]) -> None:
        """Deletes the oldest entries until `excess` bytes are freed, sparing the one that is being written."""
        oldest_first = sorted(
            (age, video_id, key)
            for video_id in self.records.rows(VIDEOS)
            for key, age in self.read_all(Tables(video_id).cache_ages, Age).items()
            if (video_id, key) != sparing
        )
        freed = 0
        for age, video_id, key in oldest_first:
            if freed >= excess:
                break
            tables = Tables(video_id)
            change.rows[tables.cache, key] = change.rows[tables.cache_ages, key] = None
            freed += age.size
        self.add(change, CACHE_BYTES, -freed)
