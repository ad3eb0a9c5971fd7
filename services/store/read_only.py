"""A store whose folder cannot be written to, such as a mounted backup."""

import asyncio
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from videoevolve.library.disk import room_needed
from videoevolve.services.store.backends import Points, Records
from videoevolve.services.store.service import StoreService
from videoevolve.settings import StoreSettings


class CopiedStore(StoreService):
    """Works on a private copy, since SQLite's log and Qdrant Edge both need to write in order to be read.

    Each database is copied when it is first needed, and whatever is written to it is lost on closing.
    """

    def __init__(self, settings: StoreSettings, original: Path) -> None:
        self._original = original
        self._copy = TemporaryDirectory(prefix="videoevolve-")
        super().__init__(settings, Path(self._copy.name))

    async def close(self) -> None:
        await super().close()
        await asyncio.to_thread(self._copy.cleanup)

    def _open_records(self) -> Records:
        self._copy_files("records.sqlite")
        self._copy_files("records.sqlite-wal")
        return super()._open_records()

    def _open_points(self) -> Points:
        self._copy_files("vectors/**/*")
        return super()._open_points()

    def _copy_files(self, pattern: str) -> None:
        """The copies get their own permissions, and not the read-only ones of the originals."""
        for path in self._original.glob(pattern):
            target = Path(self._copy.name) / path.relative_to(self._original)
            with room_needed():
                (target if path.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
                if path.is_file():
                    shutil.copyfile(path, target)
