"""Videos by namespace, and the pointers that queries follow."""

import math
from dataclasses import replace

from videoevolve.core.codec import dumps, loads
from videoevolve.core.errors import Conflict, VersionGone
from videoevolve.core.videos import Progress, Published, Video
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import VIDEOS, Database, Lease, StoredLayer, Tables, blocking, entries
from videoevolve.services.store.vectors import IDLE_SECONDS

DUE = "due"
"""The table of videos that will have something to collect, in order of time, so that no collection visits them all."""


def due_key(time: float, video_id: str) -> str:
    return f"{math.ceil(time):012d}:{video_id}"


def pinned(video: Video) -> set[str]:
    """The versions that an entry keeps alive."""
    return {name for name in (video.published.version_id if video.published else None, video.draft_id) if name}


class CatalogTables(Database):
    @blocking
    def add_video(self, video: Video) -> Video:
        def plan(change: Change) -> Video:
            if stored := self.read(entries(video.namespace), video.id, Video):
                return stored
            change.rows[entries(video.namespace), video.id] = dumps(video)
            change.rows[VIDEOS, video.id] = dumps([*self.namespaces(video.id), video.namespace])
            return video

        return self.records.transact(plan)

    @blocking
    def get_video(self, namespace: str, video_id: str) -> Video:
        return self.entry(namespace, video_id)

    @blocking
    def list_videos(self, namespace: str, after: str, limit: int) -> tuple[Video, ...]:
        return tuple(loads(data, Video) for data in self.records.rows(entries(namespace), after, limit).values())

    @blocking
    def video_ids(self) -> tuple[str, ...]:
        return tuple(self.records.rows(VIDEOS))

    @blocking
    def namespaces_of(self, video_id: str) -> tuple[str, ...]:
        return tuple(self.namespaces(video_id))

    @blocking
    def report(self, namespace: str, video_id: str, progress: Progress) -> None:
        def plan(change: Change) -> None:
            video = self.entry(namespace, video_id)
            self._update(change, video, replace(video, progress=progress))

        self.records.transact(plan)

    @blocking
    def publish(self, namespace: str, video_id: str, published: Published, replaces: str | None) -> None:
        def plan(change: Change) -> None:
            video = self.entry(namespace, video_id)
            current = video.published.version_id if video.published else None
            if current != replaces and video.published != published:
                raise Conflict(f"another memory of {video.name} was published meanwhile")
            built = video.progress
            ready = Progress("ready", fraction=1.0, input_tokens=built.input_tokens, output_tokens=built.output_tokens)
            self._update(change, video, replace(video, published=published, draft_id=None, progress=ready))
            self._schedule_collection(change, video)

        self.records.transact(plan)

    @blocking
    def publish_draft(self, namespace: str, video_id: str, version_id: str) -> None:
        def plan(change: Change) -> None:
            video = self.entry(namespace, video_id)
            self._update(change, video, replace(video, draft_id=version_id))

        self.records.transact(plan)

    @blocking
    def stored_bytes(self, video_id: str) -> int:
        tables = Tables(video_id)
        layers = self.read_all(tables.layers, StoredLayer).values()
        parts = [tables.parts(layer.name) for layer in layers if not layer.embedder]
        return sum(map(self.records.size, tables.fixed() + parts)) + sum(layer.vector_bytes for layer in layers)

    def _schedule_collection(self, change: Change, video: Video) -> None:
        """Note when the versions that this entry named, and the vectors that only they use, will have expired."""
        leases = [self.read(Tables(video.id).leases, version_id, Lease) for version_id in pinned(video)]
        if leases:
            due = self.clock() + max(IDLE_SECONDS, *(lease.ttl if lease else 0.0 for lease in leases))
            change.rows[DUE, due_key(due, video.id)] = dumps(video.id)

    def _update(self, change: Change, old: Video, new: Video) -> None:
        """A version that loses its pointer gets its time to live again, for the queries that have pinned it."""
        leases = Tables(old.id).leases
        for version_id in pinned(new) - pinned(old):
            if not self.records.has(leases, version_id):
                raise VersionGone(f"{old.name} has no memory version {version_id}")
        for version_id in pinned(old) - pinned(new):
            if lease := self.read(leases, version_id, Lease):
                renewed = Lease(lease.ttl, max(lease.expires, self.clock() + lease.ttl))
                change.rows[leases, version_id] = dumps(renewed)
        change.rows[entries(new.namespace), new.id] = dumps(new)
