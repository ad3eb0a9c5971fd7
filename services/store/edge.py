"""Vectors in Qdrant Edge: one shard for each embedder, in this process."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from filelock import FileLock, Timeout

from videoevolve.core.errors import BrokenIndex, DiskFull, Unavailable
from videoevolve.core.ports.store import Partition
from videoevolve.services.store import edge_shards, layout
from videoevolve.services.store.backends import Point

WRITING_ROOM, OPENING_ROOM = 32 * 2**20, 16 * 2**20
"""The free disk space that Edge needs to write and to open.

It maps sparse files, for which a full disk kills the process, so the space is checked beforehand.
"""
PRELOADING_ROOM = 64 * 2**20
"""The extra space needed to open a shard of format 1, whose two sparse files of vectors are read whole."""


class EdgePoints:
    """The `Points` backend that runs in this process. Only one process may use its folder at a time.

    Every write is flushed before it returns. So Edge's own write-ahead log is off: it would only keep deleted vectors.

    A damaged point counts as absent. The next write to a damaged shard first rebuilds it from what can be read.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._owner = FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)
        try:
            self._owner.acquire()
        except Timeout:
            raise Unavailable(f"another process is using {folder}") from None
        except OSError as error:
            raise Unavailable(f"cannot lock {folder}: {error.strerror}") from error
        self._shards: dict[Path, edge.EdgeShard] = {}
        self._suspect: set[Path] = set()
        self._opening = threading.Lock()
        self._writing = threading.Lock()

    def present(self, partition: Partition, keys: Sequence[str]) -> set[str]:
        ids, path = dict(zip(layout.point_ids(partition, keys), keys, strict=True)), self._path(partition)
        try:
            with self._shard(path) as shard:
                return {ids[int(found)] for found in edge_shards.intact(shard, list(ids))} if shard else set()
        except BrokenIndex:
            self._suspect.add(path)
            return set()

    def vectors(self, partition: Partition, keys: Sequence[str]) -> dict[str, list[float]]:
        ids = dict(zip(layout.point_ids(partition, keys), keys, strict=True))
        with self._shard(self._path(partition)) as shard:
            found = edge_shards.vectors(shard, list(ids)) if shard else {}
            return {ids[number]: vector for number, vector in found.items()}

    def count(self, partition: Partition) -> int:
        with self._shard(self._path(partition)) as shard:
            if not shard:
                return 0
            return shard.count(edge.CountRequest(exact=True, filter=layout.selection(edge, [partition])))

    def put(self, partition: Partition, points: Sequence[Point]) -> None:
        path, dimensions = self._path(partition), len(points[0].vector)
        self._need(WRITING_ROOM + 10 * dimensions * len(points))
        upsert = edge.UpdateOperation.upsert_points(layout.structs(edge_shards.point, partition, points))
        with self._writing:
            if not path.exists() or (path in self._suspect and self._fault(path)):
                self._create(path, dimensions)
            self._suspect.discard(path)
            try:
                self._apply(path, upsert)
            except BrokenIndex:
                if not self._fault(path):
                    raise
                self._create(path, dimensions)
                self._apply(path, upsert)

    def nearest(
        self, partitions: Sequence[Partition], kinds: Sequence[str], vector: list[float], limit: int
    ) -> list[tuple[str, float]]:
        with self._shard(self._path(partitions[0])) as shard:
            found = edge_shards.search(shard, vector, layout.selection(edge, partitions, kinds), limit) if shard else []
            return [((point.payload or {})[layout.KEY], point.score) for point in found]

    def drop(self, partitions: Sequence[Partition]) -> None:
        path = self._path(partitions[0])
        with self._writing:
            try:
                self._erase(path, partitions)
            except BrokenIndex:
                if not self._fault(path):
                    raise
                self._create(path, None)
                self._erase(path, partitions)

    def problems(self) -> tuple[str, ...]:
        paths = sorted(path for path in self._folder.glob(f"{layout.PREFIX}*") if path.is_dir() and not path.suffix)
        with self._writing:
            return tuple(filter(None, map(self._fault, paths)))

    def close(self) -> None:
        with self._writing, self._opening:
            while self._shards:
                self._shards.popitem()[1].close()
            self._owner.release()

    def _free(self) -> int:
        return shutil.disk_usage(self._folder.parent).free

    def _need(self, room: int) -> None:
        if self._free() < room:
            raise DiskFull(f"the disk that holds {self._folder} is full")

    def _path(self, partition: Partition) -> Path:
        return self._folder / layout.collection_name(partition.embedder)

    def _apply(self, path: Path, operation: edge.UpdateOperation) -> None:
        with self._shard(path) as shard:
            assert shard
            shard.update(operation)
            shard.flush()

    def _erase(self, path: Path, partitions: Sequence[Partition]) -> None:
        request = edge.ScrollRequest(
            limit=edge_shards.PAGE, filter=layout.selection(edge, partitions), with_vector=True
        )
        with self._shard(path) as shard:
            if not shard:
                return
            self._need(OPENING_ROOM)
            # A deleted vector stays in the files until its segment is rewritten, so it is overwritten first.
            while page := shard.scroll(request)[0]:
                shard.update(edge.UpdateOperation.update_vectors([_zeroed(record) for record in page]))
                shard.update(edge.UpdateOperation.delete_points([record.id for record in page]))
            shard.flush()
            if self._free() > WRITING_ROOM + _disk_use(self._folder):
                shard.optimize()

    def _fault(self, path: Path) -> str | None:
        """Reads a whole shard, and returns what is wrong with it, or None."""
        try:
            with self._shard(path) as shard:
                if shard:
                    edge_shards.check(shard)
        except BrokenIndex as error:
            self._suspect.add(path)
            return str(error)
        return None

    def _create(self, path: Path, dimensions: int | None) -> None:
        """Creates a shard, or replaces a damaged one with what can be saved of it."""
        self._need(WRITING_ROOM + _disk_use(path))
        with self._opening, edge_shards.named_errors(path):
            edge_shards.create(path, dimensions, self._shards.pop(path, None))

    @contextmanager
    def _shard(self, path: Path) -> Iterator[edge.EdgeShard | None]:
        """Opens a shard and translates its errors. Yields None if it does not exist yet."""
        with edge_shards.named_errors(path):
            with self._opening:
                if path not in self._shards and path.exists():
                    preloads = any(path.glob("segments/*/vector_storage-rough"))
                    self._need(OPENING_ROOM + (PRELOADING_ROOM if preloads else 0))
                    self._shards[path] = edge.EdgeShard.load(str(path))
                shard = self._shards.get(path)
            yield shard


def _zeroed(record: Any) -> edge.PointVectors:
    zeros: Any = {name: [0.0] * len(vector) for name, vector in record.vector.items()}
    return edge.PointVectors(record.id, zeros)


def _disk_use(folder: Path) -> int:
    """Bytes on disk, without the holes in sparse files. Windows states only a file's length."""
    stats = (file.stat() for file in folder.rglob("*"))
    return sum(stat.st_blocks * 512 if hasattr(stat, "st_blocks") else stat.st_size for stat in stats)
