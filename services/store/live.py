"""Live sources: their chunks and vectors, filed in blocks of time so that the oldest can be deleted together.

A text that occurs in several blocks has one point, which belongs to the latest of them. Reading a block's partition
therefore means reading it and every later one.
"""

from collections.abc import Iterator
from dataclasses import replace

from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.errors import Conflict, NotFound, VersionGone
from videoevolve.core.live.composition import compose
from videoevolve.core.live.types import Chunk
from videoevolve.core.live.versions import LiveVersionId, block_layer, block_of, chunks_layer, live_version
from videoevolve.core.media import Gap, Vectors
from videoevolve.core.memory.hierarchy import macro_index
from videoevolve.core.memory.records import MACRO_SECONDS, Base
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports.store import Neighbours, Partition
from videoevolve.core.videos import LIBRARY, Video
from videoevolve.services.store.backends import Change
from videoevolve.services.store.cache import CACHE_BYTES, Age
from videoevolve.services.store.database import StoredLayer, Tables, blocking, entries
from videoevolve.services.store.memories import MemoryTables
from videoevolve.services.store.removal import UNSCRUBBED, Removal, drop_layer

FEW_BLOCKS = 4
"""A range of at most this many blocks is read without listing the source's layers."""
DAMAGED = "the record of this footage is damaged"


class LiveTables(MemoryTables, Removal):
    @blocking
    def put_live(self, video: Video, chunk: Chunk | None) -> None:
        live, table = video.live, entries(video.namespace)
        assert live

        def plan(change: Change) -> None:
            stored = self.entry(video.namespace, video.id)
            if stored == video:
                return
            if stored.added != video.added:
                raise NotFound(f"{video.name} was removed")
            if not stored.live or stored.live.revision != live.revision - 1:
                raise Conflict(f"another process is writing the memory of {video.name}")
            change.rows[table, video.id] = dumps(video)
            if chunk:
                tables, name = Tables(video.id), chunks_layer(int(chunk.macro * MACRO_SECONDS // live.block_seconds))
                layer = StoredLayer(name, "", self.clock())
                change.rows[tables.parts(name), f"{chunk.macro:010d}:{live.revision:012d}"] = dumps(chunk)
                change.rows[tables.layers, layer.key] = dumps(layer)

        self.records.transact(plan)

    @blocking
    def drop_blocks(self, video_id: str, before: int) -> None:
        tables = Tables(video_id)

        def plan(change: Change) -> None:
            old = [layer for layer in self.layers(video_id) if _number(layer) < before]
            for layer in old:
                drop_layer(change, video_id, layer)
            if old:  # the cache holds what models made of the dropped footage, under keys that do not tell its time
                change.dropped_tables += [tables.cache, tables.cache_ages]
                self.add(change, CACHE_BYTES, -sum(age.size for age in self.read_all(tables.cache_ages, Age).values()))
                self.add(change, UNSCRUBBED, 1)

        self.records.transact(plan)
        self._sweep()

    async def get_version(self, version_id: str) -> Version:
        if name := LiveVersionId.parse(version_id):
            return live_version(await blocking(LiveTables._source_of)(self, name), name)
        return await super().get_version(version_id)

    async def get_base(self, video_id: str, base_id: str) -> Base:
        if name := LiveVersionId.parse(base_id):
            return await self._composed(name)
        return await super().get_base(video_id, base_id)

    async def count_points(self, partitions: tuple[Partition, ...]) -> tuple[int, ...]:
        if all(block_of(each.layer) is None for each in partitions):
            return await super().count_points(partitions)
        count = super().count_points
        return tuple([sum(await count(await self._with_later_blocks((each,)))) for each in partitions])

    async def nearest(
        self, partitions: tuple[Partition, ...], kinds: tuple[str, ...], vector: Vectors, limit: int
    ) -> Neighbours:
        if any(block_of(each.layer) is not None for each in partitions):
            partitions = await self._with_later_blocks(partitions)
        return await super().nearest(partitions, kinds, vector, limit)

    @blocking
    def _with_later_blocks(self, partitions: tuple[Partition, ...]) -> tuple[Partition, ...]:
        found: list[Partition] = []
        for partition in partitions:
            if (first := block_of(partition.layer)) is None:
                found.append(partition)
            elif (video := self.read(entries(LIBRARY), partition.video_id, Video)) and video.live:
                last = int(video.media.duration // video.live.block_seconds)
                found += [replace(partition, layer=block_layer(block)) for block in self._blocks(video.id, first, last)]
        return tuple(found)

    @blocking
    def _composed(self, name: LiveVersionId) -> Base:
        video = self._source_of(name)
        assert video.live
        return compose(live_version(video, name), video.live, list(self._chunks(name, video.live.block_seconds)))

    def _chunks(self, name: LiveVersionId, block_seconds: float) -> Iterator[Chunk]:
        """Those of a version, and of the Macro after it, which may hold the last of its speech."""
        first, last = macro_index(name.start), macro_index(name.end + MACRO_SECONDS - 1e-4)
        blocks = self._blocks(
            name.video_id, int(name.start // block_seconds), int(last * MACRO_SECONDS // block_seconds)
        )
        for block in blocks:
            rows = self.records.rows(Tables(name.video_id).parts(chunks_layer(block)), f"{first:010d}")
            for key, data in rows.items():
                macro, revision = map(int, key.split(":"))
                if macro <= last and revision <= name.revision:
                    lost = Gap(macro * MACRO_SECONDS, (macro + 1) * MACRO_SECONDS, DAMAGED)
                    yield loads_if_whole(data, Chunk) or Chunk(macro, gaps=(lost,))

    def _blocks(self, video_id: str, first: int, last: int) -> list[int]:
        """The blocks in a range that may hold something."""
        if last - first < FEW_BLOCKS:
            return list(range(first, last + 1))
        return sorted({block for layer in self.layers(video_id) if first <= (block := _number(layer)) <= last})

    def _source_of(self, name: LiveVersionId) -> Video:
        video = self.read(entries(LIBRARY), name.video_id, Video)
        if video and video.live and video.live.origin is not None:
            latest = LiveVersionId.latest(video)
            if latest.added == name.added and name.revision <= latest.revision and name.start >= video.live.deleted:
                return video
        raise VersionGone(f"the memory version {name} is gone: its footage was dropped, or its video was removed")


def _number(layer: StoredLayer) -> int:
    """A layer's block. One that belongs to none, such as that of a track's saved parts, counts as the first."""
    return block_of(layer.name) or 0
