"""Reads a file that another program is still writing, and waits at its end for more."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from videoevolve.core.errors import UnreadableMedia
from videoevolve.services.frames.capture.feed import Dropout, Feed, Refusal
from videoevolve.services.frames.container import DECODER_OPTIONS, MIME, open_media, picture_stream, sound_stream
from videoevolve.services.frames.timeline import SECOND, timed_packets

POLL_SECONDS = 0.2
HEAD_BYTES = 4096
CLOSED_IDLE_SECONDS = 3.0
"""How long a file must stay the same once there are signs that its writer has closed it."""


class GrowingFile(Feed):
    """FFmpeg reads it as it would a pipe, through `read`."""

    is_file = repeats_footage = True
    _file: BinaryIO | None = None

    def __init__(self, path: Path, idle_seconds: float, stopping: threading.Event) -> None:
        super().__init__()
        self._path = path
        self._idle_seconds = idle_seconds
        self._stopping = stopping
        self._head = b""
        self._first_size = 0

    def open(self) -> InputContainer:
        if not self._path.is_file():
            raise Refusal("is not a file")
        try:
            self._file = self._path.open("rb", buffering=0)
        except OSError as error:
            raise Refusal(f"cannot be read: {error.strerror}") from None
        self.read(1)  # waits until the writer has begun
        self._file.seek(0)
        self.caught_up = self.finished = False
        status = os.fstat(self._file.fileno())
        self._first_size, self._head = status.st_size, _head_of(self._file)
        self.started_at = min(status.st_mtime, time.time()) - self._seconds_so_far()
        if self._head[4:8] == b"ftyp" and b"mdat" in self._head[:256]:
            return self._open_finished_mp4()
        allowed = {"format_whitelist": ",".join(MIME), "protocol_whitelist": "none"}
        try:
            return av.open(self, "r", container_options=allowed, options=DECODER_OPTIONS, metadata_errors="replace")
        except av.FFmpegError:
            raise Refusal("is not a video or sound file that can be read while it is written") from None

    def read(self, size: int) -> bytes:
        """Empty only once the file has ended or been replaced, or the recording stops."""
        assert self._file
        try:
            while not (self.finished or self.failure or self._stopping.is_set()):
                if data := self._file.read(size):
                    return data
                self._wait_for_more(self._file)
        except OSError as error:
            self.failure = Dropout(f"cannot be read: {error.strerror}")
        return b""

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _wait_for_more(self, file: BinaryIO) -> None:
        self.caught_up = True
        size, quiet_since = file.tell(), time.monotonic()
        # A writer changes the header in the same moment as it adds the last bytes, so compare with the look before.
        earlier_head, self._head = self._head, _head_of(file)
        while not self._stopping.is_set():
            status = os.fstat(file.fileno())
            if status.st_size < size or self._is_replaced(status):
                self.failure = Dropout("was replaced by another file")
                return
            if status.st_size > size:
                return
            quiet = time.monotonic() - quiet_since
            # A file that was old when it was opened is not waited for.
            is_old = size == self._first_size and time.time() - status.st_mtime > self._idle_seconds
            is_closed = is_old or _seems_closed(file, earlier_head)
            if quiet > self._idle_seconds or (is_closed and quiet > CLOSED_IDLE_SECONDS):
                self.finished = True
                return
            self._stopping.wait(POLL_SECONDS)

    def _is_replaced(self, status: os.stat_result) -> bool:
        try:
            return not os.path.samestat(status, self._path.stat())
        except FileNotFoundError:  # a recorder may rename its file when it finishes
            return False

    def _open_finished_mp4(self) -> InputContainer:
        """An MP4 file that starts with its data has its index at the end, so it can only be read once it is whole."""
        try:
            container = open_media(self._path)
        except UnreadableMedia:
            raise Refusal(
                "is an MP4 file that cannot be read until it is finished; record to MKV, MPEG-TS or fragmented MP4"
            ) from None
        self.finished = True
        return container

    def _seconds_so_far(self) -> float:
        with suppress(UnreadableMedia), open_media(self._path) as container:
            if stream := picture_stream(container) or sound_stream(container):
                return max((end for _, _, end in timed_packets(container, stream)), default=0) / SECOND
        return 0.0


def _seems_closed(file: BinaryIO, earlier_head: bytes) -> bool:
    """A writer that finishes goes back to complete the header, or ends a fragmented MP4 with its index."""
    return not _head_of(file).startswith(earlier_head) or b"mfro" in _peek(file, file.tell() - 16, 16)


def _head_of(file: BinaryIO) -> bytes:
    return _peek(file, 0, HEAD_BYTES)


def _peek(file: BinaryIO, offset: int, size: int) -> bytes:
    position = file.tell()
    file.seek(max(0, offset))
    data = file.read(size)
    file.seek(position)
    return data
