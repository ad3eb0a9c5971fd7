"""The zip file of an export: its members, each checked against the SHA-256 that was listed when it was written.

No name from the file is ever used as a path.
"""

import hashlib
import zipfile
from typing import BinaryIO

from videoevolve.core.errors import TooLarge

MANIFEST = "memory.json"
CHECKSUMS = "SHA256SUMS"
"""A line for each other member, as `sha256sum` writes and checks them."""
MAX_CHECKSUMS_BYTES = 256 * 2**20


class ArchiveWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(file, "w")
        self._checksums: list[str] = []

    def add(self, name: str, data: bytes, compress: bool = False) -> None:
        self._zip.writestr(name, data, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
        self._checksums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")

    def close(self) -> None:
        with self._zip:
            self._zip.writestr(CHECKSUMS, "".join(self._checksums), zipfile.ZIP_DEFLATED)


class ArchiveReader:
    """Finds the members also where a desktop tool has zipped them again, inside a folder or beside files of its own.

    Raises ValueError, or what `zipfile` raises, for a member that is missing, damaged or changed.
    """

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip = archive
        members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
        manifests = [name for name in members if name.rpartition("/")[2] == MANIFEST]
        if len(manifests) != 1:
            raise ValueError(f"it holds {len(manifests)} files named {MANIFEST}, and an export has one")
        folder = manifests[0].removesuffix(MANIFEST)
        self._members = {name.removeprefix(folder): it for name, it in members.items() if name.startswith(folder)}
        self._checksums: dict[str, str] | None = None

    def require_checksums(self) -> None:
        """Check every member that is read from now on. Format 1 had no checksums."""
        lines = self.read(CHECKSUMS, MAX_CHECKSUMS_BYTES).decode().splitlines()
        self._checksums = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}

    def size(self, name: str) -> int:
        """A member's size once it is unpacked."""
        return self._member(name).file_size

    def read(self, name: str, limit: int) -> bytes:
        member = self._member(name)
        if member.file_size > limit:
            raise TooLarge(f"{name} in the memory is larger than {limit // 2**20} MB")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
            raise ValueError(f"{name} is packed in an unknown way")
        with self._zip.open(member) as file:
            data = file.read(member.file_size + 1)
        self.check(name, data)
        return data

    def check(self, name: str, data: bytes) -> None:
        if self._checksums is not None and self._checksums.get(name) != hashlib.sha256(data).hexdigest():
            raise ValueError(f"{name} was changed after it was written")

    def _member(self, name: str) -> zipfile.ZipInfo:
        if name not in self._members:
            raise ValueError(f"{name} is missing")
        return self._members[name]
