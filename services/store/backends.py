"""All that the store asks of a database: tables of bytes with a queue, and partitions of vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from videoevolve.core.ports.store import Partition

T = TypeVar("T")


@dataclass(slots=True)
class Change:
    """Writes that take effect together. A row set to None is deleted; a ticket is a job's place in the queue."""

    rows: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    dropped_tables: list[str] = field(default_factory=list)
    queued: list[int] = field(default_factory=list)
    dequeued: list[int] = field(default_factory=list)


class Records(Protocol):
    """Blocking and thread-safe."""

    def get(self, table: str, key: str) -> bytes | None: ...

    def has(self, table: str, key: str) -> bool: ...

    def rows(self, table: str, after: str = "", limit: int | None = None) -> dict[str, bytes]:
        """In order of key, from the first above `after`."""

    def size(self, table: str) -> int:
        """The bytes in its values."""

    def transact(self, plan: Callable[[Change], T]) -> T:
        """Durably apply what `plan` asks for, provided that nothing it read has changed. It may run again."""

    def take(self, worker: str, lease: float) -> int | None:
        """The lowest ticket that is new, or whose worker has been silent for `lease` seconds."""

    def renew(self, worker: str, ticket: int) -> bool: ...

    def scrub(self) -> bool:
        """Erase deleted rows from the files. False where that has to be asked for again later."""

    def problems(self) -> tuple[str, ...]: ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Point:
    key: str
    kind: str
    vector: list[float]


class Points(Protocol):
    """Blocking and thread-safe. An embedder that was never written to has empty partitions."""

    def present(self, partition: Partition, keys: Sequence[str]) -> set[str]: ...

    def vectors(self, partition: Partition, keys: Sequence[str]) -> dict[str, list[float]]:
        """The vectors of those of these points that are stored, by key."""

    def count(self, partition: Partition) -> int: ...

    def put(self, partition: Partition, points: Sequence[Point]) -> None:
        """Durable and searchable when this returns."""

    def nearest(
        self, partitions: Sequence[Partition], kinds: Sequence[str], vector: list[float], limit: int
    ) -> list[tuple[str, float]]:
        """Keys and scores, nearest first."""

    def drop(self, partitions: Sequence[Partition]) -> None:
        """Of one embedder."""

    def problems(self) -> tuple[str, ...]: ...

    def close(self) -> None: ...
