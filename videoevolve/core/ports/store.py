"""The port of the store, in its parts.

Every write for a video raises NotFound once that video is deleted, so a build that outlives it leaves nothing.
"""

from dataclasses import dataclass
from typing import Protocol

from videoevolve.core.alerts.types import AlertEvent, EventPage
from videoevolve.core.live.types import Chunk
from videoevolve.core.media import Vectors
from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.records import Base
from videoevolve.core.memory.versions import Version
from videoevolve.core.videos import Job, Progress, Published, Video


class VideoRecords(Protocol):
    """Each namespace's entries for videos, with the pointer to the version that is served."""

    async def add_video(self, video: Video) -> Video:
        """Store it unless its namespace has a whole record with that id; return what is stored."""

    async def get_video(self, namespace: str, video_id: str) -> Video: ...

    async def list_videos(self, namespace: str, after: str, limit: int) -> tuple[Video, ...]:
        """Videos in order of id, from the first above `after`. A damaged record is listed as `unreadable_video`."""

    async def video_ids(self) -> tuple[str, ...]:
        """The ids of the videos in all namespaces."""

    async def namespaces_of(self, video_id: str) -> tuple[str, ...]:
        """The namespaces that hold a video."""

    async def report(self, namespace: str, video_id: str, progress: Progress) -> None: ...

    async def publish(self, namespace: str, video_id: str, published: Published, replaces: str | None) -> None:
        """Swap the pointer if it still names `replaces` (else Conflict), drop the draft and mark the video ready."""

    async def publish_draft(self, namespace: str, video_id: str, version_id: str) -> None: ...

    async def delete_video(self, video_id: str) -> None:
        """Delete a video from every namespace, with its memories, parts, cache, jobs and vectors. Idempotent."""

    async def release(self, namespace: str) -> None:
        """Drop a namespace's entries. What only they referred to is collected."""

    async def collect(self) -> None:
        """Remove expired versions that no pointer names, and what only they referred to."""

    async def collect_due(self, limit: int) -> tuple[str, ...]:
        """As `collect`, for at most `limit` videos whose replaced versions have expired. Returns their ids."""

    async def settled_versions(self, video_id: str) -> tuple[Version, ...]:
        """Every stored version of a video; none while a build, running or stopped, may need more than they hold."""

    async def stored_bytes(self, video_id: str) -> int: ...


class Memories(Protocol):
    """Versions with their Bases and Deltas, the saved parts of builds, and the cache."""

    async def put_version(self, version: Version, base: Base | None, delta: Delta | None, ttl: float) -> None:
        """Store all three at once; no `base` where it is stored already. One that is given replaces a damaged one.

        A version lives while a pointer names it, and for `ttl` seconds from this call or from being replaced.
        """

    async def get_version(self, version_id: str) -> Version:
        """A stored version. Raises VersionGone if there is none, as do `get_base` and `get_delta`."""

    async def get_base(self, video_id: str, base_id: str) -> Base: ...

    async def get_delta(self, video_id: str, delta_id: str) -> Delta: ...

    async def put_live(self, video: Video, chunk: Chunk | None) -> None:
        """Store a live source's next revision together with its chunk. Conflict unless the one before it is stored.

        `get_version` and `get_base` then take the ids that `core/live/versions.py` makes.
        """

    async def drop_blocks(self, video_id: str, before: int) -> None:
        """Delete the chunks and vectors of a live source's blocks below this number, and its cache."""

    async def put_part(self, video_id: str, key: str, name: str, data: bytes) -> None:
        """Durably save a finished piece of the Base with this key: a Macro, or a stretch of speech."""

    async def get_parts(self, video_id: str, key: str) -> dict[str, bytes]: ...

    async def cache_get(self, video_id: str, key: str) -> bytes | None: ...

    async def cache_put(self, video_id: str, key: str, data: bytes) -> None:
        """Cache a value. The cache has a size limit, and its oldest entries go first."""


class Jobs(Protocol):
    """The durable queue of builds. A worker leases a job, and keeps it by sending heartbeats."""

    async def enqueue(self, job: Job, limit: int) -> None:
        """Queue a job, unless one with its id is unfinished. Raises Busy if `limit` jobs are unfinished."""

    async def claim(self, worker: str, lease: float, wait: float) -> Job | None:
        """The oldest job that is new, or whose worker has been silent for `lease` seconds; None after `wait`."""

    async def heartbeat(self, worker: str, job_id: str) -> bool:
        """Renew a worker's lease. Returns False once the job is another worker's, or gone."""

    async def finish(self, job_id: str) -> None: ...

    async def unfinished(self) -> tuple[str, ...]:
        """The video id of each job that is waiting or running."""


@dataclass(frozen=True, slots=True)
class Partition:
    """A partition of the vector index: one embedder's points for one layer (Base or Delta) of a video."""

    embedder: str
    video_id: str
    layer: str


@dataclass(frozen=True, slots=True)
class Neighbours:
    """Points and their cosines with a query, nearest first, and equals in order of key."""

    keys: tuple[str, ...] = ()
    scores: tuple[float, ...] = ()


class VectorIndex(Protocol):
    """Vectors by partition and key. A key is a hash of the content, so only new content is ever embedded."""

    async def missing_points(self, partition: Partition, keys: tuple[str, ...]) -> tuple[str, ...]: ...

    async def get_points(self, partition: Partition, keys: tuple[str, ...]) -> Vectors:
        """A row for each key, in order. Raises BrokenIndex if one is missing."""

    async def count_points(self, partitions: tuple[Partition, ...]) -> tuple[int, ...]: ...

    async def put_points(
        self, partition: Partition, keys: tuple[str, ...], kinds: tuple[str, ...], vectors: Vectors
    ) -> None:
        """Store vectors of unit length. They are searchable when this returns."""

    async def nearest(
        self, partitions: tuple[Partition, ...], kinds: tuple[str, ...], vector: Vectors, limit: int
    ) -> Neighbours:
        """Exact cosine search with one unit row, over partitions of one embedder; no `kinds` means all."""


class AlertRecords(Protocol):
    async def get_alert_record(self, video_id: str, name: str) -> bytes:
        """A video's alerts, or how far they have been checked. It is empty where nothing has been stored."""

    async def swap_alert_record(
        self, video_id: str, name: str, replaces: bytes, data: bytes, events: tuple[AlertEvent, ...]
    ) -> None:
        """Store the record if it is still `replaces` (else Conflict), and in the same write number and log the events.

        A video's log is bounded: its oldest events go first.
        """

    async def list_events(self, video_id: str, after: int, limit: int) -> EventPage:
        """The first events with an id above `after`: one video's or, with an empty `video_id`, those of all."""

    async def drop_events(self, video_id: str, before: float) -> None:
        """Delete a video's oldest events, up to the first that starts at or after this time."""


class WatchedSources(Protocol):
    async def list_sources(self) -> dict[str, bytes]:
        """The record of each live source that is or was being watched, by video id. It is deleted with the video."""

    async def swap_source(self, video_id: str, replaces: bytes, data: bytes) -> None:
        """Store the record if it is still `replaces`, which is empty for a new one. Otherwise raise Conflict."""


class Store(VideoRecords, Memories, Jobs, VectorIndex, AlertRecords, WatchedSources, Protocol):
    """The store service: all of the parts above."""

    async def problems(self) -> tuple[str, ...]:
        """What is wrong with the databases themselves, such as a Redis that may evict."""
