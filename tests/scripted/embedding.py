"""An embedder with no model: texts that share words are close, and so are pictures and the names of their colours."""

import re
import zlib

import numpy as np

from tests.scripted.reading import ScriptedReading
from tests.scripted.writer import colour_of
from videoevolve.core.memory.versions import Embedders

WIDTH = 256


class HashEmbedding(ScriptedReading):
    """`calls` holds `(method, inputs)` for each call. Pass `image=""` for no keyframe vectors."""

    def __init__(self, text="hash-text", image="hash-image"):
        super().__init__()
        self.embedders = Embedders(text, image)
        self.calls = []

    async def describe(self):
        return self.embedders

    async def embed_documents(self, model, texts):
        self.calls.append(("embed_documents", texts))
        return bags_of_words(texts)

    async def embed_queries(self, model, texts):
        self.calls.append(("embed_queries", texts))
        return bags_of_words(texts)

    async def embed_images(self, model, jpegs):
        self.calls.append(("embed_images", tuple(zlib.crc32(jpeg) for jpeg in jpegs)))
        return bags_of_words([colour_of(jpeg) for jpeg in jpegs])

    async def embed_captions(self, model, texts):
        self.calls.append(("embed_captions", texts))
        return bags_of_words(texts)

    async def close(self):
        pass


def bags_of_words(texts):
    vectors = np.zeros((len(texts), WIDTH), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in set(re.findall(r"\w+", text.casefold())) or {""}:
            vector[zlib.crc32(word.encode()) % WIDTH] += 1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
