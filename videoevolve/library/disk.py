"""Reading users' files and writing our own, with the system's errors turned into ours."""

import hashlib
import os
import re
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from videoevolve.core.errors import DiskFull, InputError, NotFound, UnreadableMedia, underlying

Stamp = tuple[int, int, int]
"""A file's size, modification time and change time. If they are the same, the file is taken to be unchanged."""
HEX_NAME = re.compile(r"[0-9a-f]{32}")
"""The form of a video's id, and of every other file name that we make up."""
DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}")
"""The form of the temporary name that `replacing` writes under."""


@contextmanager
def room_needed() -> Iterator[None]:
    """Turns the system's errors for a full disk into DiskFull."""
    try:
        yield
    except OSError as error:
        if isinstance(full := underlying(error), DiskFull):
            raise full from None
        raise


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yields a file that atomically replaces `path`. Readers see the old or the whole new one, even after a crash."""
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with room_needed(), open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def make_private_folder(folder: Path) -> None:
    """Make a folder that only its owner can enter, and its parent likewise. One that exists stays as it is."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


def sync_folder(folder: Path) -> None:
    """Flushes a folder's entries to the disk, so that a new or renamed file in it survives a crash."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def stamp_of(path: Path) -> Stamp:
    """The stamp of a plain, readable file. Anything else is refused, since opening a pipe would wait for ever."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableMedia(f"{path} is {'a folder' if path.is_dir() else 'a pipe or a device'}, not a file")
        path.open("rb").close()
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_id(path: Path) -> str:
    """A video's id, which comes from its bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
