"""The `Records` backend that keeps all tables and the job queue in one SQLite file."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from videoevolve.core.errors import DiskFull, TechnicalError, Unavailable
from videoevolve.services.store.backends import Change

T = TypeVar("T")

SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS records (tab TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (tab, key));
CREATE TABLE IF NOT EXISTS queue (ticket INTEGER PRIMARY KEY, worker TEXT, seen REAL);
"""
SETTINGS = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 33554432;"
# On a full disk, the first thing to fail can be the growth of the log's shared index.
NO_SPACE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
OPENING_BYTES = 2**17
"""The free space that opening the database needs, for the index of its write-ahead log."""
MIN_RESERVE_BYTES, MAX_RESERVE_BYTES = 2**19, 2**25


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class Reserve:
    """A file that holds some disk space back, so that a full disk can still be opened and deleted from."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._path = database.with_suffix(".reserve")

    def fill(self) -> None:
        """Grows the file to about the database's size, the most that a deletion writes, if the disk has room."""
        with suppress(OSError):
            wanted = min(MAX_RESERVE_BYTES, MIN_RESERVE_BYTES + self._database.stat().st_size)
            lacking = wanted - _size_of(self._path)
            if lacking >= OPENING_BYTES and shutil.disk_usage(self._path.parent).free > 4 * wanted:
                with self._path.open("ab") as file:
                    file.write(os.urandom(lacking))  # a file system that compresses would store no zeros

    def release(self, amount: int = MAX_RESERVE_BYTES) -> bool:
        """Gives back up to `amount` bytes. Returns whether there were any."""
        size = _size_of(self._path)
        if size:
            os.truncate(self._path, max(0, size - amount))
        return size > 0


class SqliteRecords:
    """Each thread has a connection of its own, so readers never wait for a writer."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []
        self._writing = threading.Lock()
        self._reserve = Reserve(path)
        try:
            self._open()
        except DiskFull:
            self._reserve.release(OPENING_BYTES)
            with suppress(DiskFull):  # format 1 had no reserve; until there is room, it can only be read
                self._open()

    def get(self, table: str, key: str) -> bytes | None:
        found = self._read("SELECT value FROM records WHERE tab = ? AND key = ?", table, key)
        return found[0][0] if found else None

    def has(self, table: str, key: str) -> bool:
        return bool(self._read("SELECT 1 FROM records WHERE tab = ? AND key = ?", table, key))

    def rows(self, table: str, after: str = "", limit: int | None = None) -> dict[str, bytes]:
        query = "SELECT key, value FROM records WHERE tab = ? AND key > ? ORDER BY key LIMIT ?"
        return dict(self._read(query, table, after, -1 if limit is None else limit))

    def size(self, table: str) -> int:
        return int(self._read("SELECT total(length(value)) FROM records WHERE tab = ?", table)[0][0])

    def transact(self, plan: Callable[[Change], T]) -> T:
        change = Change()
        with self._writing:
            try:
                result = self._commit(plan, change)
            except DiskFull:
                if not (change.dropped_tables and self._reserve.release()):  # only a deletion may use the reserve
                    raise
                return self._commit(plan, Change())
            self._reserve.fill()
            return result

    def _commit(self, plan: Callable[[Change], T], change: Change) -> T:
        with self._connection() as database, database:
            database.execute("BEGIN IMMEDIATE")
            result = plan(change)
            for (table, key), value in change.rows.items():
                if value is None:
                    database.execute("DELETE FROM records WHERE tab = ? AND key = ?", (table, key))
                else:
                    database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", (table, key, value))
            database.executemany("DELETE FROM records WHERE tab = ?", zip(change.dropped_tables))
            database.executemany("INSERT INTO queue (ticket) VALUES (?)", zip(change.queued))
            database.executemany("DELETE FROM queue WHERE ticket = ?", zip(change.dequeued))
            return result

    def take(self, worker: str, lease: float) -> int | None:
        now = time.time()
        with self._writing:
            found = self._run(
                """UPDATE queue SET worker = ?, seen = ?
                WHERE ticket = (SELECT min(ticket) FROM queue WHERE worker IS NULL OR seen <= ?) RETURNING ticket""",
                *(worker, now, now - lease),
            )
        return found[0][0] if found else None

    def renew(self, worker: str, ticket: int) -> bool:
        query = "UPDATE queue SET seen = ? WHERE ticket = ? AND worker = ? RETURNING 1"
        with self._writing:
            return bool(self._run(query, time.time(), ticket, worker))

    def scrub(self) -> bool:
        """Removes deleted data from the disk. Returns False if a reader is in the way.

        `secure_delete` has already zeroed the freed pages, so only their old copies in the write-ahead log remain.
        """
        with self._writing:
            busy, *_ = self._run("PRAGMA wal_checkpoint(TRUNCATE)")[0]
        return not busy

    def problems(self) -> tuple[str, ...]:
        return tuple(f"{self._path} is damaged: {line}" for (line,) in self._run("PRAGMA quick_check") if line != "ok")

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def _open(self) -> None:
        with self._connection() as database:
            # Setting the vacuum mode is a write, which would fail on a full disk and wait behind another process.
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'queue'").fetchall():
                database.executescript(SCHEMA)

    def _read(self, query: str, *values: object) -> list[Any]:
        """Runs a query, even on a disk that is too full for the index of the write-ahead log.

        The database file is then read by itself, which is safe only while the log is empty.
        """
        try:
            return self._run(query, *values)
        except DiskFull:
            log = self._path.with_name(f"{self._path.name}-wal")
            if not _size_of(self._path) or _size_of(log):
                raise
        with closing(sqlite3.connect(f"{self._path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            return database.execute(query, values).fetchall()

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._connection() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """This thread's connection. Errors in the block are translated into ours."""
        try:
            if not hasattr(self._local, "database"):
                database = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
                try:
                    database.executescript(SETTINGS)
                except sqlite3.Error:
                    database.close()
                    raise
                self._connections.append(database)
                self._local.database = database
            yield self._local.database
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode in NO_SPACE:
                raise DiskFull(f"the disk that holds {self._path} is full") from error
            raise Unavailable(f"{self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise TechnicalError(f"{self._path}: {error}") from error
