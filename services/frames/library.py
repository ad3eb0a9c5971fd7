"""The videos on disk: a folder each, with its index and either the uploaded file or the places of the user's own."""

import os
import re
import shutil
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from videoevolve.core.codec import FORMAT_VERSION, content_id, dumps, loads
from videoevolve.core.errors import Conflict, InputError, NotFound, UnknownFormat
from videoevolve.core.media import Media
from videoevolve.library.disk import Stamp, file_id, replacing, room_needed, stamp_of, sync_folder
from videoevolve.services.frames.index import Index
from videoevolve.services.frames.source import Probe, Source

UPLOAD, RECORD, LINKS = "video", "probe.json", "links.json"
ID = re.compile(r"[0-9A-Za-z_-]{1,64}")
ABANDONED_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Format:
    format: int


@dataclass(frozen=True, slots=True)
class Record(Format):
    probe: Probe


@dataclass(frozen=True, slots=True)
class Link:
    """The path is bytes because a file's name need not be valid text."""

    path: bytes
    stamp: Stamp


class Library:
    """Every method blocks."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._incoming, self._paths = self._root / ".incoming", self._root / ".paths"
        self._lock = threading.RLock()
        self._source = lru_cache(maxsize=32)(self._load)
        self._identify = lru_cache(maxsize=32)(lambda path, stamp: file_id(path))

    def folder(self, video_id: str) -> Path:
        if not ID.fullmatch(video_id):
            raise NotFound(f"{video_id!r} is not a video's id")
        return self._root / video_id

    def ids(self) -> tuple[str, ...]:
        return tuple(sorted(path.name for path in self._root.glob("*") if ID.fullmatch(path.name)))

    def scratch(self) -> Path:
        """A new name on the library's own disk. Clears away what a killed process left there."""
        with room_needed():
            self._incoming.mkdir(parents=True, exist_ok=True)
        for path in self._incoming.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_ctime > ABANDONED_SECONDS:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        return self._incoming / uuid.uuid4().hex

    def adopt(self, file: Path) -> Media:
        """Take in an upload that lies at a `scratch` name."""
        found, index = _probe(file, "the upload")
        video_id = file_id(file)
        with self._lock, room_needed():
            media = self._record(video_id, found, index)
            if not (kept := self.folder(video_id) / UPLOAD).exists():
                file.replace(kept)
        sync_folder(kept.parent)
        sync_folder(self._root)
        return media

    def link(self, path: Path) -> Media:
        path = path.absolute()
        link = Link(os.fsencode(path), stamp_of(path))
        if known := self._known(link):
            with suppress(NotFound):
                return self.source(known).probe.media
        found, index = _probe(path, path.name)
        video_id = self._identify(path, link.stamp)
        if stamp_of(path)[:2] != link.stamp[:2]:
            raise Conflict(f"{path} is still being written: add it when it is complete")
        with self._lock, room_needed():
            media = self._record(video_id, found, index)
            self._remember(video_id, link)
        return media

    def identify(self, path: Path) -> str:
        path = path.absolute()
        link = Link(os.fsencode(path), stamp_of(path))
        return self._known(link) or self._identify(path, link.stamp)

    def own_bytes(self, video_id: str) -> int:
        total = 0
        for path in self.folder(video_id).glob("*"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def source(self, video_id: str) -> Source:
        return self._source(video_id, *self.locate(video_id))

    def locate(self, video_id: str) -> tuple[Path, Stamp]:
        """Raises NotFound, saying why, unless a file with the video's bytes is at hand."""
        upload = self.folder(video_id) / UPLOAD
        with suppress(NotFound):
            return upload, stamp_of(upload)
        problems = []
        for link in self._links(video_id):
            path = Path(os.fsdecode(link.path))
            try:
                stamp = stamp_of(path)
            except NotFound:
                problems.append(f"{path} was moved or deleted: add it again from where it is now")
                continue
            except InputError as error:
                problems.append(str(error))
                continue
            if stamp != link.stamp:
                if stamp[0] != link.stamp[0] or self._identify(path, stamp) != video_id:
                    problems.append(f"{path} has changed since it was added: add it again")
                    continue
                self._remember(video_id, Link(link.path, stamp))
            return path, stamp
        raise NotFound(problems[0] if problems else f"the file of video {video_id} is not here")

    def delete(self, video_id: str) -> None:
        with self._lock, suppress(FileNotFoundError, NotFound):
            for link in self._links(video_id):
                self._pointer(link).unlink(missing_ok=True)
            self._source.cache_clear()
            # Moved first, so that a writer in mid-flight cannot put a file into what is being emptied.
            self._incoming.mkdir(exist_ok=True)
            shutil.rmtree(self.folder(video_id).replace(self._incoming / uuid.uuid4().hex), ignore_errors=True)

    def _record(self, video_id: str, found: Probe, index: Index) -> Media:
        folder, found = self.folder(video_id), replace(found, media=replace(found.media, id=video_id))
        fresh = not folder.exists()
        self._paths.mkdir(parents=True, exist_ok=True)
        self._incoming.mkdir(exist_ok=True)
        folder.mkdir(exist_ok=True)
        try:
            for name, table in (("packets", index.packets), ("shown", index.shown)):
                with replacing(folder / f"{name}.npy") as file:
                    # Not np.save, whose error for a full disk carries no errno.
                    np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(table))
                    file.write(table.view(np.uint8).data)
            with replacing(folder / RECORD) as file:
                file.write(dumps(Record(FORMAT_VERSION, found)))
        except BaseException:
            if fresh:
                shutil.rmtree(folder)
            raise
        return found.media

    def _load(self, video_id: str, path: Path, stamp: Stamp) -> Source:
        folder = self.folder(video_id)
        try:
            data = (folder / RECORD).read_bytes()
            if loads(data, Format).format > FORMAT_VERSION:
                raise UnknownFormat(f"video {video_id} was stored by a newer release")
            return Source(path, loads(data, Record).probe, Index.load(folder))
        except FileNotFoundError:
            raise NotFound(f"the index of video {video_id} is not here: add its file again") from None

    def _links(self, video_id: str) -> list[Link]:
        try:
            return loads((self.folder(video_id) / LINKS).read_bytes(), list[Link])
        except FileNotFoundError:
            return []

    def _remember(self, video_id: str, link: Link) -> None:
        with self._lock, room_needed(), suppress(FileNotFoundError):
            others = [other for other in self._links(video_id) if other.path != link.path]
            with replacing(self.folder(video_id) / LINKS) as file:
                file.write(dumps([link, *others]))
            self._pointer(link).write_text(video_id)

    def _known(self, link: Link) -> str | None:
        with suppress(OSError, NotFound):
            if link in self._links(video_id := self._pointer(link).read_text()):
                return video_id
        return None

    def _pointer(self, link: Link) -> Path:
        """Holds the id last seen at a path, which spares hashing an unchanged file."""
        return self._paths / content_id(link.path)


def _probe(path: Path, name: str) -> tuple[Probe, Index]:
    from videoevolve.services.frames.probe import probe  # PyAV is slow to import, and listing needs none of it

    return probe(path, name)
