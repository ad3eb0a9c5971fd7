"""A memory as one file: a zip of `memory.json` and its keyframes, numbered in the memory's order.

No name from the file is ever used as a path. Vectors stay behind: whoever imports embeds with their own models.
"""

import asyncio
import io
import re
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from PIL import Image

from videoevolve.core.codec import FORMAT_VERSION, content_id, dumps, loads
from videoevolve.core.construction.indexing import index_memory
from videoevolve.core.errors import Conflict, InputError, TooLarge
from videoevolve.core.limits import MAX_DURATION, MAX_PIXELS
from videoevolve.core.media import Frame, Media
from videoevolve.core.memory.documents import documents
from videoevolve.core.memory.hierarchy import macro_spans
from videoevolve.core.memory.records import Keyframe
from videoevolve.core.memory.versions import Memory, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.videos import LIBRARY, Video
from videoevolve.library.catalog import Catalog, display_name
from videoevolve.library.disk import replacing
from videoevolve.library.ingest import VERSION_TTL, pointer

MANIFEST = "memory.json"
MAX_MANIFEST_BYTES = 256 * 2**20
MAX_PICTURE_BYTES = 32 * 2**20
BATCH = 64
HEX_ID = re.compile(r"[0-9a-f]{32}")
PLAIN_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Format:
    format: int


@dataclass(frozen=True, slots=True)
class Manifest(Format):
    name: str
    media: Media
    subtitles_id: str
    memory: Memory


async def export_memory(services: Services, video: Video, path: Path) -> None:
    if video.published is None:
        raise Conflict(f"{video.name} has no finished memory to export")
    memory = await load_memory(services.store, await services.store.get_version(video.published.version_id))
    manifest = Manifest(FORMAT_VERSION, video.name, video.media, video.published.subtitles_id, memory)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        await asyncio.to_thread(lambda: archive.writestr(MANIFEST, dumps(manifest), zipfile.ZIP_DEFLATED))
        for batch in _batches(memory):
            frames = await services.frames.keyframes(video.id, tuple(keyframe.id for keyframe in batch.values()))
            for member, frame in zip(batch, frames, strict=True):
                archive.writestr(member, frame.jpeg)


async def import_memory(services: Services, catalog: Catalog, path: Path, replace_old: bool) -> str:
    """Returns the video's id. The whole file is checked before anything is stored."""
    store = services.store
    with _readable():
        archive = await asyncio.to_thread(zipfile.ZipFile, path)
    with archive:
        manifest = await asyncio.to_thread(_checked, archive, path.stat().st_size)
        media, memory = manifest.media, manifest.memory
        async with catalog.arriving(media.id):
            video = await store.add_video(Video(media.id, LIBRARY, display_name(manifest.name), media, time.time()))
            if video.published and not replace_old:
                raise Conflict(f"the library has a memory of {video.name} already; pass --replace to replace it")
            for batch in _batches(memory):
                await services.frames.put_keyframes(media.id, await asyncio.to_thread(_frames, archive, batch))
            version = await index_memory(services, memory, ttl=VERSION_TTL)
            replaces = video.published.version_id if video.published else None
            await store.publish(LIBRARY, media.id, pointer(version, memory, manifest.subtitles_id), replaces)
    return media.id


def _checked(archive: zipfile.ZipFile, size: int) -> Manifest:
    with _readable():
        data = _read(archive, MANIFEST, MAX_MANIFEST_BYTES)
        if loads(data, Format).format > FORMAT_VERSION:
            raise InputError("this memory was exported by a newer release; upgrade to import it")
        manifest = loads(data, Manifest)
        if fault := next(_faults(manifest), None):
            raise ValueError(fault)
        if sum(member.file_size for member in archive.infolist()) > size + len(data):
            raise ValueError("its pictures unpack to more than the file holds")
    for batch in _batches(manifest.memory):
        _frames(archive, batch)
    return manifest


def _faults(manifest: Manifest) -> Iterator[str]:
    """What the rest of the system takes for granted in a memory of its own making."""
    media, base, delta = manifest.media, manifest.memory.base, manifest.memory.delta
    if (
        not all(map(HEX_ID.fullmatch, (media.id, base.key, delta.id if delta else base.id)))
        or base.video_id != media.id
    ):
        yield "an id is not valid"
    if base.id != content_id(replace(base, id="")) or (delta and delta.base_id != base.id):
        yield "its records were changed after they were written"
    if not 0 < media.duration <= MAX_DURATION or base.root.duration != media.duration:
        yield "its duration is out of range"
    if not all(0 <= number < 2**48 for number in (media.width, media.height, media.size)):
        yield "its size is out of range"
    grid = [(f"m{index}", span.start, span.end) for index, span in enumerate(macro_spans(media.duration))]
    if [(macro.id, macro.start, macro.end) for macro in base.macros] != grid:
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
    spans += [(group.start, group.end) for group in base.supers]
    if not all(0 <= start <= end <= 2 * MAX_DURATION for start, end in spans):
        yield "a record's time is out of range"


def _batches(memory: Memory) -> Iterator[dict[str, Keyframe]]:
    keyframes = [keyframe for macro in memory.base.macros for keyframe in macro.keyframes]
    for first in range(0, len(keyframes), BATCH):
        yield {f"keyframes/{n}.jpg": keyframe for n, keyframe in enumerate(keyframes[first : first + BATCH], first)}


def _frames(archive: zipfile.ZipFile, batch: dict[str, Keyframe]) -> tuple[Frame, ...]:
    frames = []
    with _readable():
        for member, keyframe in batch.items():
            jpeg = _read(archive, member, MAX_PICTURE_BYTES)
            picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
            width, height = picture.size
            if width * height > MAX_PIXELS:
                raise TooLarge(f"{member} is larger than 8K")
            picture.draft("L", (1, 1))  # decoding at an eighth of the size is enough to find a broken picture
            picture.load()
            frames.append(Frame(keyframe.id, keyframe.time, width, height, jpeg))
    return tuple(frames)


def _read(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    member = archive.getinfo(name)
    if member.file_size > limit:
        raise TooLarge(f"{name} in the memory is larger than {limit // 2**20} MB")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without bound
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (
        *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError, Image.DecompressionBombError),
        *(KeyError, ValueError, OverflowError, OSError, EOFError, RuntimeError),
    ) as error:
        raise InputError(f"this is not a whole exported memory: {error}") from None
