"""The vectors of a live source's new chunks."""

import math
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.construction.indexing import (
    embed_missing,
    embed_texts,
    image_partition,
    point_key,
    put_vectors,
    text_partitions,
)
from videoevolve.core.live.composition import compose
from videoevolve.core.live.types import Chunk
from videoevolve.core.live.versions import LiveVersionId, live_version
from videoevolve.core.media import Cue, Frame, Vectors
from videoevolve.core.memory.documents import base_documents, keyframe_document
from videoevolve.core.memory.records import MACRO_SECONDS, Keyframe
from videoevolve.core.memory.versions import Version, load_memory
from videoevolve.core.ports import Services
from videoevolve.core.videos import Video


class ChunkIndexer:
    """Puts each chunk's vectors in the newest block. It remembers no more than a block's worth of them."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._layer = ""
        self._keys: set[str] = set()
        """The texts that have a point in that block."""
        self._cues: tuple[Cue, ...] = ()
        """The latest block's speech, whose last passages change as more is said."""

    async def embed_frames(self, video: Video, macro: int, frames: Sequence[Frame]) -> dict[str, Vectors]:
        """Returns the vectors of the frames that are not repeats, by id."""
        partition = image_partition(_from_macro(video, macro))
        distinct = [frame for frame in frames if not frame.repeat]
        if not (partition.embedder and distinct):
            return {}
        vectors = await self._services.embedding.embed_images(partition.embedder, tuple(each.jpeg for each in distinct))
        documents = [keyframe_document(Keyframe(frame.id, frame.time), "", frame.time) for frame in distinct]
        await put_vectors(self._services.store, partition, documents, vectors)
        return {frame.id: vector for frame, vector in zip(distinct, vectors, strict=True)}

    async def embed_texts(self, video: Video, chunk: Chunk) -> None:
        assert video.live
        newest = _from_macro(video, max(chunk.macro, int((video.media.duration - 1e-4) // MACRO_SECONDS)))
        if newest.base_key != self._layer:
            self._layer, self._keys = newest.base_key, set()
        cues = (*self._cues, *chunk.cues) if chunk.cues else ()
        whole = live_version(video, replace(LiveVersionId.latest(video), end=(chunk.macro + 1) * MACRO_SECONDS))
        base = compose(whole, video.live, [replace(chunk, cues=cues)])
        wanted = {point_key(video.id, each): each for each in base_documents(base) if each.text}
        new = [document for key, document in wanted.items() if key not in self._keys]
        await embed_texts(self._services.store, self._services.embedding, text_partitions(newest)[0], new)
        self._keys |= wanted.keys()
        if cues:
            block = cues[-1].start // video.live.block_seconds
            self._cues = tuple(dict.fromkeys(cue for cue in cues if cue.start // video.live.block_seconds == block))


async def restore_vectors(services: Services, video: Video) -> None:
    """Make again the vectors that a source has lost. The newest block goes first, as it owns the texts it shares."""
    assert video.live
    latest, length = LiveVersionId.latest(video), video.live.block_seconds
    for block in reversed(range(int(latest.start // length), math.ceil(latest.end / length))):
        version = live_version(video, latest.between(block * length, (block + 1) * length - MACRO_SECONDS))
        await embed_missing(services, version, await load_memory(services.store, version))


def _from_macro(video: Video, macro: int) -> Version:
    """A version that starts at a Macro, whose partitions are those of the Macro's block."""
    return live_version(video, replace(LiveVersionId.latest(video), start=macro * MACRO_SECONDS))
