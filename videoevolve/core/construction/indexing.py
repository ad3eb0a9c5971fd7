"""A version's vectors: the Base's points, and those that its Delta adds or changes."""

import asyncio
from collections.abc import Iterable

from videoevolve.core.codec import FORMAT_VERSION, content_id
from videoevolve.core.errors import VersionGone
from videoevolve.core.media import Vectors
from videoevolve.core.memory.documents import Document, base_documents, delta_documents, keyframe_documents
from videoevolve.core.memory.records import Base
from videoevolve.core.memory.versions import Memory, Version, version_of
from videoevolve.core.ports import Embedding, Services, Store
from videoevolve.core.ports.store import Partition

TEXT_BATCH = 256
IMAGE_BATCH = 32


def point_key(video_id: str, document: Document) -> str:
    """The key of a document's vector. Documents of one type with the same text share it."""
    return content_id(video_id, document.type, document.id if document.type == "keyframe" else document.text)


def text_partitions(version: Version) -> tuple[Partition, ...]:
    """The partitions of a version's text vectors: the Base's, then the Delta's if there is one."""
    layers = filter(None, (version.base_key, version.delta_id))
    return tuple(Partition(version.embedders.text, version.video_id, layer) for layer in layers)


def image_partition(version: Version) -> Partition:
    return Partition(version.embedders.image, version.video_id, version.base_key)


async def index_memory(
    services: Services, memory: Memory, *, ttl: float, draft: bool = False, coverage: float = 1.0
) -> Version:
    """Embed what is missing, then store the version. Nothing is published."""
    version = version_of(memory, await services.embedding.describe(), draft, coverage)
    await embed_missing(services, version, memory)
    try:
        await services.store.put_version(version, None, memory.delta, ttl)
    except VersionGone:  # only the first version of a Base has to carry it
        await services.store.put_version(version, memory.base, memory.delta, ttl)
    return version


async def index_part(services: Services, part: Base) -> None:
    """Embed a Base of only some Macros. Every later version with the same key finds those vectors in place."""
    memory = Memory(part)
    await embed_missing(services, version_of(memory, await services.embedding.describe()), memory)


async def missing_vectors(store: Store, version: Version, memory: Memory) -> int:
    """How many vectors a version has lost. An older format's text vectors are made on first use, and do not count."""
    found = await _missing(store, version, memory)
    if version.format < FORMAT_VERSION:
        found = [(partition, missing) for partition, missing in found if missing[0].type == "keyframe"]
    return sum(len(missing) for _, missing in found)


async def embed_new_texts(
    store: Store, embedding: Embedding, partition: Partition, documents: Iterable[Document]
) -> None:
    """Embed those of the documents whose text has no vector in the partition yet."""
    wanted = {point_key(partition.video_id, document): document for document in documents if document.text}
    missing = await store.missing_points(partition, tuple(wanted)) if wanted else ()
    await embed_texts(store, embedding, partition, [wanted[key] for key in missing])


async def embed_missing(services: Services, version: Version, memory: Memory) -> None:
    for partition, missing in await _missing(services.store, version, memory):
        if missing[0].type == "keyframe":
            await _embed_keyframes(services, partition, missing)
        else:
            await embed_texts(services.store, services.embedding, partition, missing)


async def embed_texts(store: Store, embedding: Embedding, partition: Partition, documents: list[Document]) -> None:
    for first in range(0, len(documents), TEXT_BATCH):
        batch = documents[first : first + TEXT_BATCH]
        await put_vectors(
            store, partition, batch, await embedding.embed_documents(partition.embedder, tuple(it.text for it in batch))
        )


async def _embed_keyframes(services: Services, partition: Partition, documents: list[Document]) -> None:
    for first in range(0, len(documents), IMAGE_BATCH):
        batch = documents[first : first + IMAGE_BATCH]
        frames = await services.frames.keyframes(partition.video_id, tuple(each.id for each in batch))
        vectors = await services.embedding.embed_images(partition.embedder, tuple(each.jpeg for each in frames))
        await put_vectors(services.store, partition, batch, vectors)


async def put_vectors(store: Store, partition: Partition, documents: list[Document], vectors: Vectors) -> None:
    keys = tuple(point_key(partition.video_id, each) for each in documents)
    await store.put_points(partition, keys, tuple(each.type for each in documents), vectors)


async def _missing(store: Store, version: Version, memory: Memory) -> list[tuple[Partition, list[Document]]]:
    found = []
    for partition, wanted in await asyncio.to_thread(_points, version, memory):
        if wanted and (missing := await store.missing_points(partition, tuple(wanted))):
            found.append((partition, [wanted[key] for key in missing]))
    return found


def _points(version: Version, memory: Memory) -> list[tuple[Partition, dict[str, Document]]]:
    def keyed(chosen: Iterable[Document]) -> dict[str, Document]:
        return {point_key(version.video_id, each): each for each in chosen if each.text or each.type == "keyframe"}

    layers = [keyed(base_documents(memory.base)), keyed(delta_documents(memory))]
    points = list(zip(text_partitions(version), layers, strict=False))
    if version.embedders.image:
        points.append((image_partition(version), keyed(keyframe_documents(memory.base))))
    return points
