"""Where a user's own files lie: the paths of each video, and the video that was last added from each path."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from videoevolve.core.codec import content_id, dumps, loads
from videoevolve.core.errors import Damaged, InputError
from videoevolve.library.disk import HEX_NAME, Stamp, make_private_folder, replacing, stamp_of
from videoevolve.services.frames.ownership import LINKS


@dataclass(frozen=True, slots=True)
class FileLink:
    """A file as it was when last read. The path is bytes because a file's name need not be valid text."""

    path: bytes
    stamp: Stamp

    @property
    def file(self) -> Path:
        return Path(os.fsdecode(self.path))


class FileLinks:
    """The links between videos and users' files, in both directions. Callers must not write at the same time.

    A video's folder lists its files, newest first. In the other direction, each path has a pointer: a small file that
    holds the video's id and the path. A pointer spares hashing an unchanged file, and lets a damaged list be restored.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._pointers = root / ".paths"

    def of(self, video_id: str) -> list[FileLink]:
        path = self._root / video_id / LINKS
        try:
            return loads(path.read_bytes(), list[FileLink])
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (msgspec.DecodeError, OSError):
            raise Damaged(f"{path} is damaged") from None

    def last_added_from(self, path: bytes) -> str | None:
        """The id of the video that this path held when it was last added."""
        with suppress(OSError):
            video_id = self._pointer(path).read_bytes().partition(b"\n")[0].decode("ascii", "replace")
            if HEX_NAME.fullmatch(video_id):
                return video_id
        return None

    def unchanged(self, link: FileLink) -> str | None:
        """The id of a file that has not been touched since it was linked."""
        video_id = self.last_added_from(link.path)
        with suppress(Damaged):
            if video_id and link in self.of(video_id):
                return video_id
        return None

    def remember(self, video_id: str, link: FileLink) -> None:
        links = self._recovered(video_id)
        if any(other.path == link.path for other in links):
            links = [link if other.path == link.path else other for other in links]
        else:
            links.insert(0, link)
        self._write(video_id, links)
        make_private_folder(self._pointers)
        self._pointer(link.path).write_bytes(video_id.encode() + b"\n" + link.path)

    def restore(self, video_id: str) -> None:
        """Write a damaged list of links again."""
        try:
            self.of(video_id)
        except Damaged:
            self._write(video_id, self._recovered(video_id))

    def forget(self, video_id: str) -> None:
        """Delete the pointers that name this video."""
        try:
            pointers = [self._pointer(link.path) for link in self.of(video_id)]
        except Damaged:
            pointers = list(self._pointers.glob("*"))
        for pointer in self._naming(video_id, pointers):
            pointer.unlink(missing_ok=True)

    def _recovered(self, video_id: str) -> list[FileLink]:
        """A video's links, rebuilt from the pointers if its list is damaged.

        Rebuilt ones are hashed again before use.
        """
        with suppress(Damaged):
            return self.of(video_id)
        links = []
        for path in filter(None, self._naming(video_id, list(self._pointers.glob("*"))).values()):
            with suppress(InputError):
                size = stamp_of(Path(os.fsdecode(path)))[0]
                links.append(FileLink(path, (size, 0, 0)))
        return links

    def _naming(self, video_id: str, pointers: list[Path]) -> dict[Path, bytes]:
        """The pointer files that name this video, each with the path that it holds."""
        found = {}
        for pointer in pointers:
            if HEX_NAME.fullmatch(pointer.name) and pointer.is_file():
                named, _, path = pointer.read_bytes().partition(b"\n")
                if named == video_id.encode():
                    found[pointer] = path
        return found

    def _write(self, video_id: str, links: list[FileLink]) -> None:
        with replacing(self._root / video_id / LINKS, mode=0o600) as file:
            file.write(dumps(links))

    def _pointer(self, path: bytes) -> Path:
        return self._pointers / content_id(path)
