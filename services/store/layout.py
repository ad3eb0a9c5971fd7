"""How shelves map onto Qdrant, which is the same for Edge and for a server.

Each embedder has one collection. A shelf is a tenant in it, since every call names the shelves that it is about.
"""

import hashlib
import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from videoevolve.core.codec import content_id
from videoevolve.core.ports.store import Shelf
from videoevolve.services.store.backends import Point

PREFIX = "videoevolve-"
TENANT, KIND, KEY = "shelf", "kind", "key"


def collection_name(embedder: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", embedder.lower())[-40:].strip("-")
    return f"{PREFIX}{readable}-{content_id(embedder)[:8]}"


def tenant(shelf: Shelf) -> str:
    return content_id(shelf.video_id, shelf.layer)


def point_ids(shelf: Shelf, keys: Sequence[str]) -> list[int]:
    """Qdrant takes only integers and UUIDs as ids."""
    prefix = tenant(shelf)
    return [int.from_bytes(hashlib.blake2b((prefix + key).encode(), digest_size=8).digest()) >> 1 for key in keys]


def structs(make: Any, shelf: Shelf, points: Sequence[Point]) -> list[Any]:
    """`make` is the library's point class."""
    name = tenant(shelf)
    return [
        make(id=number, vector=point.vector, payload={TENANT: name, KIND: point.kind, KEY: point.key})
        for number, point in zip(point_ids(shelf, [point.key for point in points]), points, strict=True)
    ]


def selection(models: ModuleType, shelves: Sequence[Shelf], kinds: Sequence[str] = ()) -> Any:
    """A filter from either library's `models`, whose classes have the same names."""
    wanted = {TENANT: [tenant(shelf) for shelf in shelves], KIND: list(kinds)}

    def match(values: list[str]) -> Any:
        """Qdrant scans one value's points faster than those of a list of one."""
        return models.MatchValue(value=values[0]) if len(values) == 1 else models.MatchAny(any=values)

    return models.Filter(
        must=[
            models.FieldCondition(key=field, match=match(values))
            for field, values in wanted.items()
            if values or field == TENANT
        ]
    )
