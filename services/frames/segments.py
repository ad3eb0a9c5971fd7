"""The sealed segments of live sources: a file each, and a table of their places on the source's clock."""

import math
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from videoevolve.core.codec import content_id
from videoevolve.core.errors import Conflict, NotFound, TooLarge
from videoevolve.core.media import Media, Segment, Span
from videoevolve.library.disk import file_id, make_private_folder, room_needed, sync_folder
from videoevolve.services.frames import keyframes
from videoevolve.services.frames.library import MediaFolder
from videoevolve.services.frames.ownership import SEGMENT_FILES, SEGMENTS, segment_files
from videoevolve.services.frames.source import PlacedSource, Source

TABLE = "segments (start REAL PRIMARY KEY, end REAL, id TEXT, position TEXT, size INTEGER)"
MAX_SEGMENT_BYTES = 512 * 2**20
KEPT_INDEXES = 256
"""A segment is short, so its index is not stored but made again when it is needed."""


class SegmentFolders:
    """Every method blocks."""

    def __init__(self, media: MediaFolder) -> None:
        self._media = media
        self._lock = threading.Lock()
        self._source = lru_cache(maxsize=KEPT_INDEXES)(_probed)

    def is_live(self, video_id: str) -> bool:
        return (self._media.folder(video_id) / SEGMENTS).exists()

    def create(self, video_id: str) -> None:
        folder = self._media.folder(video_id)
        with room_needed():
            make_private_folder(folder)
            keyframes.put(folder, ())  # this file shows that the folder is ours
            make_private_folder(folder / SEGMENT_FILES)
            with keyframes.database_at(folder / SEGMENTS) as database:
                database.execute(f"CREATE TABLE IF NOT EXISTS {TABLE}")
        with self._lock:  # a process that was killed may have stored a file without entering it in the table
            known = {self._path(video_id, each) for each in self.between(video_id, Span(0.0, math.inf))}
            for path in set(segment_files(folder)) - known:
                path.unlink(missing_ok=True)

    def append(self, video_id: str, data: bytes, start: float, seconds: float | None, position: str) -> Media:
        if len(data) > MAX_SEGMENT_BYTES:
            raise TooLarge(f"a segment is larger than {MAX_SEGMENT_BYTES // 2**20} MB")
        arriving = self._media.scratch()
        try:
            with room_needed(), arriving.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            media = replace(_probed(arriving).probe.media, id=file_id(arriving))
            segment = Segment(media.id, start, round(start + (seconds or media.duration), 3), position)
            with self._lock:
                self._enter(video_id, segment, arriving)
        finally:
            arriving.unlink(missing_ok=True)
        return replace(media, duration=segment.end - start)

    def between(self, video_id: str, span: Span) -> tuple[Segment, ...]:
        """The segments from the last that starts at or before the span to the last that starts inside it."""
        with self._table(video_id) as database:
            query = "SELECT max(start) FROM segments WHERE start <= ?"
            first = database.execute(query, (span.start,)).fetchone()[0] or 0.0
            query = "SELECT id, start, end, position FROM segments WHERE start BETWEEN ? AND ? ORDER BY start"
            return tuple(Segment(*row) for row in database.execute(query, (first, span.end)))

    def placed(self, video_id: str, span: Span) -> list[Segment]:
        """The segments that overlap a span, or that hold an instant."""
        return [each for each in self.between(video_id, span) if each.end > span.start]

    def open(self, video_id: str, segment: Segment) -> PlacedSource:
        try:
            return PlacedSource(self._source(self._path(video_id, segment)), segment.start, segment.end)
        except FileNotFoundError:
            raise NotFound("that footage is no longer kept") from None

    def size(self, video_id: str) -> int:
        with self._table(video_id) as database:
            return int(database.execute("SELECT total(size) FROM segments").fetchone()[0])

    def drop_before(self, video_id: str, time: float) -> None:
        """Files go before their rows, so that a call that was killed leaves nothing that the next one cannot find."""
        keyframes.drop_before(self._media.folder(video_id), time)
        old = [each for each in self.between(video_id, Span(0.0, time)) if each.end <= time]
        for segment in old:
            self._path(video_id, segment).unlink(missing_ok=True)
        with self._table(video_id) as database:
            database.executemany("DELETE FROM segments WHERE start = ?", [(each.start,) for each in old])

    def _enter(self, video_id: str, segment: Segment, file: Path) -> None:
        """The row comes last, so every row has its file."""
        path = self._path(video_id, segment)
        with self._table(video_id) as database:
            last = database.execute("SELECT id, start, end FROM segments ORDER BY start DESC LIMIT 1").fetchone()
            if last and last[:2] == (segment.id, segment.start):
                return
            if last and segment.start < last[2]:
                raise Conflict("another process has recorded this time already")
            size = file.stat().st_size
            file.replace(path)
            sync_folder(path.parent)
            row = (segment.start, segment.end, segment.id, segment.position, size)
            database.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?)", row)

    def _path(self, video_id: str, segment: Segment) -> Path:
        """Equal bytes may be recorded twice, so the name also depends on the time."""
        return self._media.folder(video_id) / SEGMENT_FILES / content_id(segment.id, float(segment.start))

    @contextmanager
    def _table(self, video_id: str) -> Iterator[sqlite3.Connection]:
        if not self.is_live(video_id):
            raise NotFound(f"the footage of video {video_id} is not here")
        with keyframes.database_at(self._media.folder(video_id) / SEGMENTS) as database:
            yield database


def _probed(path: Path) -> Source:
    """The file's name stands for the segment in the ids of its frames."""
    from videoevolve.services.frames.probe import probe  # PyAV is slow to import, and listing needs none of it

    found, index = probe(path, "the segment")
    return Source(path, replace(found, media=replace(found.media, id=path.name)), index)
