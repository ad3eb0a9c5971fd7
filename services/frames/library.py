"""The videos on disk. Each has a folder with its index, and either its uploaded file or links to the user's own."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from videoevolve.core.codec import FORMAT_VERSION, dumps, loads
from videoevolve.core.errors import Conflict, Damaged, DiskFull, InputError, NotFound, UnknownFormat
from videoevolve.core.media import Frame, Media
from videoevolve.library.disk import (
    HEX_NAME,
    Stamp,
    file_id,
    make_private_folder,
    replacing,
    room_needed,
    stamp_of,
    sync_folder,
)
from videoevolve.services.frames import keyframes
from videoevolve.services.frames.index import Index
from videoevolve.services.frames.links import FileLink, FileLinks
from videoevolve.services.frames.ownership import (
    PROBE,
    SEGMENTS,
    UNCLAIMED,
    UPLOAD,
    delete_own_files,
    is_video_folder,
    video_folders,
)
from videoevolve.services.frames.source import Probe, Source

log = logging.getLogger(__name__)

ABANDONED_SECONDS = 3600
"""A scratch file that has not changed for this long was left by an interrupted upload."""
_LOADING = threading.Lock()
"""A lock around loading an index. NumPy parses its header in a way that is not thread-safe in Python 3.11."""


@dataclass(frozen=True, slots=True)
class ProbeFormat:
    """The one field of a stored probe that every format has, which is read first."""

    format: int


@dataclass(frozen=True, slots=True)
class StoredProbe(ProbeFormat):
    probe: Probe


class MediaFolder:
    """The `media/` folder. Every method blocks.

    An empty file in `.unclaimed/` marks a video that is on its way in or out. Only such a video is ever collected.
    """

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._incoming, self._unclaimed = self._root / ".incoming", self._root / UNCLAIMED
        self.links = FileLinks(self._root)
        self._lock = threading.RLock()
        self._source = lru_cache(maxsize=32)(self.load)
        self._identify = lru_cache(maxsize=32)(lambda path, stamp: file_id(path))

    def folder(self, video_id: str) -> Path:
        if not HEX_NAME.fullmatch(video_id):
            raise NotFound(f"{video_id!r} is not a video's id")
        return self._root / video_id

    def ids(self) -> tuple[str, ...]:
        return tuple(sorted(folder.name for folder in video_folders(self._root)))

    def set_claimed(self, video_id: str, claimed: bool) -> None:
        """Removes or sets the mark that says that the library has not accepted a video, or has let it go."""
        mark = self._unclaimed / self.folder(video_id).name
        if claimed:
            mark.unlink(missing_ok=True)
            return
        with room_needed():
            make_private_folder(self._unclaimed)
            mark.touch()

    def unclaimed(self, seconds: float) -> tuple[str, ...]:
        return tuple(mark.name for mark in _untouched(self._unclaimed, seconds) if mark.is_file())

    def scratch(self) -> Path:
        """A new path for a temporary file, on the library's own disk."""
        self.clear_scratch(ABANDONED_SECONDS)
        with room_needed():
            make_private_folder(self._incoming)
        return self._incoming / uuid.uuid4().hex

    def clear_scratch(self, seconds: float) -> None:
        for path in _untouched(self._incoming, seconds):
            if path.is_dir():
                delete_own_files(path)
            else:
                path.unlink(missing_ok=True)
                log.warning("deleted %s, which an interrupted upload left", path)

    def adopt(self, file: Path) -> Media:
        """Takes in an upload that was written to a `scratch` path."""
        found, index = _probe(file, "the upload")
        video_id = file_id(file)
        with self._lock, room_needed():
            media = self._record(video_id, found, index)
            kept = self.folder(video_id) / UPLOAD
            if not kept.exists() or kept.stat().st_size != media.size:
                file.replace(kept)
        sync_folder(kept.parent)
        sync_folder(self._root)
        return media

    def link(self, path: Path) -> Media:
        """Takes in a user's file, which stays where it is."""
        path = path.absolute()
        link = FileLink(os.fsencode(path), stamp_of(path))
        if known := self.links.unchanged(link):
            with suppress(NotFound, Damaged):
                return self.load(known, path, link.stamp).probe.media
        found, index = _probe(path, path.name)
        video_id = self._identify(path, link.stamp)
        if stamp_of(path)[:2] != link.stamp[:2]:
            raise Conflict(f"{path} is still being written: add it when it is complete")
        with self._lock, room_needed():
            media = self._record(video_id, found, index)
            self.links.remember(video_id, link)
        return media

    def identify(self, path: Path) -> str:
        """A file's id. It is hashed only if it has changed since it was last seen."""
        path = path.absolute()
        link = FileLink(os.fsencode(path), stamp_of(path))
        return self.links.unchanged(link) or self._identify(path, link.stamp)

    def source(self, video_id: str) -> Source:
        return self._source(video_id, *self.locate(video_id))

    def locate(self, video_id: str) -> tuple[Path, Stamp]:
        """A file that has the video's bytes, and its stamp. Raises NotFound, saying why, if there is none."""
        upload, problems = self.folder(video_id) / UPLOAD, []
        if upload.is_file():
            stamp = stamp_of(upload)
            if stamp[0] == self.probed(video_id).media.size:
                return upload, stamp
            problems.append(f"{upload} is damaged: add the video again")
        for link in self.links.of(video_id):
            try:
                return link.file, self.check(video_id, link)
            except InputError as error:
                problems.append(str(error))
        raise NotFound(problems[0] if problems else f"the file of video {video_id} is not here")

    def check(self, video_id: str, link: FileLink) -> Stamp:
        """The stamp of a linked file. Raises InputError unless the file still has the video's bytes."""
        try:
            stamp = stamp_of(link.file)
        except NotFound:
            raise NotFound(f"{link.file} was moved or deleted: add it again from where it is now") from None
        if stamp == link.stamp:
            return stamp
        successor = self.links.last_added_from(link.path)
        if successor not in (None, video_id) and self.links.unchanged(FileLink(link.path, stamp)):
            raise Conflict(f"{link.file} has changed, and its new content is video {successor}")
        if stamp[0] != link.stamp[0] or self._identify(link.file, stamp) != video_id:
            raise Conflict(f"{link.file} has changed since it was added: add it again")
        # The file was only touched. Its new stamp spares the next caller the hashing, where it can be written.
        with self._lock, suppress(OSError, DiskFull):
            if self._is_probed(video_id):
                self.links.remember(video_id, FileLink(link.path, stamp))
        return stamp

    def probed(self, video_id: str) -> Probe:
        path = self.folder(video_id) / PROBE
        try:
            data = path.read_bytes()
            if loads(data, ProbeFormat).format > FORMAT_VERSION:
                raise UnknownFormat(f"video {video_id} was stored by a newer release")
            return loads(data, StoredProbe).probe
        except (msgspec.DecodeError, OSError):
            raise Damaged(f"{path} is damaged or missing") from None

    def load(self, video_id: str, path: Path, stamp: Stamp) -> Source:
        """Reads a video's probe and index from disk. `stamp` is only part of the key when this call is cached."""
        probe, folder = self.probed(video_id), self.folder(video_id)
        try:
            with _LOADING:
                return Source(path, probe, Index.load(folder))
        except (OSError, ValueError, EOFError):
            raise Damaged(f"the index of pictures in {folder} is damaged or missing") from None

    def probe_again(self, video_id: str) -> None:
        """Write the probe and the index again, from whichever file still has the video's bytes."""
        with self._lock:
            self.links.restore(video_id)
        files = [self.folder(video_id) / UPLOAD, *(link.file for link in self.links.of(video_id))]
        for path in files:
            with suppress(InputError):
                stamp = stamp_of(path)
                with suppress(Damaged):
                    self.load(video_id, path, stamp)
                    return
                if self._identify(path, stamp) == video_id:
                    found, index = _probe(path, path.name)
                    with self._lock, room_needed():
                        self._write_probe(video_id, found, index)
                    return

    def put_sampled(self, video_id: str, frames: Sequence[Frame]) -> None:
        """Store keyframes of the video's own file, unless the video has been deleted meanwhile."""
        with self._lock:
            if not (self._is_probed(video_id) or (self.folder(video_id) / SEGMENTS).exists()):
                raise NotFound(f"video {video_id} is not here")
            keyframes.put(self.folder(video_id), frames)

    def put_imported(self, video_id: str, frames: Sequence[Frame]) -> None:
        with self._lock, room_needed():
            self.set_claimed(video_id, False)
            make_private_folder(self.folder(video_id))
            keyframes.put(self.folder(video_id), frames)

    def drop_keyframes(self, video_id: str, keep: Collection[str], idle_seconds: float) -> None:
        with self._lock:
            keyframes.drop_others(self.folder(video_id), keep, idle_seconds)

    def delete(self, video_id: str) -> None:
        with self._lock, suppress(NotFound):
            folder = self.folder(video_id)
            self.links.forget(video_id)
            self._source.cache_clear()
            delete_own_files(folder)
            self.set_claimed(video_id, True)

    def _is_probed(self, video_id: str) -> bool:
        return (self.folder(video_id) / PROBE).exists()

    def _record(self, video_id: str, found: Probe, index: Index) -> Media:
        """Creates a video's folder and writes its probe. If that fails, a new folder is deleted again."""
        folder = self.folder(video_id)
        fresh = not folder.exists() or not (is_video_folder(folder) or self._is_probed(video_id))
        if fresh or (self._unclaimed / video_id).exists():
            self.set_claimed(video_id, False)
        try:
            make_private_folder(folder)
            return self._write_probe(video_id, found, index)
        except BaseException:
            if fresh:
                self.delete(video_id)
            raise

    def _write_probe(self, video_id: str, found: Probe, index: Index) -> Media:
        folder, found = self.folder(video_id), replace(found, media=replace(found.media, id=video_id))
        self._source.cache_clear()
        for name, table in (("packets", index.packets), ("shown", index.shown)):
            with replacing(folder / f"{name}.npy", mode=0o600) as file:
                # Not np.save, whose error for a full disk carries no errno.
                np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(table))
                file.write(table.view(np.uint8).data)
        with replacing(folder / PROBE, mode=0o600) as file:
            file.write(dumps(StoredProbe(FORMAT_VERSION, found)))
        return found.media


def _untouched(folder: Path, seconds: float) -> list[Path]:
    """The entries with a name of our making that have not changed for this long."""
    found = []
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            if HEX_NAME.fullmatch(path.name) and (not seconds or time.time() - path.stat().st_mtime > seconds):
                found.append(path)
    return found


def _probe(path: Path, name: str) -> tuple[Probe, Index]:
    from videoevolve.services.frames.probe import probe  # PyAV is slow to import, and listing needs none of it

    return probe(path, name)
