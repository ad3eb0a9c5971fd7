"""The vector index, kept in step with the records.

A partition is entered in the records before its first point is written, and struck from them before its points are
dropped. So whenever a process dies, the records still know of every partition that may hold points.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import numpy as np

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.errors import BrokenIndex, DiskFull, NotFound
from videoevolve.core.live.versions import block_of
from videoevolve.core.media import Vectors
from videoevolve.core.ports.store import Neighbours, Partition
from videoevolve.services.store.backends import Change, Point
from videoevolve.services.store.database import DELETED_PARTITIONS, Database, StoredLayer, Tables, blocking

BATCH = 1024
"""The most points in one call. Edge holds Python's global lock during a call, so more would stall the event loop."""
TIE_ROOM = 4
"""How many points are fetched beyond the limit, to see whether any tie with the last."""
IDLE_SECONDS = 3600.0
"""How long a layer that no version names is kept after its last use, since a build may be about to name it."""


def mark_deleted(change: Change, partition: Partition) -> None:
    """Adds to a change the note that a partition's points are to be erased."""
    change.rows[DELETED_PARTITIONS, content_id(partition)] = dumps(partition)


class VectorTables(Database):
    @blocking
    def missing_points(self, partition: Partition, keys: tuple[str, ...]) -> tuple[str, ...]:
        def renew(change: Change) -> None:
            if self._layer(partition):
                self._use(change, partition, 0)

        layer = self._layer(partition)
        if layer and self.clock() - layer.used > IDLE_SECONDS / 2:
            # The caller may now rely on these points, so they must outlast the next collection.
            with suppress(DiskFull):
                self.records.transact(renew)
        sought = len(keys) if self._may_hold_points(partition) else 0
        batches = (keys[first : first + BATCH] for first in range(0, sought, BATCH))
        present = {key for batch in batches for key in self.points.present(partition, batch)}
        return tuple(key for key in keys if key not in present)

    @blocking
    def get_points(self, partition: Partition, keys: tuple[str, ...]) -> Vectors:
        found: dict[str, list[float]] = {}
        for first in range(0, len(keys) if self._may_hold_points(partition) else 0, BATCH):
            found |= self.points.vectors(partition, keys[first : first + BATCH])
        if not all(any(found.get(key, ())) for key in keys):
            raise BrokenIndex(f"some vectors of video {partition.video_id} are missing; run `videoevolve reindex`")
        return np.array([found[key] for key in keys], np.float32) if keys else np.zeros((0, 0), np.float32)

    @blocking
    def count_points(self, partitions: tuple[Partition, ...]) -> tuple[int, ...]:
        return tuple(self.points.count(partition) if self._layer(partition) else 0 for partition in partitions)

    @blocking
    def put_points(self, partition: Partition, keys: tuple[str, ...], kinds: tuple[str, ...], vectors: Vectors) -> None:
        if not len(keys) == len(kinds) == len(vectors) or not np.isfinite(vectors).all():
            raise BrokenIndex(f"{partition.embedder} did not give one finite vector for each of {len(keys)} inputs")
        for first in range(0, len(keys), BATCH):
            batch = slice(first, first + BATCH)
            self._put(partition, list(map(Point, keys[batch], kinds[batch], vectors[batch].tolist())))

    async def nearest(
        self, partitions: tuple[Partition, ...], kinds: tuple[str, ...], vector: Vectors, limit: int
    ) -> Neighbours:
        if not partitions or limit < 1:
            return Neighbours()
        if self.has_edge_open:  # it stalls the event loop from any thread, so another would only add two handovers
            return self._nearest(partitions, kinds, vector, limit)
        return await blocking(VectorTables._nearest)(self, partitions, kinds, vector, limit)

    def erase_deleted(self) -> None:
        with self.writing_points:
            if not (deleted := self.read_all(DELETED_PARTITIONS, Partition)):
                return
            by_embedder = sorted(deleted.values(), key=lambda partition: partition.embedder)
            for _, partitions in groupby(by_embedder, key=lambda partition: partition.embedder):
                self.points.drop(list(partitions))
            self.records.transact(
                lambda change: change.rows.update({(DELETED_PARTITIONS, key): None for key in deleted})
            )

    def _nearest(
        self, partitions: tuple[Partition, ...], kinds: tuple[str, ...], vector: Vectors, limit: int
    ) -> Neighbours:
        # Qdrant breaks a tie by order of arrival, so every point that ties at the limit is fetched.
        query, asked = vector.ravel().tolist(), limit + TIE_ROOM
        while len(found := self.points.nearest(partitions, kinds, query, asked)) == asked:
            if found[-1][1] != found[limit - 1][1]:
                break
            asked *= 4
        found.sort(key=lambda point: (-point[1], point[0]))
        return Neighbours(*zip(*found[:limit], strict=True))

    def _put(self, partition: Partition, points: list[Point]) -> None:
        with self.writing_points:
            if self.records.has(DELETED_PARTITIONS, content_id(partition)):
                self.erase_deleted()
            new = len(points) - len(self.points.present(partition, [point.key for point in points]))
            self.records.transact(lambda change: self._use(change, partition, new * 4 * len(points[0].vector)))
            self.points.put(partition, points)
            if not self._layer(partition):  # the video was deleted during the write
                self.records.transact(lambda change: mark_deleted(change, partition))
                self.erase_deleted()
                raise NotFound(f"there is no video {partition.video_id}")

    def _may_hold_points(self, partition: Partition) -> bool:
        """A live source's points are found by key whichever block they are in."""
        return block_of(partition.layer) is not None or self._layer(partition) is not None

    def _layer(self, partition: Partition) -> StoredLayer | None:
        key = StoredLayer(partition.layer, partition.embedder).key
        data = self.records.get(Tables(partition.video_id).layers, key)
        return None if data is None else loads_if_whole(data, StoredLayer) or StoredLayer.of_key(key)

    def _use(self, change: Change, partition: Partition, added_bytes: int) -> None:
        """Notes in the records that a partition exists and was just used, and adds to its size."""
        self.require(partition.video_id)
        layer = self._layer(partition) or StoredLayer(partition.layer, partition.embedder)
        used = replace(layer, used=self.clock(), vector_bytes=layer.vector_bytes + added_bytes)
        change.rows[Tables(partition.video_id).layers, layer.key] = dumps(used)
