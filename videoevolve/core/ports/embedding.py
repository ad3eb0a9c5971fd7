"""The port of the embedding service."""

from typing import Protocol

from videoevolve.core.media import Vectors
from videoevolve.core.memory.versions import Embedders
from videoevolve.core.ports.reading import Reading


class Embedding(Reading, Protocol):
    """Turns texts and pictures into vectors. Each call names its `model`, which is the one that made the index.

    A model that is neither configured nor on disk raises BrokenIndex.
    """

    async def describe(self) -> Embedders:
        """The configured models. Loads none."""

    async def embed_documents(self, model: str, texts: tuple[str, ...]) -> Vectors: ...

    async def embed_queries(self, model: str, texts: tuple[str, ...]) -> Vectors: ...

    async def embed_images(self, model: str, jpegs: tuple[bytes, ...]) -> Vectors: ...

    async def embed_captions(self, model: str, texts: tuple[str, ...]) -> Vectors:
        """Vectors of texts in the image model's space, for finding pictures by words."""
