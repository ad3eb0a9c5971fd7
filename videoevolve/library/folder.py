"""The data folder: whether a folder may be used as one, which process holds it, and its token and scratch space.

One process at a time holds the folder's lock. It writes its address to `server.json`, so that other processes can send
their work to it.
"""

import logging
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from filelock import FileLock, Timeout

from videoevolve.core.codec import dumps, loads
from videoevolve.core.errors import InputError
from videoevolve.library.disk import DRAFT_NAME, HEX_NAME, make_private_folder, replacing, room_needed
from videoevolve.settings import Settings

log = logging.getLogger(__name__)

MARKER = ".videoevolve"
"""An empty file that marks the folder as a library whose contents have been made private to their owner."""
TOKEN = "server.token"
WANTED = "wanted.lock"
SPOOL = "spool"
"""The folder for files in transit: uploads, imports and exports."""
SPOOL_PREFIX = "videoevolve-"
SPOOL_NAME = re.compile(rf"({SPOOL_PREFIX}|tmp)\w{{8}}")
SPOOLED_FILES = ("upload", "memory")
UNMARKED_SIGNS = ("store/records.sqlite", "store/vectors.lock", "store/vectors/videoevolve-*", "media/.paths")
"""Files that show a folder to be a library from before there were markers."""
NEUTRAL_NAMES = {"config.toml", "lost+found", ".DS_Store", "Thumbs.db"}
"""What a folder may hold and still count as empty."""


@dataclass(frozen=True, slots=True)
class Holder:
    """Where the process that has the folder answers."""

    url: str
    token: str = ""
    """A secret of that process, which only the folder's owner can read. Only its bearer may pass file paths."""
    settings: dict[str, str] = field(default_factory=dict)
    """A hash of each of its settings, for a caller to compare with its own flags."""
    page_link: str = ""
    """Signs a browser in to the page of a holder that is no server. Its token opens REST, and names no path."""


class DataFolder:
    """The folder that `settings.home` names."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = home = settings.home
        self._notice = home / "server.json"
        # With the store in another process nothing here needs guarding.
        self._lock = None if settings.services.store else _private_lock(home / "lock")
        self._announcing = _private_lock(home / "server.lock")
        self.waiting_notice = f"waiting for another videoevolve process to finish with {home}"

    @property
    def read_only(self) -> bool:
        return self._home.is_dir() and not os.access(self._home, os.W_OK)

    def require_writable(self) -> None:
        if self.read_only:
            raise InputError(f"{self._home} is read-only: its videos can only be listed, searched, asked and exported")

    def prepare(self) -> None:
        """Make the folder if need be. One that holds other things, and no library, is refused."""
        home = self._home
        if home.exists() and not home.is_dir():
            raise InputError(f"{home} cannot be the data folder: it is a file")
        with room_needed():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        entries = list(home.iterdir())
        if (home / MARKER).is_file():
            return
        others = sorted(entry.name for entry in entries if not self._is_neutral(entry))
        if others and not _holds_library(home):
            raise InputError(
                f"{home} cannot be the data folder: it holds other files, such as {others[0]}, and no library;"
                " choose a new or empty folder"
            )
        with suppress(OSError):  # the folder may be read-only, or its disk full
            _close_to_others(home, alone=not set(others) - {"store", "media", "evaluations", SPOOL})
            (home / MARKER).touch(mode=0o600)

    def take(self, seconds: float) -> bool:
        """Takes the folder's lock, and returns whether it got it within `seconds`. Negative means no limit.

        The system frees the lock if its process dies.
        """
        self.prepare()
        self.require_writable()
        if self._lock:
            try:
                self._lock.acquire(timeout=seconds)
            except Timeout:
                return False
            self._notice.unlink(missing_ok=True)
        return True

    @contextmanager
    def wanted_by_server(self) -> Iterator[None]:
        """Held by `serve` while it waits, so that `watch`, which would never end by itself, gives way."""
        with _private_lock(self._home / WANTED):
            yield

    def is_wanted_by_server(self) -> bool:
        """Waits a moment for the lock, since other processes also take it, briefly, to ask this."""
        if not (self._home / WANTED).exists():
            return False
        try:
            with _private_lock(self._home / WANTED).acquire(timeout=0.1):
                return False
        except Timeout:
            return True

    def release(self) -> None:
        self.withdraw()
        if self._lock and self._lock.is_locked:
            self._lock.release()

    def announce(self, holder: Holder) -> None:
        """Writes this process's address for others to find. Of several gateways on one folder, the first wins."""
        with suppress(Timeout):
            self._announcing.acquire(timeout=1.0)
            with replacing(self._notice, mode=0o600) as file:
                file.write(dumps(holder))

    def withdraw(self) -> None:
        if self._announcing.is_locked:
            self._notice.unlink(missing_ok=True)
            self._announcing.release()

    def holder(self) -> Holder | None:
        """The process that has announced itself, or None.

        A notice counts only while its writer still holds `server.lock`: a dead process's port may now be anyone's.
        """
        try:
            holder = loads(self._notice.read_bytes(), Holder)
            with _private_lock(self._home / "server.lock").acquire(timeout=0):
                return None
        except Timeout:
            return holder
        except (OSError, msgspec.DecodeError):
            return None

    def token(self, name: str = TOKEN) -> str:
        """The bearer token of a server that was given none. It is made once, and kept in the file of this name."""
        path = self._home / name
        with _private_lock(self._home / "token.lock"):  # servers that start together must agree
            with suppress(FileNotFoundError):
                kept = path.read_bytes().strip()
                if re.fullmatch(rb"[\w-]{16,}", kept):
                    path.chmod(0o600)
                    return kept.decode()
            token = secrets.token_hex(24)
            with replacing(path, mode=0o600) as file:
                file.write(f"{token}\n".encode())
            return token

    def spool(self) -> Path:
        """The folder for files in transit. It is used because the system's temporary folder is often in memory."""
        with room_needed():
            make_private_folder(self._home / SPOOL)
        return self._home / SPOOL

    @contextmanager
    def spooled(self) -> Iterator[Path]:
        """A folder for one import or export, whose file has one of the names in `SPOOLED_FILES`."""
        with TemporaryDirectory(prefix=SPOOL_PREFIX, dir=self.spool()) as folder:
            yield Path(folder)

    def clear_spool(self, seconds: float) -> None:
        """Deletes what killed imports and exports left behind, once it is `seconds` old."""
        for folder in self._home.glob(f"{SPOOL}/*"):
            if not SPOOL_NAME.fullmatch(folder.name) or folder.is_symlink():
                continue
            with suppress(OSError):
                files = [path for path in folder.iterdir() if _is_spooled(path)]
                if seconds and any(time.time() - path.stat().st_mtime < seconds for path in (folder, *files)):
                    continue
                for path in files:
                    path.unlink()
                    log.warning("deleted %s, which an interrupted import or export left", path)
                if files or folder.name.startswith(SPOOL_PREFIX):
                    folder.rmdir()

    def _is_neutral(self, entry: Path) -> bool:
        """Whether an entry is one that a folder has before it holds any video, or a file that the settings name."""
        tls = self._settings.tls
        named = filter(None, (self._settings.api_key_file, tls.certificate, tls.key, tls.authority))
        if entry.name in NEUTRAL_NAMES or entry.resolve() in {path.resolve() for path in named}:
            return True
        if entry.name in ("lock", "server.json"):
            return _is_empty_file(self._home / "lock")
        if entry.name == SPOOL and entry.is_dir():
            return all(path.name.startswith(("tmp", "torchinductor")) for path in entry.iterdir())
        return entry.name in ("media", "store") and entry.is_dir() and not any(entry.iterdir())


def _private_lock(path: Path) -> FileLock:
    return FileLock(path, mode=0o600, thread_local=False)


def _is_empty_file(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _is_spooled(path: Path) -> bool:
    return path.name in SPOOLED_FILES or bool(DRAFT_NAME.fullmatch(path.name))


def _video_folders(home: Path) -> Iterator[Path]:
    for folder in home.glob("media/*"):
        if HEX_NAME.fullmatch(folder.name) and any((folder / name).is_file() for name in ("shown.npy", "keyframes.db")):
            yield folder


def _holds_library(home: Path) -> bool:
    return any(any(home.glob(sign)) for sign in UNMARKED_SIGNS) or any(_video_folders(home))


def _close_to_others(home: Path, *, alone: bool) -> None:
    """Makes what we have stored readable by its owner only.

    The folder itself is closed too if it holds nothing but ours, which `alone` says.
    """
    videos = set(_video_folders(home))
    only_videos = all(path in videos or path.name in (".paths", ".incoming") for path in home.glob("media/*"))
    ours = [
        *videos,
        home / "media/.paths",
        home / "media/.incoming",
        home / "store",
        home / "evaluations",
        home / SPOOL,
    ]
    if only_videos:
        ours += [home / "media", home] if alone else [home / "media"]
    if home not in ours:
        make_private_folder(home / "evaluations")  # it would otherwise be made later, as open as its parent
    for folder in ours:
        if folder.is_dir():
            with suppress(PermissionError):  # a mounted volume may be root's; what we make in it is closed anyway
                folder.chmod(folder.stat().st_mode & 0o700)
