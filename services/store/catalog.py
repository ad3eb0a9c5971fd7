"""The store's video methods. Each namespace has an entry for a video, which points to the version that is served."""

import math
from dataclasses import replace

from videoevolve.core.codec import dumps, loads_if_whole
from videoevolve.core.errors import Conflict, VersionGone
from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.records import Base
from videoevolve.core.memory.versions import Memory, Version
from videoevolve.core.videos import Progress, Published, Video, unreadable_video
from videoevolve.library.ingest import pointer, subtitles_id
from videoevolve.services.store.backends import Change
from videoevolve.services.store.database import VERSIONS, VIDEOS, Database, Lease, Tables, blocking, entries
from videoevolve.services.store.vectors import IDLE_SECONDS

DUE = "due"
"""The table that says when each video will next have something to collect, so that no collection visits them all."""


def due_key(time: float, video_id: str) -> str:
    """A key of the `DUE` table. Keys sort by time."""
    return f"{math.ceil(time):012d}:{video_id}"


def pinned(video: Video) -> set[str]:
    """The ids of the versions that an entry points to, which are therefore never collected."""
    return {name for name in (video.published.version_id if video.published else None, video.draft_id) if name}


class CatalogTables(Database):
    @blocking
    def add_video(self, video: Video) -> Video:
        def plan(change: Change) -> Video:
            table = entries(video.namespace)
            if stored := self.read_if_whole(table, video.id, Video):
                return stored
            added = self._with_surviving_memory(video) if self.records.has(table, video.id) else video
            others = [name for name in self.namespaces(video.id) if name != video.namespace]
            change.rows[table, video.id] = dumps(added)
            change.rows[VIDEOS, video.id] = dumps([*others, video.namespace])
            return added

        return self.records.transact(plan)

    @blocking
    def get_video(self, namespace: str, video_id: str) -> Video:
        return self.entry(namespace, video_id)

    @blocking
    def list_videos(self, namespace: str, after: str, limit: int) -> tuple[Video, ...]:
        rows = self.records.rows(entries(namespace), after, limit)
        return tuple(loads_if_whole(data, Video) or unreadable_video(namespace, key) for key, data in rows.items())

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
        layers = self.layers(video_id)
        parts = [tables.parts(layer.name) for layer in layers if not layer.embedder]
        return sum(map(self.records.size, tables.fixed() + parts)) + sum(layer.vector_bytes for layer in layers)

    def _with_surviving_memory(self, video: Video) -> Video:
        """The entry that replaces a damaged one. It points to the video's newest undamaged memory."""
        tables, leases = Tables(video.id), self.read_all(Tables(video.id).leases, Lease)
        if self.namespaces(video.id) != [video.namespace]:  # a version may then be an evaluation's
            return video
        for version_id in sorted(leases, key=lambda name: leases[name].stored, reverse=True):
            version = self.read_if_whole(VERSIONS, version_id, Version)
            if version is None or version.draft:
                continue
            base = self.read_if_whole(tables.bases, version.base_id, Base)
            delta = self.read_if_whole(tables.deltas, version.delta_id, Delta) if version.delta_id else None
            if base:
                published = pointer(version, Memory(base, delta), subtitles_id(base.subtitles))
                return replace(video, published=published, progress=Progress("ready", fraction=1.0))
        return video

    def _schedule_collection(self, change: Change, video: Video) -> None:
        """Note when the versions that this entry named, and the vectors that only they use, will have expired."""
        leases = [self.read_if_whole(Tables(video.id).leases, version_id, Lease) for version_id in pinned(video)]
        if leases:
            due = self.clock() + max(IDLE_SECONDS, *(lease.ttl if lease else 0.0 for lease in leases))
            change.rows[DUE, due_key(due, video.id)] = dumps(video.id)

    def _update(self, change: Change, old: Video, new: Video) -> None:
        """Adds a changed entry to a transaction.

        A version that is no longer pointed to gets its time to live again, so that running queries can finish with it.
        """
        leases = Tables(old.id).leases
        for version_id in pinned(new) - pinned(old):
            if not self.records.has(leases, version_id):
                raise VersionGone(f"{old.name} has no memory version {version_id}")
        for version_id in pinned(old) - pinned(new):
            if lease := self.read_if_whole(leases, version_id, Lease):
                renewed = replace(lease, expires=max(lease.expires, self.clock() + lease.ttl))
                change.rows[leases, version_id] = dumps(renewed)
        change.rows[entries(new.namespace), new.id] = dumps(new)
