"""The three channels that find a search's candidates: keywords, text vectors and keyframe vectors.

A search covers one or more layers, each the documents of one Base or one Delta. Their rows are numbered on from one
layer to the next, so that one number identifies a document among all that are searched.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from videoevolve.core.concurrency import both
from videoevolve.core.construction.indexing import image_partition, text_partitions
from videoevolve.core.errors import BrokenIndex
from videoevolve.core.memory.kinds import HEARD_KINDS
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports import Embedding, Store
from videoevolve.core.ports.store import Partition
from videoevolve.core.retrieval.evidence import NodeType
from videoevolve.core.retrieval.ranking import LEXICAL, SEMANTIC, VISUAL, Floats, Places, Pool
from videoevolve.services.tools.index import KEYFRAME, LayerIndex, halves
from videoevolve.services.tools.keywords import bm25
from videoevolve.services.tools.views import TYPES

DEPTH = 100
"""How many ranks of each channel are read. Documents with the same text share a rank."""
MOST_ROWS = 1000
"""The most rows that one channel returns, however many of them share a rank."""
NO_ROWS: Places = np.zeros(0, np.intp)

Query = str | bytes
"""Words, or a JPEG picture, which only keyframes can match."""
Found = tuple[Places, Floats]
"""What one channel found: row numbers, and their scores."""


@dataclass(frozen=True, slots=True)
class SearchedLayer:
    """One layer of a search. `level` is 0 for a Base and 1 for a Delta.

    `hidden` has the rows that a Delta replaces, and `first` is the number of the layer's first row in the search.
    """

    version: Version
    level: int
    index: LayerIndex
    hidden: Places
    first: int

    def partition(self, pictures: bool) -> Partition:
        return image_partition(self.version) if pictures else text_partitions(self.version)[self.level]


@dataclass(frozen=True, slots=True)
class RowLocations:
    """Maps each row of a `Pool` back to its layer, and to its row in that layer."""

    layers: Sequence[SearchedLayer]
    owners: Places
    """For each row of the pool, the place of its layer in `layers`."""
    numbers: Places
    """For each row of the pool, its number in the search."""

    def __getitem__(self, row: int) -> tuple[SearchedLayer, int]:
        layer = self.layers[self.owners[row]]
        return layer, int(self.numbers[row]) - layer.first


class Channels:
    """Runs the three channels over some versions, given with the index of each of their layers."""

    def __init__(self, store: Store, embedding: Embedding, indexed: Sequence[tuple[Version, Sequence[LayerIndex]]]):
        self._store, self._embedding = store, embedding
        self._layers: list[SearchedLayer] = []
        first = 0
        for version, indexes in indexed:
            for level, index in enumerate(indexes):
                hidden = indexes[level + 1].hides if level + 1 < len(indexes) else NO_ROWS
                self._layers.append(SearchedLayer(version, level, index, hidden, first))
                first += len(index)

    async def pool(self, query: Query, types: Sequence[NodeType]) -> tuple[Pool, RowLocations]:
        """The candidates of these types, and where each one is."""
        text_types = [kind for kind in types if kind != "keyframe"]
        picture_types: list[NodeType] = [kind for kind in types if kind == "keyframe"]
        # Keywords start last, so that they are scored while the store works on the other two.
        semantic, (visual, lexical) = await both(
            self._nearest(query, text_types),
            both(self._nearest(query, picture_types), self._matching(query, text_types)),
        )
        found = {LEXICAL: lexical, SEMANTIC: semantic, VISUAL: visual}
        numbers = np.unique(np.concatenate([rows for rows, _ in found.values()]))
        scores = np.full((len(numbers), len(found)), np.nan)
        for channel, (rows, values) in found.items():
            scores[numbers.searchsorted(rows), channel] = values
        owners = np.searchsorted([layer.first for layer in self._layers], numbers, "right") - 1
        locations = RowLocations(self._layers, owners, numbers)
        return _pool(locations, scores), locations

    async def _matching(self, query: Query, types: Sequence[NodeType]) -> Found:
        """The keyword channel."""
        if isinstance(query, bytes) or not types:
            return _best([], DEPTH)
        wanted = np.array([kind in types for kind in TYPES])
        found = []
        layers = [(layer.index.postings, layer.hidden) for layer in self._layers]
        for layer, scores in zip(self._layers, bm25(query, layers), strict=True):
            rows = np.flatnonzero(scores > 0)
            rows = rows[wanted[layer.index.types[rows]]]
            found.append((rows + layer.first, scores[rows]))
        return _best(found, DEPTH)

    async def _nearest(self, query: Query, types: Sequence[NodeType]) -> Found:
        """A vector channel: of keyframes if `types` names them, else of texts. Each embedder is asked separately."""
        pictures = "keyframe" in types
        type_codes = [TYPES.index(kind) for kind in types]
        by_embedder: dict[str, list[SearchedLayer]] = {}
        for layer in self._layers:
            if layer.index.points[type_codes].any() and (embedder := layer.partition(pictures).embedder):
                by_embedder.setdefault(embedder, []).append(layer)
        found = []
        for embedder, layers in by_embedder.items():
            if unchecked := [layer for layer in layers if embedder not in layer.index.checked]:
                await self._check(unchecked, pictures)
            found.append(await self._search(embedder, layers, query, types))
        return _best(found, DEPTH * len(found))

    async def _search(
        self, embedder: str, layers: Sequence[SearchedLayer], query: Query, types: Sequence[NodeType]
    ) -> Found:
        """The nearest rows among layers that share an embedder."""
        pictures = "keyframe" in types
        type_codes = [TYPES.index(kind) for kind in types]
        if isinstance(query, bytes):
            vector = await self._embedding.embed_images(embedder, (query,))
        else:
            embed = self._embedding.embed_captions if pictures else self._embedding.embed_queries
            vector = await embed(embedder, (query,))
        partitions = tuple(dict.fromkeys(layer.partition(pictures) for layer in layers))
        # Leaving out a filter that would exclude nothing makes the search cheaper.
        unwanted = [code for code in range(len(TYPES)) if code not in type_codes and code != KEYFRAME]
        needs_filter = not pictures and any(layer.index.points[unwanted].any() for layer in layers)
        # The first try leaves room for the hidden rows of one memory, which has at most two layers.
        limit = DEPTH + sum(len(layer.hidden) for layer in layers[:2])
        while True:
            neighbours = await self._store.nearest(partitions, tuple(types) if needs_filter else (), vector, limit)
            heads = halves(neighbours.keys)[0].copy()
            scores = np.array(neighbours.scores)
            found, usable = [], np.zeros(len(heads), bool)
            for layer in layers:
                places, rows = layer.index.rows_of(heads)
                shown = ~np.isin(rows, layer.hidden) if len(layer.hidden) else slice(None)
                found.append((rows[shown] + layer.first, scores[places[shown]]))
                usable[places[shown]] = True
            # A partition also holds points that no shown row has, such as a draft's. If too many came, ask for more.
            if usable.sum() >= DEPTH or len(heads) < limit:
                break
            limit *= 2
        expected = sum(int(layer.index.points[type_codes].sum()) for layer in layers)
        if len(heads) < min(limit, expected):
            await self._check(layers, pictures)
        return _best(found, DEPTH)

    async def _check(self, layers: Sequence[SearchedLayer], pictures: bool) -> None:
        """Raises BrokenIndex if a layer has lost vectors. They are looked up one by one only if the count is wrong."""
        partitions = tuple(layer.partition(pictures) for layer in layers)
        for layer, partition, count in zip(layers, partitions, await self._store.count_points(partitions), strict=True):
            index = layer.index
            complete = count == index.count(pictures)
            lost = () if complete else await self._store.missing_points(partition, index.keys(pictures))
            if lost:
                await self._store.get_version(layer.version.id)  # raises where the whole version has gone
                raise BrokenIndex(
                    f"{len(lost)} vectors of video {partition.video_id} are missing; "
                    "`videoevolve reindex` makes them again"
                )
            index.checked.add(partition.embedder)


def _pool(locations: RowLocations, scores: Floats) -> Pool:
    """The rows that were found, with the times and types that their layers' indexes give them."""
    count = len(locations.numbers)
    starts, ends = np.zeros(count), np.zeros(count)
    type_codes = np.zeros(count, np.int8)
    videos = np.zeros(count, np.intp)
    has_keyframe_vectors = np.zeros(count, bool)
    for owner in np.unique(locations.owners).tolist():
        layer = locations.layers[owner]
        owned = locations.owners == owner
        rows = locations.numbers[owned] - layer.first
        starts[owned] = layer.index.starts[rows]
        ends[owned] = layer.index.ends[rows]
        type_codes[owned] = layer.index.types[rows]
        # A Delta's layer follows its Base's, whose place stands for the video.
        base = owner - layer.level
        videos[owned] = base
        base_index = locations.layers[base].index
        has_keyframe_vectors[owned] = bool(layer.version.embedders.image and base_index.points[KEYFRAME])
    pictures = type_codes == KEYFRAME
    overviews = type_codes == TYPES.index("macro")
    heard = np.isin(type_codes, [TYPES.index(kind) for kind in HEARD_KINDS])
    return Pool(videos, starts, ends, pictures, overviews, scores, seen=has_keyframe_vectors & ~pictures & ~heard)


def _best(found: Sequence[Found], depth: int) -> Found:
    """The rows with the `depth` highest distinct scores."""
    rows = np.concatenate([NO_ROWS, *(rows for rows, _ in found)])
    scores = np.concatenate([np.zeros(0), *(scores for _, scores in found)])
    if len(rows) > depth:
        kept = np.flatnonzero(scores >= np.unique(scores)[-depth:][0])
        kept = kept[np.lexsort((rows[kept], -scores[kept]))[:MOST_ROWS]]
        rows, scores = rows[kept], scores[kept]
    return rows, scores
