"""A memory as one file: a zip of `memory.json` and its keyframes, numbered in the memory's order.

Vectors stay behind: whoever imports embeds with their own models.
"""

import asyncio
import io
import re
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from PIL import Image

from videoevolve.core.codec import FORMAT_VERSION, content_id, dumps, loads
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.errors import Conflict, InputError, TooLarge
from videoevolve.core.limits import MAX_DURATION, MAX_PIXELS
from videoevolve.core.media import Frame, Media, file_segments
from videoevolve.core.memory.documents import documents
from videoevolve.core.memory.format_1 import format_1_id, upgraded_base
from videoevolve.core.memory.hierarchy import macro_index, macro_spans
from videoevolve.core.memory.records import MACRO_SECONDS, Base, Keyframe
from videoevolve.core.memory.versions import Memory, load_memory, with_own_id
from videoevolve.core.ports import Services
from videoevolve.core.videos import LIBRARY, Video
from videoevolve.library.archive_file import MANIFEST, ArchiveReader, ArchiveWriter
from videoevolve.library.catalog import Catalog, display_name
from videoevolve.library.disk import replacing
from videoevolve.library.ingest import VERSION_TTL, publish, subtitles_id

MAX_MANIFEST_BYTES = 256 * 2**20
MAX_PICTURE_BYTES = 32 * 2**20
MAX_PACKING_RATIO = 100
"""The most that an export's pictures may unpack to, in multiples of its size. Blank ones reach about twenty."""
MAX_LIVE_SECONDS, MAX_ORIGIN = 1e9, 1e10
"""Bounds on a live source's clock that keep its times within the calendar: 30 years, and the year 2286."""
BATCH = 64
HEX_ID = re.compile(r"[0-9a-f]{32}")
PLAIN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


@dataclass(frozen=True, slots=True)
class ArchiveFormat:
    """The one field that every format's manifest has, which is read first."""

    format: int


@dataclass(frozen=True, slots=True)
class Manifest(ArchiveFormat):
    """The content of an export's `memory.json`."""

    name: str
    media: Media
    memory: Memory


@dataclass(frozen=True, slots=True)
class Format1Details:
    """What else a manifest of format 1 has: whether the user supplied subtitles, and its Base as it was hashed."""

    subtitles_id: str
    memory: dict[str, dict[str, Any] | None]


async def export_memory(services: Services, video: Video, path: Path) -> None:
    if video.published is None:
        raise Conflict(f"{video.name} has no finished memory to export")
    memory = await load_memory(services.store, await services.store.get_version(video.published.version_id))
    media = video.media
    if video.live:
        media, memory = await asyncio.to_thread(_snapshot, media, memory.base)
    elif not memory.base.segments:  # a full disk has put off its migration
        memory = replace(memory, base=upgraded_base(memory.base, bool(video.published.subtitles_id)))
    manifest = Manifest(FORMAT_VERSION, video.name, media, memory)
    with replacing(path) as file, closing(ArchiveWriter(file)) as archive:
        await asyncio.to_thread(lambda: archive.add(MANIFEST, dumps(manifest), compress=True))
        for batch in _batches(memory):
            frames = await services.frames.keyframes(video.id, tuple(keyframe.id for keyframe in batch.values()))
            for member, frame in zip(batch, frames, strict=True):
                archive.add(member, frame.jpeg)


def _snapshot(media: Media, base: Base) -> tuple[Media, Memory]:
    """What a live source holds now, as a finished video with an id of its own. It keeps the source's clock."""
    media = replace(media, id=content_id(base.id))
    base = replace(base, key=media.id, video_id=media.id, segments=file_segments(media))
    return media, with_own_id(Memory(base))


async def import_memory(services: Services, catalog: Catalog, path: Path, replace_old: bool) -> str:
    """Imports an export, and returns the video's id. The whole file is checked before anything is stored."""
    store = services.store
    with _readable():
        opened = await asyncio.to_thread(zipfile.ZipFile, path)
    with opened:
        with _readable():
            archive = ArchiveReader(opened)
        manifest = await asyncio.to_thread(_checked, archive, path.stat().st_size)
        media, memory = manifest.media, await asyncio.to_thread(with_own_id, manifest.memory)
        async with catalog.arriving(media.id):
            video = await store.add_video(Video(media.id, LIBRARY, display_name(manifest.name), media, time.time()))
            if video.published and not replace_old:
                raise Conflict(f"the library has a memory of {video.name} already; pass --replace to replace it")
            for batch in _batches(memory):
                await services.frames.put_keyframes(media.id, await asyncio.to_thread(_frames, archive, batch))
            version = await index_memory(services, memory, ttl=VERSION_TTL)
            await publish(store, video, version, memory, subtitles_id(memory.base.subtitles))
    return media.id


def _checked(archive: ArchiveReader, size: int) -> Manifest:
    with _readable():
        manifest = _manifest(archive)
        if fault := next(_faults(manifest), None):
            raise ValueError(fault)
        unpacked = sum(archive.size(member) for batch in _batches(manifest.memory) for member in batch)
        if unpacked > MAX_PACKING_RATIO * size:
            raise ValueError(f"its pictures unpack to more than {MAX_PACKING_RATIO} times the file's size")
    for batch in _batches(manifest.memory):
        _frames(archive, batch)
    return manifest


def _manifest(archive: ArchiveReader) -> Manifest:
    """The manifest in today's format, once its bytes are known to be those that were written."""
    data = archive.read(MANIFEST, MAX_MANIFEST_BYTES)
    written_in = loads(data, ArchiveFormat).format
    if written_in > FORMAT_VERSION:
        raise InputError("this memory was exported by a newer release; upgrade to import it")
    if written_in > 1:
        archive.require_checksums()
        archive.check(MANIFEST, data)
        return loads(data, Manifest)
    manifest, details = loads(data, Manifest), loads(data, Format1Details)
    if manifest.memory.base.id != format_1_id((details.memory["base"] or {}) | {"id": ""}):
        raise ValueError("its records were changed after they were written")
    base = upgraded_base(manifest.memory.base, bool(details.subtitles_id))
    return replace(manifest, memory=replace(manifest.memory, base=base))


def _faults(manifest: Manifest) -> Iterator[str]:
    """Checks an imported memory for what the rest of the system takes for granted in one that it built."""
    media, base, delta = manifest.media, manifest.memory.base, manifest.memory.delta
    if (
        not all(map(HEX_ID.fullmatch, (media.id, base.key, delta.id if delta else base.id)))
        or base.video_id != media.id
    ):
        yield "an id is not valid"
    if delta and delta.base_id != base.id:
        yield "its Delta belongs to another Base"
    origin = base.root.origin
    longest = MAX_DURATION if origin is None else MAX_LIVE_SECONDS
    if not 0 <= base.root.start < media.duration <= longest or base.root.duration != media.duration:
        yield "its duration is out of range"
    if not 0 <= (origin or 0) <= MAX_ORIGIN or base.block_seconds < 0:
        yield "its clock is out of range"
    if base.segments != file_segments(media):
        yield "its segments do not cover the video"
    if not all(0 <= number < 2**48 for number in (media.width, media.height, media.size)):
        yield "its size is out of range"
    if [(macro.id, macro.start, macro.end) for macro in base.macros] != _grid(base):
        yield "its Macros do not cover the video"
    macro_ids = sorted(macro.id for macro in base.macros)
    if sorted(member for group in base.supers for member in group.macro_ids) != macro_ids:
        yield "its Supers do not hold each Macro once"
    if delta and not {record.macro_id for record in delta.records} <= set(macro_ids):
        yield "its Delta refers to a Macro that is not there"
    keyframes = [keyframe for macro in base.macros for keyframe in macro.keyframes]
    if not all(PLAIN_ID.fullmatch(each.id) and 0 <= each.time <= media.duration for each in keyframes):
        yield "a keyframe is not valid"
    spans = [(each.start, each.end) for each in documents(manifest.memory)]
    spans += [(cue.start, cue.end) for cue in base.transcript.cues]
    spans += [(group.start, group.end) for group in base.supers]
    if not all(0 <= start <= end <= 2 * longest for start, end in spans):
        yield "a record's time is out of range"


def _grid(base: Base) -> list[tuple[str, float, float]]:
    """The id and times that each Macro must have. A live source has none where nothing was recorded."""
    duration = base.root.duration
    if base.root.origin is None:
        starts = [span.start for span in macro_spans(duration)]
    else:
        starts = sorted({macro_index(each.start) * MACRO_SECONDS for each in base.macros if 0 <= each.start < duration})
    return [(f"m{macro_index(start)}", start, min(start + MACRO_SECONDS, duration)) for start in starts]


def _batches(memory: Memory) -> Iterator[dict[str, Keyframe]]:
    keyframes = [keyframe for macro in memory.base.macros for keyframe in macro.keyframes]
    for first in range(0, len(keyframes), BATCH):
        yield {f"keyframes/{n}.jpg": keyframe for n, keyframe in enumerate(keyframes[first : first + BATCH], first)}


def _frames(archive: ArchiveReader, batch: dict[str, Keyframe]) -> tuple[Frame, ...]:
    frames = []
    with _readable():
        for member, keyframe in batch.items():
            jpeg = archive.read(member, MAX_PICTURE_BYTES)
            picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
            width, height = picture.size
            if width * height > MAX_PIXELS:
                raise TooLarge(f"{member} is larger than 8K")
            picture.draft("L", (1, 1))  # decoding at an eighth of the size is enough to find a broken picture
            picture.load()
            frames.append(Frame(keyframe.id, keyframe.time, width, height, jpeg))
    return tuple(frames)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (
        *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError, Image.DecompressionBombError),
        *(KeyError, ValueError, OverflowError, OSError, EOFError, RuntimeError),
    ) as error:
        raise InputError(f"this is not a whole exported memory: {error}") from None
