"""Text vectors from an OpenAI-compatible server."""

from collections.abc import Sequence

import numpy as np

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import ModelRejected
from videoevolve.core.media import Vectors
from videoevolve.engines.endpoint import Endpoint
from videoevolve.settings import EmbeddingSettings

BATCH = 32
"""The texts in one request. It is the most that Text Embeddings Inference takes by default."""
CONCURRENCY = 4
MAX_CHARS = 2000


class ServedModel:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._model = settings.model
        self._endpoint = Endpoint(settings.url, settings.api_key, concurrency=CONCURRENCY)

    async def encode(self, texts: Sequence[str]) -> list[Vectors]:
        batches = [texts[first : first + BATCH] for first in range(0, len(texts), BATCH)]
        return [vector for vectors in await map_bounded(self._post, batches, CONCURRENCY) for vector in vectors]

    async def close(self) -> None:
        await self._endpoint.close()

    async def _post(self, texts: Sequence[str]) -> list[Vectors]:
        inputs = [text[:MAX_CHARS] or " " for text in texts]  # servers refuse an empty string
        reply = await self._endpoint.post("/v1/embeddings", {"model": self._model, "input": inputs})
        try:
            # Gemini leaves out an index of 0, so a row without one is taken to be in its place.
            rows = {row.get("index", place): row["embedding"] for place, row in enumerate(reply["data"])}
            vectors = np.array([rows[index] for index in range(len(texts))], np.float32)
        except (AttributeError, KeyError, TypeError, ValueError):
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise ModelRejected(f"The embedding server did not return one vector for each text from {self._model}")
        return list(vectors)
