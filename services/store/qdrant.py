"""Vectors on a Qdrant server."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from videoevolve.core.errors import BrokenIndex, DiskFull, Unavailable
from videoevolve.core.ports.store import Partition
from videoevolve.services.store import layout
from videoevolve.services.store.backends import Point

WRITE_BATCH = 128
"""The points in one request. As JSON, 128 vectors of 4,096 numbers take a third of a server's 32 MB limit."""


class QdrantPoints:
    """The `Points` backend for a Qdrant server. The URL `:memory:` selects the client's local mode, for tests."""

    def __init__(self, url: str, api_key: str) -> None:
        secure = url.startswith("https:")
        with warnings.catch_warnings():
            # Compose sends the key over plain HTTP on purpose, on a network that only the store joins.
            warnings.filterwarnings("ignore", "Api key is used with an insecure connection")
            self._client = QdrantClient(
                url,
                port=443 if secure else 6333,  # for a URL that names none: HTTPS is usually a proxy's
                api_key=api_key or None,
                timeout=60,
                check_compatibility=False,
                # Docker names a proxy in every container's environment, and it could read plain HTTP and the key.
                trust_env=secure,
            )
        self._prepared: set[str] = set()
        self._is_server = url != ":memory:"
        # Local mode is not thread-safe.
        self._turns = threading.Semaphore(64 if self._is_server else 1)

    def present(self, partition: Partition, keys: Sequence[str]) -> set[str]:
        ids = dict(zip(layout.point_ids(partition, keys), keys, strict=True))
        found: list[models.Record] = []
        with self._collection(partition.embedder) as name:
            found = self._client.retrieve(name, list(ids), with_payload=False)
        return {ids[int(record.id)] for record in found}

    def vectors(self, partition: Partition, keys: Sequence[str]) -> dict[str, list[float]]:
        ids = dict(zip(layout.point_ids(partition, keys), keys, strict=True))
        found: list[models.Record] = []
        with self._collection(partition.embedder) as name:
            found = self._client.retrieve(name, list(ids), with_payload=False, with_vectors=True)
        return {ids[int(record.id)]: cast(list[float], record.vector) for record in found}

    def count(self, partition: Partition) -> int:
        found = 0
        with self._collection(partition.embedder) as name:
            found = self._client.count(name, layout.selection(models, [partition]), exact=True).count
        return found

    def put(self, partition: Partition, points: Sequence[Point]) -> None:
        structs = layout.structs(models.PointStruct, partition, points)
        with self._collection(partition.embedder, may_be_absent=False) as name:
            self._prepare(name, len(points[0].vector))
            for first in range(0, len(structs), WRITE_BATCH):
                self._client.upsert(name, structs[first : first + WRITE_BATCH], wait=True)

    def nearest(
        self, partitions: Sequence[Partition], kinds: Sequence[str], vector: list[float], limit: int
    ) -> list[tuple[str, float]]:
        found: list[models.ScoredPoint] = []
        with self._collection(partitions[0].embedder) as name:
            found = self._client.query_points(
                name,
                vector,
                query_filter=layout.selection(models, partitions, kinds),
                search_params=models.SearchParams(exact=True) if self._is_server else None,
                limit=limit,
                with_payload=[layout.KEY],
            ).points
        return [((point.payload or {})[layout.KEY], point.score) for point in found]

    def drop(self, partitions: Sequence[Partition]) -> None:
        with self._collection(partitions[0].embedder) as name:
            self._client.delete(name, layout.selection(models, partitions), wait=True)

    def problems(self) -> tuple[str, ...]:
        with self._collection("", may_be_absent=False):
            names = [each.name for each in self._client.get_collections().collections]
            states = {name: self._client.get_collection(name) for name in names if name.startswith(layout.PREFIX)}
        return tuple(
            f"Qdrant's collection {name} has failed: {state.optimizer_status}"
            for name, state in states.items()
            if state.status == models.CollectionStatus.RED
        )

    def close(self) -> None:
        self._client.close()

    def _prepare(self, name: str, dimensions: int) -> None:
        """Creates a collection and its payload indexes if need be.

        The indexes are asked for once in each process, in case a crash came after the collection was made and before
        them.
        """
        if not self._client.collection_exists(name):
            self._prepared.discard(name)
            self._client.create_collection(
                name,
                models.VectorParams(size=dimensions, distance=models.Distance.DOT),
                hnsw_config=models.HnswConfigDiff(m=0),  # every search is exact
            )
        if self._is_server and name not in self._prepared:
            for field in (layout.TENANT, layout.KIND):
                index = models.KeywordIndexParams(
                    type=models.KeywordIndexType.KEYWORD, is_tenant=field == layout.TENANT
                )
                self._client.create_payload_index(name, field, index, wait=True)
            self._prepared.add(name)

    @contextmanager
    def _collection(self, embedder: str, may_be_absent: bool = True) -> Iterator[str]:
        """Yields an embedder's collection name, and translates the block's errors.

        If the collection does not exist and `may_be_absent`, the block just ends early.
        """
        try:
            with self._turns:
                yield layout.collection_name(embedder)
        except UnexpectedResponse as error:
            reason = f"{error.status_code} {error.content[:300].decode(errors='replace')}"
            if error.status_code == 507 or "No space left" in reason:
                raise DiskFull("Qdrant's disk is full") from error
            if error.status_code in (400, 422):
                raise BrokenIndex(f"Qdrant refused the vectors of {embedder}: {reason}") from error
            if not (may_be_absent and error.status_code == 404):
                raise Unavailable(f"Qdrant answered {reason}") from error
        except (ApiException, QdrantException) as error:
            raise Unavailable(f"Qdrant did not answer: {error}") from error
        except ValueError as error:  # local mode's only error
            if not (may_be_absent and "not found" in str(error)):
                raise BrokenIndex(f"Qdrant refused the vectors of {embedder}: {error}") from error
