"""What the store needs from its two databases: `Records` for tables and a queue, and `Points` for vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from videoevolve.core.ports.store import Partition

T = TypeVar("T")


@dataclass(slots=True)
class Change:
    """Writes that take effect together. `rows` is by table and key, and a row set to None is deleted.

    `queued` and `dequeued` hold tickets, which are the numbers of jobs in the queue.
    """

    rows: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    dropped_tables: list[str] = field(default_factory=list)
    queued: list[int] = field(default_factory=list)
    dequeued: list[int] = field(default_factory=list)


class Records(Protocol):
    """Tables of bytes by key, and the job queue. SQLite and Redis implement it. Calls block and are thread-safe."""

    def get(self, table: str, key: str) -> bytes | None: ...

    def has(self, table: str, key: str) -> bool: ...

    def rows(self, table: str, after: str = "", limit: int | None = None) -> dict[str, bytes]:
        """A table's rows in order of key, starting with the first key above `after`."""

    def size(self, table: str) -> int:
        """The total bytes of a table's values."""

    def transact(self, plan: Callable[[Change], T]) -> T:
        """Calls `plan` to fill in a Change, and applies that durably. Returns what `plan` returns.

        If anything that `plan` read has changed meanwhile, it is called again, so it must have no other effects.
        """

    def take(self, worker: str, lease: float) -> int | None:
        """Gives a worker the lowest ticket that is new, or whose worker has been silent for `lease` seconds."""

    def renew(self, worker: str, ticket: int) -> bool:
        """Notes that a worker is still busy with a ticket. False if the ticket is no longer that worker's."""

    def scrub(self) -> bool:
        """Erases deleted rows from the files. Returns False if that must be asked for again later."""

    def problems(self) -> tuple[str, ...]:
        """What `doctor` should report about the database."""

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Point:
    key: str
    kind: str
    vector: list[float]


class Points(Protocol):
    """A vector index, which Qdrant Edge and a Qdrant server implement. Calls block and are thread-safe.

    A partition that was never written to counts as empty.
    """

    def present(self, partition: Partition, keys: Sequence[str]) -> set[str]: ...

    def vectors(self, partition: Partition, keys: Sequence[str]) -> dict[str, list[float]]:
        """The vectors of those of these points that are stored, by key."""

    def count(self, partition: Partition) -> int: ...

    def put(self, partition: Partition, points: Sequence[Point]) -> None:
        """Stores points. They are durable and searchable when this returns."""

    def nearest(
        self, partitions: Sequence[Partition], kinds: Sequence[str], vector: list[float], limit: int
    ) -> list[tuple[str, float]]:
        """The keys and scores of the nearest points, nearest first. No `kinds` means all of them."""

    def drop(self, partitions: Sequence[Partition]) -> None:
        """Erases the points of these partitions, which must all be of one embedder."""

    def problems(self) -> tuple[str, ...]: ...

    def close(self) -> None: ...
