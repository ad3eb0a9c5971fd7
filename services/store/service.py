"""The store, put together from its parts."""

from videoevolve.services.store.alerts import AlertTables
from videoevolve.services.store.cache import CacheTables
from videoevolve.services.store.catalog import CatalogTables
from videoevolve.services.store.database import blocking
from videoevolve.services.store.jobs import JobTables
from videoevolve.services.store.live import LiveTables
from videoevolve.services.store.removal import Removal
from videoevolve.services.store.sources import SourceTables


class StoreService(CatalogTables, LiveTables, CacheTables, JobTables, AlertTables, SourceTables, Removal):
    """Records on SQLite or Redis, and vectors on Qdrant Edge or a Qdrant server. Every call can be repeated."""

    async def publish_draft(self, namespace: str, video_id: str, version_id: str) -> None:
        """Each draft holds a whole Base, so a long build cannot leave the expired ones for its end."""
        await super().publish_draft(namespace, video_id, version_id)
        await self.collect_versions(video_id)

    @blocking
    def problems(self) -> tuple[str, ...]:
        return self.records.problems() + self.points.problems()
