"""Deleting videos, and collecting what nothing refers to.

The records change first, in one transaction that also notes the work left: partitions to drop and files to scrub.
If the process dies before that is done, the next removal or collection finishes it.
"""

import logging
from collections.abc import Iterable
from functools import partial

from videoevolve.core.codec import dumps
from videoevolve.core.errors import BrokenIndex, Damaged, DiskFull
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports.store import Partition
from videoevolve.core.videos import Video
from videoevolve.services.store.backends import Change
from videoevolve.services.store.cache import CACHE_BYTES, Age
from videoevolve.services.store.catalog import DUE, due_key, pinned
from videoevolve.services.store.database import (
    EVENT_LOGS,
    JOBS,
    META,
    SOURCES,
    VERSIONS,
    VIDEOS,
    Lease,
    StoredLayer,
    Tables,
    Ticket,
    blocking,
    entries,
)
from videoevolve.services.store.jobs import withdraw
from videoevolve.services.store.vectors import IDLE_SECONDS, VectorTables, mark_deleted

log = logging.getLogger(__name__)

UNSCRUBBED = "unscrubbed"
"""The counter of deletions whose rows may still be readable in the database's files."""


class Removal(VectorTables):
    """The store's methods that delete. A version is collected once no entry points to it and its lease has run out."""

    @blocking
    def delete_video(self, video_id: str) -> None:
        self.records.transact(partial(self._remove, video_id, None))
        self._sweep()

    @blocking
    def release(self, namespace: str) -> None:
        for video_id in self.records.rows(entries(namespace)):
            self.records.transact(partial(self._remove, video_id, namespace))
        self._collect()

    @blocking
    def collect(self) -> None:
        self._collect()

    @blocking
    def collect_due(self, limit: int) -> tuple[str, ...]:
        now = due_key(self.clock(), "")
        due = [key for key in self.records.rows(DUE, "", limit) if key < now]
        video_ids = tuple(dict.fromkeys(key.partition(":")[2] for key in due))
        if due:
            self._expire_each(video_ids)
            self.records.transact(lambda change: change.rows.update({(DUE, key): None for key in due}))
        self._sweep()
        return video_ids

    @blocking
    def settled_versions(self, video_id: str) -> tuple[Version, ...]:
        tables = Tables(video_id)
        if video_id in self._with_jobs() or any(video.progress.status != "ready" for video in self._entries(video_id)):
            return ()
        versions = [self.read(VERSIONS, version_id, Version) for version_id in self.records.rows(tables.leases)]
        stored = tuple(filter(None, versions))
        needed = {name for name, _ in _needed_layers(stored)}
        if any(layer.name not in needed for layer in self.layers(video_id)):
            return ()
        return stored

    @blocking
    def collect_versions(self, video_id: str) -> None:
        self._expire_if_readable(video_id, building=True)

    def _collect(self) -> None:
        self._expire_each(self.records.rows(VIDEOS))
        self._sweep()

    def _expire_each(self, video_ids: Iterable[str]) -> None:
        working = self._with_jobs()
        for video_id in video_ids:
            self._expire_if_readable(video_id, building=video_id in working)

    def _expire_if_readable(self, video_id: str, *, building: bool) -> None:
        """Runs `_expire`, unless a record is damaged. That one might name a memory, so nothing is deleted then."""
        try:
            self.records.transact(partial(self._expire, video_id, building))
        except Damaged as error:
            log.warning("nothing of video %s is collected: %s", video_id, error)

    def _with_jobs(self) -> set[str]:
        """The ids of the videos that have a job waiting or running."""
        return {ticket.video_id for ticket in self.read_all(JOBS, Ticket).values()}

    def _entries(self, video_id: str) -> list[Video]:
        """A video's entry in each namespace that holds it."""
        found = (self.read(entries(name), video_id, Video) for name in self.namespaces(video_id))
        return list(filter(None, found))

    def _sweep(self) -> None:
        """Erases what deletions left on disk.

        The deletions have already taken effect, so a failure only delays this.
        """
        try:
            if (deletions := self.read(META, UNSCRUBBED, int)) and self.records.scrub():
                self.records.transact(lambda change: self.add(change, UNSCRUBBED, -deletions))
            self.erase_deleted()
        except (DiskFull, BrokenIndex) as error:
            log.warning("deleted vectors will be erased later: %s", error)

    def _remove(self, video_id: str, namespace: str | None, change: Change) -> None:
        """Removes a video from one namespace, or with None from all. With its last entry, all its data goes too."""
        holders = self.namespaces(video_id)
        remaining = [name for name in holders if namespace not in (name, None)]
        for name in set(holders).difference(remaining):
            change.rows[entries(name), video_id] = None
        for job_id, ticket in self.read_all(JOBS, Ticket).items():
            if ticket.video_id == video_id and ticket.namespace not in remaining:
                withdraw(change, job_id, ticket)
        if remaining:
            change.rows[VIDEOS, video_id] = dumps(remaining)
        elif holders:
            tables = Tables(video_id)
            change.rows[VIDEOS, video_id] = change.rows[EVENT_LOGS, video_id] = change.rows[SOURCES, video_id] = None
            change.rows.update({(VERSIONS, version_id): None for version_id in self.records.rows(tables.leases)})
            for layer in self.layers(video_id):
                drop_layer(change, video_id, layer)
            change.dropped_tables += tables.fixed()
            change.rows.update({(DUE, key): None for key in self.records.rows(DUE) if key.endswith(f":{video_id}")})
            self.add(change, CACHE_BYTES, -sum(age.size for age in self.read_all(tables.cache_ages, Age).values()))
            self.add(change, UNSCRUBBED, 1)

    def _expire(self, video_id: str, building: bool, change: Change) -> None:
        """Deletes a video's expired versions, and the Bases, Deltas and layers that only they used."""
        tables, now = Tables(video_id), self.clock()
        videos = self._entries(video_id)
        named = {version_id for video in videos for version_id in pinned(video)}
        kept: list[Version] = []
        expired: list[Version] = []
        live = named | {name for name, lease in self.read_all(tables.leases, Lease).items() if lease.expires > now}
        for version_id in self.records.rows(tables.leases):
            if version_id not in live:
                change.rows[VERSIONS, version_id] = change.rows[tables.leases, version_id] = None
                expired += filter(None, [self.read_if_whole(VERSIONS, version_id, Version)])
            elif version := self.read(VERSIONS, version_id, Version):
                kept.append(version)

        contents = {name for version in kept for name in (version.base_id, version.delta_id)}
        for version in expired:
            for table, name in ((tables.bases, version.base_id), (tables.deltas, version.delta_id)):
                if name and name not in contents:
                    change.rows[table, name] = None

        # A build that is running, stopped or failed has parts and points that no version names yet.
        # No stored version names the layers of a live source either: they go when its footage is dropped.
        if building or any(video.progress.status != "ready" or video.live for video in videos):
            return
        needed = _needed_layers(kept)
        layers = self.layers(video_id)
        in_use = {layer.name for layer in layers if now - layer.used < IDLE_SECONDS}
        for layer in layers:
            if (layer.name, layer.embedder) not in needed and layer.name not in in_use:
                drop_layer(change, video_id, layer)


def _needed_layers(versions: Iterable[Version]) -> set[tuple[str, str]]:
    """The name and embedder of each layer that these versions use."""
    return {
        (name, embedder)
        for version in versions
        for name in filter(None, (version.base_key, version.delta_id, *version.track_keys))
        for embedder in ("", version.embedders.text, version.embedders.image)
    }


def drop_layer(change: Change, video_id: str, layer: StoredLayer) -> None:
    tables = Tables(video_id)
    change.rows[tables.layers, layer.key] = None
    if layer.embedder:
        mark_deleted(change, Partition(layer.embedder, video_id, layer.name))
    else:
        change.dropped_tables.append(tables.parts(layer.name))
