"""Views and indexes of versions, made when first needed and kept in bounded caches."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

import msgspec
from cachetools import LRUCache

from videoevolve.core.codec import content_id
from videoevolve.core.concurrency import map_bounded
from videoevolve.core.construction.indexing import embed_new_texts, text_partitions
from videoevolve.core.errors import VideoEvolveError
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports import Embedding, Store
from videoevolve.services.tools.index import LayerIndex, rules
from videoevolve.services.tools.views import BaseLayer, Layer, View, delta_layer

T = TypeVar("T", bound=Sized)
Key = tuple[str | None, ...]

KEPT_DOCUMENTS = 250_000
"""How many documents are cached. One takes about a kilobyte, and an hour of video has a few thousand."""
KEPT_INDEX_ROWS = 2_000_000
"""How many rows of indexes are cached. One takes about a sixth of a kilobyte."""
KEPT_VERSIONS = 10_000
KEPT_LIVE_VERSIONS = 4
"""How many versions of one live source are cached. Each segment makes a new one, and the old are seldom used again."""
OVERHEAD = 20
"""The size that every cached value is counted as, besides its length."""
LOADS_AT_ONCE = 8


class LoadingCache(Generic[T]):
    """An LRU cache that loads what it lacks. Callers that want the same value at once wait for one load."""

    def __init__(self, capacity: int) -> None:
        self._kept: LRUCache[Key, T] = LRUCache(capacity, lambda value: min(len(value) + OVERHEAD, capacity))
        self._loading: dict[Key, asyncio.Future[T]] = {}

    async def get(self, key: Key, load: Callable[[], Awaitable[T]], keep: bool = True) -> T:
        """The value of a key. Without `keep`, one that has to be loaded is not cached."""
        if key in self._kept:
            return self._kept[key]
        if not keep:
            return await load()
        if key not in self._loading:
            self._loading[key] = asyncio.ensure_future(load())
            self._loading[key].add_done_callback(lambda _: self._keep(key))
        return await asyncio.shield(self._loading[key])

    def forget(self, key: Key) -> None:
        self._kept.pop(key, None)

    def _keep(self, key: Key) -> None:
        done = self._loading.pop(key)
        if not done.cancelled() and not done.exception():
            self._kept[key] = done.result()


class VersionCache:
    """The tools' access to memory versions: their views, which hold documents, and their search indexes."""

    def __init__(self, store: Store, embedding: Embedding) -> None:
        self._store, self._embedding = store, embedding
        self._layers: LoadingCache[Layer] = LoadingCache(KEPT_DOCUMENTS)
        self._indexes: LoadingCache[LayerIndex] = LoadingCache(KEPT_INDEX_ROWS)
        self._versions: LRUCache[str, Version] = LRUCache(KEPT_VERSIONS)
        self._live_bases: LRUCache[str, list[str]] = LRUCache(KEPT_VERSIONS)
        """The ids of each live source's cached Bases, with the last used at the end."""

    async def known(self, version_id: str) -> Version:
        """A version's record, perhaps from the cache. The version may have been deleted since."""
        if (version := self._versions.get(version_id)) is None:
            version = self._versions[version_id] = await self._store.get_version(version_id)
        return version

    async def current(self, version_id: str) -> View:
        """A version's view. The store is asked each time, so nothing of a removed video is served from a cache."""
        return await self.view(await self._store.get_version(version_id))

    async def view(self, version: Version, keep: bool = True) -> View:
        video_id, delta_id = version.video_id, version.delta_id
        self._note_use(version)

        async def load_base() -> Layer:
            return await asyncio.to_thread(BaseLayer, await self._store.get_base(video_id, version.base_id))

        under = await self._layers.get((video_id, version.base_id), load_base, keep)
        assert isinstance(under, BaseLayer)
        if not delta_id:
            return View(version, under, (under,))

        async def load_delta() -> Layer:
            return delta_layer(under.base, await self._store.get_delta(video_id, delta_id))

        added = await self._layers.get((video_id, version.base_id, delta_id), load_delta, keep)
        return View(version, under, (under, added))

    async def indexes(self, version: Version, stored: bool = False) -> tuple[LayerIndex, ...]:
        """The index of each of a version's layers.

        With `stored`, they are also kept in the store's cache, so that a later process can search without loading the
        memory.
        """
        self._note_use(version)
        load = self._stored_index if stored and not (version.draft or version.live) else self._index
        names = (version.base_id, version.delta_id) if version.delta_id else (version.base_id,)
        found = [
            await self._indexes.get((version.video_id, *names[: layer + 1]), partial(load, version, layer))
            for layer in range(len(names))
        ]
        return tuple(found)

    async def indexed(self, version_ids: Sequence[str]) -> list[tuple[Version, tuple[LayerIndex, ...]]]:
        """Each of these versions once, with its stored indexes."""
        versions = await map_bounded(self.known, dict.fromkeys(version_ids), LOADS_AT_ONCE)
        if len(versions) == 1:  # its hits need the view, from which an index is also made
            await self.view(versions[0])
        indexes = await map_bounded(partial(self.indexes, stored=True), versions, LOADS_AT_ONCE)
        return list(zip(versions, indexes, strict=True))

    def _note_use(self, version: Version) -> None:
        """Drops the least recently used version of a live source that has too many."""
        if version.live:
            video_id, base_id = version.video_id, version.base_id
            bases = [*(each for each in self._live_bases.get(video_id, ()) if each != base_id), base_id]
            for old in bases[:-KEPT_LIVE_VERSIONS]:
                self._layers.forget((video_id, old))
                self._indexes.forget((video_id, old))
            self._live_bases[video_id] = bases[-KEPT_LIVE_VERSIONS:]

    async def _index(self, version: Version, layer: int) -> LayerIndex:
        # The view is not cached: a whole library's would fill the memory and slow every garbage collection.
        view = await self.view(version if layer else replace(version, delta_id=None), keep=False)
        # Documents are derived from the records, so those of a memory from an earlier release may have no vectors.
        await embed_new_texts(
            self._store, self._embedding, text_partitions(version)[layer], view.layers[layer].documents
        )
        if layer:
            return LayerIndex.of(version.video_id, view.layers[layer], view.under)
        return await asyncio.to_thread(LayerIndex.of, version.video_id, view.under)

    async def _stored_index(self, version: Version, layer: int) -> LayerIndex:
        key = content_id(rules(), version.base_id, version.delta_id if layer else None)
        if data := await self._store.cache_get(version.video_id, key):
            with suppress(ValueError, TypeError, msgspec.DecodeError):  # a damaged entry is made again
                return LayerIndex.unpack(data)
        index = await self._index(version, layer)
        with suppress(VideoEvolveError):  # a full disk is no reason to withhold the result
            await self._store.cache_put(version.video_id, key, index.pack())
        return index
