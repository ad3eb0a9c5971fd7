"""The live sources that are being watched, with their leases."""

from videoevolve.core.errors import Conflict
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import SOURCES, Database, blocking


class SourceTables(Database):
    @blocking
    def list_sources(self) -> dict[str, bytes]:
        return self.records.rows(SOURCES)

    @blocking
    def swap_source(self, video_id: str, replaces: bytes, data: bytes) -> None:
        def plan(change: Change) -> None:
            self.require(video_id)
            if (self.records.get(SOURCES, video_id) or b"") not in (replaces, data):
                raise Conflict(f"the source of {video_id} has changed meanwhile")
            change.rows[SOURCES, video_id] = data

        self.records.transact(plan)
