"""A video's stored keyframes: one SQLite file in its folder."""

import logging
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from videoevolve.core.errors import Damaged, DiskFull, NotFound, Unavailable
from videoevolve.core.media import Frame
from videoevolve.services.frames.ownership import KEYFRAME_JOURNAL, KEYFRAME_TABLE, KEYFRAMES

log = logging.getLogger(__name__)


def put(folder: Path, frames: Sequence[Frame]) -> None:
    """Stores keyframes, in a new file if the old one is damaged. Raises NotFound if the video's folder was deleted."""
    try:
        _insert(folder, frames)
    except Damaged:
        discard(folder)
        _insert(folder, frames)


def get(folder: Path, ids: Sequence[str]) -> tuple[Frame, ...]:
    if not _exists(folder):
        raise NotFound(f"video {folder.name} has no keyframes here")
    frames = []
    with _database(folder) as database:
        for frame_id in ids:
            row = database.execute("SELECT * FROM frames WHERE id = ?", (frame_id,)).fetchone()
            if row is None:
                raise NotFound(f"video {folder.name} has no keyframe {frame_id!r}")
            frames.append(Frame(*row))
    return tuple(frames)


def count(folder: Path, thorough: bool = False) -> int:
    """How many keyframes are stored. Raises Damaged; with `thorough`, every page of the file is checked for that."""
    if not _exists(folder):
        return 0
    with _database(folder) as database:
        if thorough and database.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise Damaged(f"{folder / KEYFRAMES} is damaged")
        return int(database.execute("SELECT count(*) FROM frames").fetchone()[0])


def drop_others(folder: Path, keep: Collection[str], idle_seconds: float) -> None:
    """Delete every keyframe but these, unless any was stored within the last `idle_seconds`."""
    if not _exists(folder) or time.time() - (folder / KEYFRAMES).stat().st_mtime < idle_seconds:
        return
    with _database(folder) as database:
        unused = {frame_id for (frame_id,) in database.execute("SELECT id FROM frames")}.difference(keep)
        database.executemany("DELETE FROM frames WHERE id = ?", zip(unused))
    if unused:
        log.warning("deleted %d keyframes of video %s that no memory uses", len(unused), folder.name)
        with suppress(DiskFull), _database(folder) as database:
            database.execute("VACUUM")


def drop_before(folder: Path, time: float) -> None:
    """Delete and overwrite the keyframes before a time. New ones take their room, so the file stops growing."""
    if _exists(folder):
        with _database(folder) as database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("CREATE INDEX IF NOT EXISTS by_time ON frames (time)")
            database.execute("DELETE FROM frames WHERE time < ?", (time,))


def discard(folder: Path) -> None:
    log.warning("deleted %s, which was damaged", folder / KEYFRAMES)
    for name in (KEYFRAME_JOURNAL, KEYFRAMES):
        (folder / name).unlink(missing_ok=True)


def _insert(folder: Path, frames: Sequence[Frame]) -> None:
    rows = [(frame.id, frame.time, frame.width, frame.height, frame.jpeg) for frame in frames]
    with _database(folder) as database:
        database.execute(f"CREATE TABLE IF NOT EXISTS {KEYFRAME_TABLE}")
        database.executemany("INSERT OR IGNORE INTO frames VALUES (?, ?, ?, ?, ?)", rows)
    (folder / KEYFRAMES).touch()  # `drop_others` must see that a build is at work, also where no row was new


def _exists(folder: Path) -> bool:
    """Whether the file is there and has its table. It is empty until then."""
    try:
        return (folder / KEYFRAMES).stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError):
        return False


def _database(folder: Path) -> AbstractContextManager[sqlite3.Connection]:
    return database_at(folder / KEYFRAMES)


@contextmanager
def database_at(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction on a SQLite file in a video's folder, with SQLite's errors translated into ours."""
    folder = path.parent
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            yield database
    except sqlite3.DatabaseError as error:
        if not folder.is_dir():
            raise NotFound(f"video {folder.name} is not here") from None
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)  # text that cannot be decoded has no code
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            raise DiskFull(f"the disk is full: {path.stem} cannot be stored") from None
        if code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise Damaged(f"{path} is damaged") from None
        raise Unavailable(f"{path}: {error}") from None
