"""The embedding service: each model is loaded when first used, and concurrent calls share its batches."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from cachetools import LRUCache

from videoevolve.core.errors import BrokenIndex
from videoevolve.core.media import Vectors
from videoevolve.core.memory.versions import Embedders
from videoevolve.engines.microbatch import MicroBatcher
from videoevolve.services.embedding.local import CaptionTower, PictureTower, SentenceModel
from videoevolve.services.embedding.reading import ReadingService
from videoevolve.settings import EmbeddingSettings

if TYPE_CHECKING:
    from videoevolve.services.embedding.served import ServedModel

Kind = Literal["text", "picture", "caption"]
Encoder = Callable[[Sequence[Any]], Awaitable[list[Vectors]]]

CACHE_BYTES = 32 * 2**20


class EmbeddingService(ReadingService):
    def __init__(self, settings: EmbeddingSettings) -> None:
        super().__init__(settings)
        self._settings = settings
        self._encoders: dict[tuple[Kind, str], Encoder] = {}
        self._served: ServedModel | None = None
        self._recent: LRUCache[tuple[Kind, str, str], Vectors] = LRUCache(CACHE_BYTES, getsizeof=lambda v: v.nbytes)

    async def describe(self) -> Embedders:
        return Embedders(self._settings.model, self._settings.image_model)

    async def embed_documents(self, model: str, texts: tuple[str, ...]) -> Vectors:
        return await self._embed_texts("text", model, texts)

    async def embed_queries(self, model: str, texts: tuple[str, ...]) -> Vectors:
        prefix = self._settings.query_prefix if model == self._settings.model else ""
        return await self._embed_texts("text", model, tuple(prefix + text for text in texts))

    async def embed_images(self, model: str, jpegs: tuple[bytes, ...]) -> Vectors:
        return _unit_rows(await self._encoder("picture", model)(jpegs))

    async def embed_captions(self, model: str, texts: tuple[str, ...]) -> Vectors:
        return await self._embed_texts("caption", model, texts)

    async def close(self) -> None:
        if self._served:
            await self._served.close()

    async def _embed_texts(self, kind: Kind, model: str, texts: tuple[str, ...]) -> Vectors:
        found = {text: self._recent[kind, model, text] for text in texts if (kind, model, text) in self._recent}
        # In order of length, so that a batch holds little padding.
        if new := sorted(set(texts) - found.keys(), key=lambda text: (len(text), text)):
            for text, vector in zip(new, await self._encoder(kind, model)(new), strict=True):
                found[text] = self._recent[kind, model, text] = vector.copy()
        return _unit_rows([found[text] for text in texts])

    def _encoder(self, kind: Kind, model: str) -> Encoder:
        if not model:
            raise BrokenIndex("No embedding model is named")
        if (kind, model) not in self._encoders:
            self._encoders[kind, model] = self._open(kind, model)
        return self._encoders[kind, model]

    def _open(self, kind: Kind, model: str) -> Encoder:
        """An encoder for this model. One that the settings do not name, such as an older index's, must be on disk."""
        if kind == "picture":
            return MicroBatcher(PictureTower(model, model == self._settings.image_model).encode, 8)
        if kind == "caption":
            return MicroBatcher(CaptionTower(model, model == self._settings.image_model).encode, 16)
        if model == self._settings.model and self._settings.url:
            from videoevolve.services.embedding.served import ServedModel

            self._served = ServedModel(self._settings)
            return self._served.encode
        return MicroBatcher(SentenceModel(model, model == self._settings.model).encode, 32)


def _unit_rows(vectors: Sequence[Vectors]) -> Vectors:
    if not vectors:
        return np.zeros((0, 0), np.float32)
    rows = np.stack(vectors).astype(np.float32)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return rows
