"""Versions with their Bases and Deltas, and the saved parts of a Base being built."""

from typing import NoReturn

from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.errors import VersionGone
from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.records import Base
from videoevolve.core.memory.versions import Version
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import VERSIONS, Database, Lease, StoredLayer, Tables, blocking

LONGEST_TTL = 1e10
"""Stands for "for ever", since JSON has no infinity."""


class MemoryTables(Database):
    @blocking
    def put_version(self, version: Version, base: Base | None, delta: Delta | None, ttl: float) -> None:
        """Stores a version and keeps it for at least `ttl` seconds.

        A Base or Delta given as None must be stored already.
        """
        tables, ttl = Tables(version.video_id), min(ttl, LONGEST_TTL)
        contents: list[tuple[str, str, type[Base | Delta], bytes | None]] = [
            (tables.bases, version.base_id, Base, dumps(base) if base else None)
        ]
        if version.delta_id:
            contents.append((tables.deltas, version.delta_id, Delta, dumps(delta) if delta else None))

        def plan(change: Change) -> None:
            self.require(version.video_id)
            for table, key, kind, data in contents:
                if data is None:
                    if not self.records.has(table, key):
                        raise VersionGone(f"the memory version {version.id} is built on {key}, which is gone")
                elif (stored := self.records.get(table, key)) != data and loads_if_whole(stored, kind) is None:
                    change.rows[table, key] = data
            earlier = self.read_if_whole(tables.leases, version.id, Lease) or Lease(0.0, 0.0)
            lease = Lease(max(ttl, earlier.ttl), max(self.clock() + ttl, earlier.expires), self.clock())
            change.rows[tables.leases, version.id] = dumps(lease)
            change.rows[VERSIONS, version.id] = dumps(version)

        self.records.transact(plan)

    @blocking
    def get_version(self, version_id: str) -> Version:
        return self.read(VERSIONS, version_id, Version) or _gone(version_id)

    @blocking
    def get_base(self, video_id: str, base_id: str) -> Base:
        return self.read(Tables(video_id).bases, base_id, Base) or _gone(base_id)

    @blocking
    def get_delta(self, video_id: str, delta_id: str) -> Delta:
        return self.read(Tables(video_id).deltas, delta_id, Delta) or _gone(delta_id)

    @blocking
    def put_part(self, video_id: str, key: str, name: str, data: bytes) -> None:
        def plan(change: Change) -> None:
            self.require(video_id)
            tables, layer = Tables(video_id), StoredLayer(key, "", self.clock())
            change.rows[tables.parts(key), name] = data
            change.rows[tables.layers, layer.key] = dumps(layer)

        self.records.transact(plan)

    @blocking
    def get_parts(self, video_id: str, key: str) -> dict[str, bytes]:
        return self.records.rows(Tables(video_id).parts(key))


def _gone(name: str) -> NoReturn:
    raise VersionGone(f"the memory version {name} is gone: it was replaced, or its video was removed")
