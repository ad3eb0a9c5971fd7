"""The data folder has one process at a time. That process leaves its address there, so that others go through it."""

import os
from dataclasses import dataclass

import msgspec
from filelock import FileLock, Timeout

from videoevolve.core.codec import dumps, loads
from videoevolve.settings import Settings


@dataclass(frozen=True, slots=True)
class Address:
    """`token` is one that the process made up for this purpose, never the user's."""

    url: str
    token: str = ""


class DataFolder:
    def __init__(self, settings: Settings) -> None:
        self._home = settings.home
        self._notice = settings.home / "server.json"
        # With the store in another process nothing here needs guarding.
        self._lock = None if settings.services.store else FileLock(settings.home / "lock", thread_local=False)
        self.waiting_notice = f"waiting for another videoevolve process to finish with {settings.home}"

    def take(self, seconds: float) -> bool:
        """Wait this long at most, or without end if negative. The system frees the lock when its process dies."""
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._lock:
            try:
                self._lock.acquire(timeout=seconds)
            except Timeout:
                return False
            self.withdraw()
        return True

    def release(self) -> None:
        if self._lock and self._lock.is_locked:
            self.withdraw()
            self._lock.release()

    def announce(self, address: Address) -> None:
        if self._lock:
            with open(self._notice, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(dumps(address))

    def withdraw(self) -> None:
        if self._lock:
            self._notice.unlink(missing_ok=True)

    def holder(self) -> Address | None:
        """Where the process that has the folder answers, once it has said so."""
        try:
            return loads(self._notice.read_bytes(), Address)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
