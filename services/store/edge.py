"""Vectors in Qdrant Edge: one shard for each embedder, in this process.

A scan is bound by memory, so each vector also has a copy at one byte a number. The copies are scanned, and every point
that their rounding could have kept out of the result is then scored from its full vector.
"""

import math
import shutil
import threading
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qdrant_edge as edge
from filelock import FileLock, Timeout

from videoevolve.core.errors import BrokenIndex, DiskFull, Unavailable
from videoevolve.core.ports.store import Shelf
from videoevolve.services.store import layout
from videoevolve.services.store.backends import Point

WRITING_ROOM, OPENING_ROOM = 32 * 2**20, 4 * 2**20
"""Edge maps sparse files, where a full disk is a fatal signal and not an error, so it is given room to spare."""
PAGE = 1024
FULL, ROUGH = "full", "rough"
EXHAUSTIVE = edge.SearchParams(exact=True)
ROUNDING = 0.08
"""Over the root of the width, the most that a copy moves the cosine of unit vectors: ten standard deviations.

Edge rotates a vector before it rounds, so that this does not depend on where the embedder puts its large numbers.
"""
SHORTLIST = 4
"""Times the points asked for. Where more than that are too close to call, the full vectors are scanned."""


class EdgePoints:
    """Every write is flushed before it returns, so Edge's own log is off: it would only keep deleted vectors."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._owner = FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)
        try:
            self._owner.acquire()
        except Timeout:
            raise Unavailable(f"another process is using {folder}") from None
        except OSError as error:
            raise Unavailable(f"cannot lock {folder}: {error.strerror}") from error
        self._shards: dict[str, edge.EdgeShard] = {}
        self._opening = threading.Lock()
        self._writing = threading.Lock()

    def present(self, shelf: Shelf, keys: Sequence[str]) -> set[str]:
        ids = dict(zip(layout.point_ids(shelf, keys), keys, strict=True))
        with self._shard(shelf.embedder) as shard:
            found = shard.retrieve(list(ids), with_payload=False, with_vector=False) if shard else []
        return {ids[int(record.id)] for record in found}

    def count(self, shelf: Shelf) -> int:
        with self._shard(shelf.embedder) as shard:
            return shard.count(edge.CountRequest(exact=True, filter=layout.selection(edge, [shelf]))) if shard else 0

    def put(self, shelf: Shelf, points: Sequence[Point]) -> None:
        dimensions = len(points[0].vector)
        self._need(WRITING_ROOM + 10 * dimensions * len(points))
        with self._writing, self._shard(shelf.embedder, dimensions) as shard:
            assert shard
            shard.update(edge.UpdateOperation.upsert_points(layout.structs(_point, shelf, points)))
            shard.flush()

    def nearest(
        self, shelves: Sequence[Shelf], kinds: Sequence[str], vector: list[float], limit: int
    ) -> list[tuple[str, float]]:
        def request(name: str, count: int, among: edge.Filter) -> edge.SearchRequest:
            query = edge.Query.Nearest(vector, name)
            return edge.SearchRequest(query, count, filter=among, params=EXHAUSTIVE, with_payload=name == FULL)

        among = layout.selection(edge, shelves, kinds)
        with self._shard(shelves[0].embedder) as shard:
            if not shard:
                return []
            rough = shard.search(request(ROUGH, SHORTLIST * limit, among))
            if len(rough) > limit:
                floor = rough[limit - 1].score - 2 * ROUNDING / math.sqrt(len(vector))
                close = bisect_right(rough, -floor, key=lambda point: -point.score)
                if close < SHORTLIST * limit:
                    among = edge.Filter(must=[edge.HasIdCondition({point.id for point in rough[:close]})])
            found = shard.search(request(FULL, limit, among))
        return [((point.payload or {})[layout.KEY], point.score) for point in found]

    def drop(self, shelves: Sequence[Shelf]) -> None:
        chosen = layout.selection(edge, shelves)
        with self._writing, self._shard(shelves[0].embedder) as shard:
            if not shard:
                return
            self._need(OPENING_ROOM)
            # A deleted vector stays in the files until its segment is rewritten, so it is overwritten first.
            while page := shard.scroll(edge.ScrollRequest(limit=PAGE, filter=chosen, with_vector=[FULL]))[0]:
                stored: Any = page[0].vector
                zeros = _both([0.0] * len(stored[FULL]))
                shard.update(edge.UpdateOperation.update_vectors([edge.PointVectors(each.id, zeros) for each in page]))
                shard.update(edge.UpdateOperation.delete_points([each.id for each in page]))
            shard.flush()
            if self._free() > WRITING_ROOM + sum(file.stat().st_blocks * 512 for file in self._folder.rglob("*")):
                shard.optimize()

    def problems(self) -> tuple[str, ...]:
        return ()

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

    @contextmanager
    def _shard(self, embedder: str, dimensions: int = 0) -> Iterator[edge.EdgeShard | None]:
        """Made where `dimensions` are given. Edge raises only plain exceptions, told apart here by their text."""
        path = self._folder / layout.collection_name(embedder)
        try:
            with self._opening:
                if embedder not in self._shards:
                    if dimensions and not path.exists():
                        _create(path, dimensions)
                    if path.exists():
                        self._need(OPENING_ROOM)
                        self._shards[embedder] = edge.EdgeShard.load(str(path))
            yield self._shards.get(embedder)
        except DiskFull:
            raise
        except Exception as error:
            if "No space left" in str(error):
                raise DiskFull(f"the disk that holds {self._folder} is full") from error
            raise BrokenIndex(
                f"the vectors of {embedder} are unusable ({error}); delete {path} and run `videoevolve reindex`"
            ) from error


def _both(vector: list[float]) -> Any:
    return {FULL: vector, ROUGH: vector}


def _point(id: int, vector: list[float], payload: dict[str, str]) -> edge.Point:
    return edge.Point(id, _both(vector), payload)


def _create(path: Path, dimensions: int) -> None:
    """The shard gets its name last, so one that a crash interrupted is never loaded."""
    unfinished = path.with_suffix(".new")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    config = edge.EdgeConfig(
        vectors={
            FULL: edge.EdgeVectorParams(dimensions, edge.Distance.Dot),
            ROUGH: edge.EdgeVectorParams(dimensions, edge.Distance.Dot, datatype=edge.VectorStorageDatatype.Turbo8),
        },
        optimizers=edge.EdgeOptimizersConfig(indexing_threshold=0, default_segment_number=1),
        max_search_threads=1,  # one segment is one task, and the other threads would only spin
        wal_enabled=False,
    )
    shard = edge.EdgeShard.create(str(unfinished), config)
    shard.update(edge.UpdateOperation.create_field_index(layout.TENANT, edge.KeywordIndexParams(is_tenant=True)))
    shard.update(edge.UpdateOperation.create_field_index(layout.KIND, edge.KeywordIndexParams()))
    shard.flush()
    shard.close()
    unfinished.rename(path)
