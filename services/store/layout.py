"""How partitions are laid out in Qdrant, the same way for Edge and for a server.

Each embedder has one collection, and each partition is a tenant in it. A point's kind is stored joined to its
partition's name, so that every filter is on a single field and reads only the points that it keeps. Given two fields,
Qdrant may walk through all the library's points of a kind.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any

from videoevolve.core.codec import content_id
from videoevolve.core.live.versions import block_of
from videoevolve.core.ports.store import Partition
from videoevolve.services.store.backends import Point

PREFIX = "videoevolve-"
TENANT, KIND, KEY = "shelf", "kind", "key"
"""The names of the payload fields. They are stored with every point, so they never change."""
FEW = 16
"""Up to this many values, a filter matches each separately, which Qdrant does faster than a list."""


@lru_cache
def collection_name(embedder: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", embedder.lower())[-40:].strip("-")
    return f"{PREFIX}{readable}-{content_id(embedder)[:8]}"


@lru_cache(maxsize=10_000)
def tenant(partition: Partition) -> str:
    return content_id(partition.video_id, partition.layer)


def point_ids(partition: Partition, keys: Sequence[str]) -> list[int]:
    """Qdrant's ids for these keys. They are hashes, since it takes only integers and UUIDs."""
    is_live = block_of(partition.layer) is not None  # a point then keeps its id when it moves to a later block
    prefix = partition.video_id if is_live else tenant(partition)
    return [int.from_bytes(hashlib.blake2b((prefix + key).encode(), digest_size=8).digest()) >> 1 for key in keys]


def structs(make: Callable[..., Any], partition: Partition, points: Sequence[Point]) -> list[Any]:
    """The points as Qdrant objects. `make` is the point class of either Edge or the client."""
    name = tenant(partition)
    return [
        make(id=number, vector=point.vector, payload={TENANT: name, KIND: f"{name}:{point.kind}", KEY: point.key})
        for number, point in zip(point_ids(partition, [point.key for point in points]), points, strict=True)
    ]


def selection(models: ModuleType, partitions: Sequence[Partition], kinds: Sequence[str] = ()) -> Any:
    """A filter for these partitions and kinds. `models` is the module of Edge or of the client, whose names agree."""
    field, values = TENANT, [tenant(partition) for partition in partitions]
    if kinds:
        field, values = KIND, [f"{name}:{kind}" for name in values for kind in kinds]
    if 0 < len(values) <= FEW:  # Qdrant finds their points faster one value at a time than as a list
        each = [models.FieldCondition(key=field, match=models.MatchValue(value=value)) for value in values]
        return models.Filter(should=each) if len(each) > 1 else models.Filter(must=each)
    return models.Filter(must=[models.FieldCondition(key=field, match=models.MatchAny(any=values))])
