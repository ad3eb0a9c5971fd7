"""The store's contract is run on each database, embedded and through gRPC."""

import os
import uuid
from contextlib import asynccontextmanager

import numpy as np
import pytest

from tests.scripted.memories import base_of, video_of
from tests.scripted.redis import redis_server
from tests.scripted.remote import WIRINGS, reached
from videoevolve.core.memory.versions import Embedders, Memory, version_of
from videoevolve.core.ports.store import Partition
from videoevolve.services.store.service import StoreService
from videoevolve.settings import StoreSettings

QDRANT_SERVER = os.environ.get("TEST_QDRANT_URL")
"""A server to test on, in place of the client's local mode. The tests leave collections on it."""


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


class Filler:
    """Puts things in a store."""

    def __init__(self, store, embedder="text"):
        self.store, self.embedder = store, embedder

    async def version(self, video, words="a dog", delta=None, ttl=60.0, writer="by hand"):
        base = base_of(video, events=[(0, 5, words)], writer=writer)
        memory = Memory(base, delta(base) if delta else None)
        version = version_of(memory, Embedders(self.embedder))
        await self.store.put_version(version, base, memory.delta, ttl)
        return version

    async def partition(self, video, layer, **points):
        """Each point is `key=(kind, x, y)`."""
        partition = Partition(self.embedder, video.id, layer)
        kinds = tuple(kind for kind, *_ in points.values())
        vectors = np.array([vector for _, *vector in points.values()], np.float32)
        await self.store.put_points(partition, tuple(points), kinds, vectors)
        return partition

    async def keys(self, *partitions, kinds=(), limit=100):
        found = await self.store.nearest(partitions, kinds, np.array([[1, 0]], np.float32), limit)
        return list(found.keys)


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis"), {"appendfsync": "no"}) as server:
        yield server


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["sqlite+edge", "redis+qdrant"])
def store_settings(request):
    if request.param == "sqlite+edge":
        return StoreSettings(cache_megabytes=1)
    server = request.getfixturevalue("shared_redis")
    server.client.flushall()
    return StoreSettings(redis_url=server.url, qdrant_url=QDRANT_SERVER or ":memory:", cache_megabytes=1)


@pytest.fixture
def opened(tmp_path, clock):
    """`async with opened(settings) as store`, always on the same folder."""

    @asynccontextmanager
    async def open_store(settings=None, folder=tmp_path / "store"):
        service = StoreService(settings or StoreSettings(), folder, clock)
        try:
            yield service
        finally:
            await service.close()

    return open_store


@pytest.fixture(params=WIRINGS)
async def store(request, opened, store_settings):
    async with opened(store_settings) as service, reached("store", service, request.param) as port:
        yield port


@pytest.fixture
def filler():
    return Filler


@pytest.fixture
def put(store):
    return Filler(store, f"text-{uuid.uuid4()}")


@pytest.fixture
async def video(store):
    return await store.add_video(video_of())
