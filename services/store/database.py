"""The store's tables, and the opening of the databases that hold them."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from videoevolve.core.codec import FORMAT_VERSION, dumps, loads_if_whole
from videoevolve.core.errors import Damaged, DiskFull, NotFound, Unavailable, UnknownFormat, underlying
from videoevolve.core.videos import LIBRARY, Video
from videoevolve.services.store.backends import Change, Points, Records
from videoevolve.services.store.sqlite import SqliteRecords
from videoevolve.settings import StoreSettings

log = logging.getLogger(__name__)

P = ParamSpec("P")
S = TypeVar("S", bound="Database")
T = TypeVar("T")

META = "meta"
"""The table of the format's number and of counters."""
VIDEOS = "videos"
"""The table from a video's id to the namespaces that hold it. A video that is not in it takes no writes."""
VERSIONS = "versions"
JOBS, TICKETS = "jobs", "tickets"
"""The table from a job's id to its `Ticket`, and the one from a ticket's number to the job."""
DELETED_PARTITIONS = "doomed"
"""The table of deleted partitions whose points have yet to be erased from the vector index."""
EVENT_LOGS = "event-logs"
"""The table from a video's id to the summary of its log of alert events."""
SOURCES = "sources"
"""The table from a video's id to the record of the live source that feeds it."""
UNMIGRATED = "unmigrated"
"""The table from a video's id to the older format that its rows are still in."""


@dataclass(frozen=True, slots=True)
class Lease:
    """How long a version that is not published is kept before it may be collected."""

    ttl: float
    expires: float
    stored: float = 0.0
    """When the version was last put in the store."""


@dataclass(frozen=True, slots=True)
class Ticket:
    """A job's place in the queue."""

    number: int
    video_id: str
    namespace: str


@dataclass(frozen=True, slots=True)
class StoredLayer:
    """A note that a video has stored data under a name, so that collection can find and delete it.

    With an `embedder`, the data is a partition of vectors, named by a Base's key or a Delta's id. Without one, it is a
    track's saved parts. `used` is when it was last needed.
    """

    name: str
    embedder: str
    used: float = 0.0
    vector_bytes: int = 0

    @property
    def key(self) -> str:
        return f"{self.name}:{self.embedder}"

    @classmethod
    def of_key(cls, key: str) -> Self:
        name, _, embedder = key.partition(":")
        return cls(name, embedder)


class Tables:
    """The tables that belong to one video."""

    def __init__(self, video_id: str) -> None:
        self.leases = f"leases:{video_id}"
        self.bases = f"bases:{video_id}"
        self.deltas = f"deltas:{video_id}"
        self.layers = f"layers:{video_id}"
        self.cache = f"cache:{video_id}"
        self.cache_ages = f"cache-ages:{video_id}"
        self.alerts = f"alerts:{video_id}"
        self.events = f"events:{video_id}"
        self._video_id = video_id

    def parts(self, key: str) -> str:
        return f"parts:{self._video_id}:{key}"

    def fixed(self) -> list[str]:
        return [
            self.leases,
            self.bases,
            self.deltas,
            self.layers,
            self.cache,
            self.cache_ages,
            self.alerts,
            self.events,
        ]


def entries(namespace: str) -> str:
    return f"entries:{namespace}"


def blocking(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    """Makes a blocking method async by running it in a thread. `close` waits for it even if its caller has left."""

    @wraps(method)
    async def call(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self.threads.submit(method, self, *args, **kwargs))

    return call


class Database:
    """The base of each part of the store, with the two databases: `records`, and `points` for vectors.

    Each is opened when it is first needed.
    """

    def __init__(self, settings: StoreSettings, folder: Path, clock: Callable[[], float] = time.time) -> None:
        self.settings = settings
        self.clock = clock
        self.threads = ThreadPoolExecutor(16, "store")
        self.writing_points = threading.RLock()
        """Held while points are written or dropped."""
        self._folder = folder
        self._opening = threading.Lock()
        self._records: Records | None = None
        self._points: Points | None = None
        self._closing = False

    @property
    def records(self) -> Records:
        with self._opening:
            if self._records is None:
                self._records = _checked(self._open_records())
            return self._records

    @property
    def points(self) -> Points:
        _ = self.records  # the records carry the format version of both
        with self._opening:
            if self._points is None:
                self._points = self._open_points()
            return self._points

    @property
    def has_edge_open(self) -> bool:
        return self._points is not None and not self.settings.qdrant_url and not self._closing

    async def close(self) -> None:
        self._closing = True

        def finish() -> None:
            self.threads.shutdown()
            for opened in (self._points, self._records):
                if opened:
                    opened.close()

        await asyncio.to_thread(finish)

    def read(self, table: str, key: str, kind: type[T]) -> T | None:
        """A row's value, or None if there is no such row. Raises Damaged if it cannot be decoded."""
        data = self.records.get(table, key)
        value = loads_if_whole(data, kind)
        if value is None and data is not None:
            raise Damaged(f"the record {key} in {table} is damaged; add its video again, or remove it")
        return value

    def read_if_whole(self, table: str, key: str, kind: type[T]) -> T | None:
        """Like `read`, but a damaged row counts as missing. For bookkeeping that can be written anew."""
        return loads_if_whole(self.records.get(table, key), kind)

    def read_all(self, table: str, kind: type[T]) -> dict[str, T]:
        """A table's values by key. Damaged rows are left out, so that one never stops work on a whole library."""
        values = {key: loads_if_whole(data, kind) for key, data in self.records.rows(table).items()}
        return {key: value for key, value in values.items() if value is not None}

    def layers(self, video_id: str) -> list[StoredLayer]:
        """A video's layers. A damaged row is rebuilt from its key, so its parts or vectors can still be deleted."""
        rows = self.records.rows(Tables(video_id).layers)
        return [loads_if_whole(data, StoredLayer) or StoredLayer.of_key(key) for key, data in rows.items()]

    def namespaces(self, video_id: str) -> list[str]:
        """The namespaces that hold a video. If that row is damaged, the library's, so that it can be removed."""
        data = self.records.get(VIDEOS, video_id)
        return [] if data is None else loads_if_whole(data, list[str]) or [LIBRARY]

    def entry(self, namespace: str, video_id: str) -> Video:
        video = self.read(entries(namespace), video_id, Video)
        if video is None:
            raise NotFound(f"there is no video {video_id}")
        return video

    def require(self, video_id: str) -> None:
        if not self.records.has(VIDEOS, video_id):
            raise NotFound(f"there is no video {video_id}")

    def add(self, change: Change, counter: str, amount: int) -> int:
        """Adds to a counter, and returns its new value. At zero it is deleted, which even a full database allows."""
        stored = change.rows[META, counter] if (META, counter) in change.rows else self.records.get(META, counter)
        value = int(stored or 0) + amount
        change.rows[META, counter] = dumps(value) if value else None
        return value

    def _open_records(self) -> Records:
        if url := self.settings.redis_url.get_secret_value():
            from videoevolve.services.store.redis import RedisRecords

            return RedisRecords(url)
        return SqliteRecords(self._made_folder() / "records.sqlite")

    def _open_points(self) -> Points:
        if self.settings.qdrant_url:
            from videoevolve.services.store.qdrant import QdrantPoints

            return QdrantPoints(self.settings.qdrant_url, self.settings.qdrant_api_key.get_secret_value())
        from videoevolve.services.store.edge import EdgePoints

        return EdgePoints(self._made_folder() / "vectors")

    def _made_folder(self) -> Path:
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            kind = DiskFull if isinstance(underlying(error), DiskFull) else Unavailable
            raise kind(f"cannot make {self._folder}: {error.strerror}") from error
        return self._folder


def _checked(records: Records) -> Records:
    """Stamp a new database with the format version, migrate an older one, and refuse a newer one."""
    try:
        stored = records.get(META, "format")
        if stored is None:
            records.transact(lambda change: change.rows.update({(META, "format"): dumps(FORMAT_VERSION)}))
        elif int(stored) > FORMAT_VERSION:
            raise UnknownFormat(
                f"the store has format {int(stored)}; upgrade VideoEvolve, which reads {FORMAT_VERSION}"
            )
        elif int(stored) < FORMAT_VERSION or records.rows(UNMIGRATED, "", 1):
            _migrate(records)
    except BaseException:
        records.close()
        raise
    return records


def _migrate(records: Records) -> None:
    """Migrates the store, unless the disk is full. Format 1 can be read as it is, so room can then be made."""
    from videoevolve.services.store.migration import migrate

    try:
        migrate(records)
    except DiskFull as error:
        log.warning("the library will be brought up to date once there is room: %s", error)
