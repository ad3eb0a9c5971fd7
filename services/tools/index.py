"""The search index of one layer: all that ranking needs, without the documents themselves.

It is small enough to be kept in memory for a whole library, and is cached in the store.
"""

import inspect
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from videoevolve.core.codec import content_id
from videoevolve.core.construction.indexing import point_key
from videoevolve.core.memory.digests import macro_digests
from videoevolve.core.memory.documents import Document
from videoevolve.core.memory.passages import passages
from videoevolve.core.retrieval.ranking import Floats, Places
from videoevolve.core.terms import terms
from videoevolve.services.tools.keywords import Counts, Postings, in_smallest_type
from videoevolve.services.tools.views import TYPES, Layer

KEYFRAME = TYPES.index("keyframe")

Halves = NDArray[np.uint64]
"""Halves of points' keys. A key is 128 bits, held as a head and a tail; the head alone tells points apart."""


@dataclass(frozen=True, slots=True)
class LayerIndex:
    """Arrays with a row for each of a layer's documents, and the map from its vectors' keys back to rows."""

    postings: Postings
    starts: Floats
    ends: Floats
    types: NDArray[np.int8]
    hides: Places
    """The rows of the Base's layer that this one, a Delta's, replaces."""
    heads: Halves
    """The heads of the vectors' keys, sorted. `tails` has their other halves, and `keyed` their rows."""
    tails: Halves
    keyed: Counts
    points: Places
    """How many distinct vectors it has of each type."""
    checked: set[str] = field(default_factory=set, init=False)
    """The embedders whose vectors were all found."""

    @classmethod
    def of(cls, video_id: str, layer: Layer, under: Layer | None = None) -> Self:
        documents = layer.documents
        hides = np.array([under.rows[name] for name in layer.rows if name in under.rows] if under else [], np.intp)
        rows = [row for row, document in enumerate(documents) if document.text or document.type == "keyframe"]
        heads, tails = halves([point_key(video_id, documents[row]) for row in rows])
        order = np.argsort(heads, kind="stable")
        heads, tails = heads[order], tails[order]
        keyed = in_smallest_type(np.array(rows, np.intp)[order])
        _, first_of_each_point = np.unique(heads, return_index=True)
        points = np.bincount(layer.types[keyed[first_of_each_point]], minlength=len(TYPES))
        postings = Postings.of([document.text for document in documents])
        return cls(postings, layer.starts, layer.ends, layer.types, hides, heads, tails, keyed, points)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        postings, own = ([np.frombuffer(*array) for array in arrays] for arrays in msgspec.msgpack.decode(data))
        return cls(Postings(*postings), *own)

    def pack(self) -> bytes:
        return msgspec.msgpack.encode([_arrays(self.postings), _arrays(self)])

    def __len__(self) -> int:
        return len(self.starts)

    def count(self, pictures: bool) -> int:
        """How many vectors it has of keyframes, or else of texts."""
        return int(self.points[KEYFRAME] if pictures else self.points.sum() - self.points[KEYFRAME])

    def keys(self, pictures: bool) -> tuple[str, ...]:
        """The keys of its vectors of keyframes, or else of texts."""
        chosen = np.stack([self.heads, self.tails], axis=1)[(self.types[self.keyed] == KEYFRAME) == pictures]
        return tuple(dict.fromkeys(chosen.astype("<u8").tobytes().hex(" ", 16).split()))

    def rows_of(self, heads: Halves) -> tuple[Places, Places]:
        """The rows of these points, each with the point's place in `heads`. Rows with equal text share a point."""
        first = self.heads.searchsorted(heads)
        counts = self.heads.searchsorted(heads, "right") - first
        which = np.arange(len(counts)).repeat(counts)
        place_in_run = np.arange(len(which)) - (counts.cumsum() - counts)[which]
        return which, self.keyed[first[which] + place_in_run].astype(np.intp)


def halves(keys: Sequence[str]) -> Halves:
    """The heads of these point keys, and their tails."""
    return np.frombuffer(bytes.fromhex("".join(keys)), "<u8").reshape(-1, 2).T


@cache
def rules() -> str:
    """A hash of the code that makes an index. It is part of a stored index's key, so a stale one is never read."""
    makers = (LayerIndex, Postings, terms, Layer, Document, passages, macro_digests, point_key)
    sources = [Path(inspect.getfile(maker)).read_bytes() for maker in makers]
    return content_id(sources, Stemmer.version(), regex.__version__, unicodedata.unidata_version)


def _arrays(record: Any) -> list[tuple[bytes, str]]:
    values = (getattr(record, each.name) for each in fields(record))
    return [(value.tobytes(), value.dtype.str) for value in values if isinstance(value, np.ndarray)]
