"""Brings the records of format 1 up to today's format. No model is called, and no vector or file is touched.

One transaction stamps the new format, so that the old release refuses the store, and lists the videos to migrate. Each
video then takes one transaction, which also removes it from the list. So a killed migration resumes where it stopped,
and several processes can work through the list together.
"""

import logging
from dataclasses import replace
from functools import partial
from typing import TypeVar

from videoevolve.core.codec import FORMAT_VERSION, content_id, dumps, loads_if_whole
from videoevolve.core.construction.saved_tracks import notes_part
from videoevolve.core.memory.format_1 import format_1_id, upgraded_base, upgraded_macro
from videoevolve.core.memory.hierarchy import cues_by_macro
from videoevolve.core.memory.records import Base, Macro, Track
from videoevolve.core.memory.tracks import split_screen_text, track_key, track_keys
from videoevolve.core.memory.versions import Memory, Version
from videoevolve.core.ports.store import Partition
from videoevolve.core.videos import Video
from videoevolve.library.ingest import pointer, subtitles_id
from videoevolve.services.store.backends import Change, Records
from videoevolve.services.store.database import (
    DELETED_PARTITIONS,
    META,
    UNMIGRATED,
    VERSIONS,
    VIDEOS,
    StoredLayer,
    Tables,
    entries,
)

log = logging.getLogger(__name__)

T = TypeVar("T")


def migrate(records: Records) -> None:
    records.transact(partial(_begin, records))
    video_ids = records.rows(UNMIGRATED)
    log.info("bringing %d videos up to format %d", len(video_ids), FORMAT_VERSION)
    for video_id in video_ids:
        records.transact(_VideoMigration(records, video_id).plan)


def _begin(records: Records, change: Change) -> None:
    if _read(records, META, "format", int) == FORMAT_VERSION:
        return
    change.rows[META, "format"] = dumps(FORMAT_VERSION)
    for video_id in records.rows(VIDEOS):
        change.rows[UNMIGRATED, video_id] = dumps(1)
    for key in records.rows(DELETED_PARTITIONS):
        if partition := _read(records, DELETED_PARTITIONS, key, Partition):
            change.rows[DELETED_PARTITIONS, key] = None
            change.rows[DELETED_PARTITIONS, content_id(partition)] = dumps(partition)


class _VideoMigration:
    """Migrates one video's rows, in every namespace. Ids do not change, so whatever names a version still finds it."""

    def __init__(self, records: Records, video_id: str) -> None:
        self._records, self._video_id, self._tables = records, video_id, Tables(video_id)

    def plan(self, change: Change) -> None:
        if not self._records.has(UNMIGRATED, self._video_id):
            return
        change.rows[UNMIGRATED, self._video_id] = None
        namespaces = _read(self._records, VIDEOS, self._video_id, list[str]) or []
        videos = [_read(self._records, entries(namespace), self._video_id, Video) for namespace in namespaces]
        published = [(video, video.published) for video in videos if video and video.published]
        versions = self._old_versions()
        with_subtitles = {old.version_id for _, old in published if old.subtitles_id}
        subtitled = {version.base_key for version in versions.values() if version.id in with_subtitles}
        bases = self._upgrade_bases(change, versions, subtitled)
        for video, old in published:
            version = versions.get(old.version_id)
            if version and (base := bases.get(version.base_id)):
                new = pointer(version, Memory(base), subtitles_id(base.subtitles))
                entry = replace(video, published=replace(new, strategy=old.strategy))
                change.rows[entries(video.namespace), video.id] = dumps(entry)
        self._move_parts(change, list(bases.values()))

    def _old_versions(self) -> dict[str, Version]:
        stored = (_read(self._records, VERSIONS, name, Version) for name in self._records.rows(self._tables.leases))
        return {version.id: version for version in stored if version and version.format == 1}

    def _upgrade_bases(self, change: Change, versions: dict[str, Version], subtitled: set[str]) -> dict[str, Base]:
        """Upgrades the Bases, and returns them by id. `subtitled` has the keys of those with the user's subtitles."""
        bases = {}
        for base_id in {version.base_id for version in versions.values()}:
            if base := _read(self._records, self._tables.bases, base_id, Base):
                bases[base_id] = upgraded_base(base, base.key in subtitled)
                change.rows[self._tables.bases, base_id] = dumps(bases[base_id])
        for version in versions.values():
            if base := bases.get(version.base_id):
                change.rows[VERSIONS, version.id] = dumps(replace(version, track_keys=track_keys(base)))
        return bases

    def _move_parts(self, change: Change, bases: list[Base]) -> None:
        """Moves a build's saved parts from the Base's key, where format 1 kept them, to their tracks' keys."""
        for key in {base.key for base in bases}:
            layer = _read(self._records, self._tables.layers, StoredLayer(key, "").key, StoredLayer)
            if layer is None:
                continue
            parts = self._records.rows(self._tables.parts(key))
            for base in (base for base in bases if base.key == key):
                for track, name, data in _track_parts(base, parts):
                    moved = replace(layer, name=track_key(self._video_id, base.recipe, track))
                    change.rows[self._tables.parts(moved.name), name] = data
                    change.rows[self._tables.layers, moved.key] = dumps(moved)
            change.rows[self._tables.layers, layer.key] = None
            change.dropped_tables.append(self._tables.parts(key))


def _track_parts(base: Base, parts: dict[str, bytes]) -> list[tuple[Track, str, bytes]]:
    """The track, the new name and the content of each saved part that agrees with this Base's transcript."""
    found: list[tuple[Track, str, bytes]] = []
    found += [("speech", name, data) for name, data in parts.items() if name.startswith("speech")]
    for index, cues in enumerate(cues_by_macro(base.transcript.cues, len(base.macros))):
        old_cues = [{"start": cue.start, "end": cue.end, "text": cue.text} for cue in cues]
        if saved := loads_if_whole(parts.get(f"macro-{index}-{format_1_id(old_cues)}"), Macro):
            macro = upgraded_macro(saved, base.recipe)
            found.append(("notes", notes_part(index, cues), dumps(split_screen_text(macro)[0])))
    return found


def _read(records: Records, table: str, key: str, kind: type[T]) -> T | None:
    """A row's value, or None if it is missing or damaged. A damaged row is left alone, so the others still open."""
    return loads_if_whole(records.get(table, key), kind)
