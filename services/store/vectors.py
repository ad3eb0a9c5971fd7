"""The vector index, kept in step with the records.

A shelf is entered in the records before its first point is written, and struck from them before its points are
dropped. So whenever a process dies, the records still know of every shelf that may hold points.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import numpy as np

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.errors import BrokenIndex, DiskFull, NotFound
from videoevolve.core.media import Vectors
from videoevolve.core.ports.store import Neighbours, Shelf
from videoevolve.services.store.backends import Change, Point
from videoevolve.services.store.database import DELETED_SHELVES, Database, StoredLayer, Tables, blocking

BATCH = 1024
"""Edge holds the interpreter's lock during a call, so a longer one would stall the event loop."""
TIE_ROOM = 4
IDLE_SECONDS = 3600.0
"""How long a layer that no version names is kept after its last use, for a version that is about to."""


def mark_deleted(change: Change, shelf: Shelf) -> None:
    change.rows[DELETED_SHELVES, content_id(shelf)] = dumps(shelf)


class VectorTables(Database):
    @blocking
    def missing_points(self, shelf: Shelf, keys: tuple[str, ...]) -> tuple[str, ...]:
        def renew(change: Change) -> None:
            if self._layer(shelf):
                self._use(change, shelf, 0)

        layer = self._layer(shelf)
        if layer and self.clock() - layer.used > IDLE_SECONDS / 2:
            # The caller may now rely on these points, so they must outlast the next collection.
            with suppress(DiskFull):
                self.records.transact(renew)
            layer = self._layer(shelf)
        batches = (keys[first : first + BATCH] for first in range(0, len(keys) if layer else 0, BATCH))
        present = {key for batch in batches for key in self.points.present(shelf, batch)}
        return tuple(key for key in keys if key not in present)

    @blocking
    def count_points(self, shelves: tuple[Shelf, ...]) -> tuple[int, ...]:
        return tuple(self.points.count(shelf) if self._layer(shelf) else 0 for shelf in shelves)

    @blocking
    def put_points(self, shelf: Shelf, keys: tuple[str, ...], kinds: tuple[str, ...], vectors: Vectors) -> None:
        if not len(keys) == len(kinds) == len(vectors) or not np.isfinite(vectors).all():
            raise BrokenIndex(f"{shelf.embedder} did not give one finite vector for each of {len(keys)} inputs")
        for first in range(0, len(keys), BATCH):
            batch = slice(first, first + BATCH)
            self._put(shelf, list(map(Point, keys[batch], kinds[batch], vectors[batch].tolist())))

    async def nearest(
        self, shelves: tuple[Shelf, ...], kinds: tuple[str, ...], vector: Vectors, limit: int
    ) -> Neighbours:
        if not shelves or limit < 1:
            return Neighbours()
        if self.has_edge_open:  # it stalls the event loop from any thread, so another would only add two handovers
            return self._nearest(shelves, kinds, vector, limit)
        return await blocking(VectorTables._nearest)(self, shelves, kinds, vector, limit)

    def erase_deleted(self) -> None:
        with self.writing_points:
            if not (deleted := self.read_all(DELETED_SHELVES, Shelf)):
                return
            by_embedder = sorted(deleted.values(), key=lambda shelf: shelf.embedder)
            for _, shelves in groupby(by_embedder, key=lambda shelf: shelf.embedder):
                self.points.drop(list(shelves))
            self.records.transact(lambda change: change.rows.update({(DELETED_SHELVES, key): None for key in deleted}))

    def _nearest(self, shelves: tuple[Shelf, ...], kinds: tuple[str, ...], vector: Vectors, limit: int) -> Neighbours:
        # Qdrant breaks a tie by order of arrival, so every point that ties at the limit is fetched.
        query, asked = vector.ravel().tolist(), limit + TIE_ROOM
        while len(found := self.points.nearest(shelves, kinds, query, asked)) == asked:
            if found[-1][1] != found[limit - 1][1]:
                break
            asked *= 4
        found.sort(key=lambda point: (-point[1], point[0]))
        return Neighbours(*zip(*found[:limit], strict=True))

    def _put(self, shelf: Shelf, points: list[Point]) -> None:
        with self.writing_points:
            if self.records.has(DELETED_SHELVES, content_id(shelf)):
                self.erase_deleted()
            new = len(points) - len(self.points.present(shelf, [point.key for point in points]))
            self.records.transact(lambda change: self._use(change, shelf, new * 4 * len(points[0].vector)))
            self.points.put(shelf, points)
            if not self._layer(shelf):  # the video was deleted during the write
                self.records.transact(lambda change: mark_deleted(change, shelf))
                self.erase_deleted()
                raise NotFound(f"there is no video {shelf.video_id}")

    def _layer(self, shelf: Shelf) -> StoredLayer | None:
        key = StoredLayer(shelf.layer, shelf.embedder).key
        data = self.records.get(Tables(shelf.video_id).layers, key)
        return None if data is None else loads_if_whole(data, StoredLayer) or StoredLayer.of_key(key)

    def _use(self, change: Change, shelf: Shelf, added_bytes: int) -> None:
        self.require(shelf.video_id)
        layer = self._layer(shelf) or StoredLayer(shelf.layer, shelf.embedder)
        used = replace(layer, used=self.clock(), vector_bytes=layer.vector_bytes + added_bytes)
        change.rows[Tables(shelf.video_id).layers, layer.key] = dumps(used)
