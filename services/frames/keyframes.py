"""A video's stored keyframes: one SQLite file in its folder."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from videoevolve.core.errors import DiskFull, NotFound
from videoevolve.core.media import Frame

FILE = "keyframes.db"
SCHEMA = "CREATE TABLE IF NOT EXISTS frames (id TEXT PRIMARY KEY, time REAL, width INTEGER, height INTEGER, jpeg BLOB)"


def put(folder: Path, frames: Sequence[Frame]) -> None:
    """NotFound where the folder is gone, so that a deleted video stays deleted."""
    with _database(folder) as database:
        rows = [(frame.id, frame.time, frame.width, frame.height, frame.jpeg) for frame in frames]
        database.executemany("INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?, ?)", rows)


def get(folder: Path, ids: Sequence[str]) -> tuple[Frame, ...]:
    frames = []
    with _database(folder) as database:
        for frame_id in ids:
            row = database.execute("SELECT * FROM frames WHERE id = ?", (frame_id,)).fetchone()
            if row is None:
                raise NotFound(f"video {folder.name} has no keyframe {frame_id!r}")
            frames.append(Frame(*row))
    return tuple(frames)


def count(folder: Path) -> int:
    if not (folder / FILE).exists():
        return 0
    with _database(folder) as database:
        return int(database.execute("SELECT count(*) FROM frames").fetchone()[0])


@contextmanager
def _database(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=60)) as database, database:
            database.execute(SCHEMA)
            yield database
    except sqlite3.OperationalError as error:
        if not folder.is_dir():
            raise NotFound(f"video {folder.name} is not here") from None
        if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            raise DiskFull("the disk is full: keyframes cannot be stored") from None
        raise
