"""The Writer's cache: results in the store, under a key made from everything that shaped them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.errors import NotFound
from videoevolve.core.ports import Store

T = TypeVar("T")


class Cache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def get(self, video_id: str, inputs: object, kind: type[T], compute: Callable[[], Awaitable[T]]) -> T:
        """The stored result for these inputs, or else that of `compute`, which is then stored.

        Equal requests that arrive together share one computation. An error is not stored.
        """
        key = content_id(inputs)
        async with self._locks.setdefault((video_id, key), asyncio.Lock()):
            with suppress(NotFound):
                if (saved := loads_if_whole(await self._store.cache_get(video_id, key), kind)) is not None:
                    return saved
            value = await compute()
            with suppress(NotFound):  # `transcript` works on files that were never added
                await self._store.cache_put(video_id, key, dumps(value))
            return value
