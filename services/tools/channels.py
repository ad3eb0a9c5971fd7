"""The three channels that find a search's candidates: keywords, text vectors and keyframe vectors.

A search covers one or more layers, here called its parts. Their rows are numbered on from one part to the next, so that
one number identifies a document among all that are searched.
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
    """One part of a search. `layer` is 0 for a Base and 1 for a Delta.

    `hidden` has the rows that a Delta replaces, and `first` is the number of the part's first row in the search.
    """

    version: Version
    layer: int
    index: LayerIndex
    hidden: Places
    first: int

    def partition(self, pictures: bool) -> Partition:
        return image_partition(self.version) if pictures else text_partitions(self.version)[self.layer]


@dataclass(frozen=True, slots=True)
class RowLocations:
    """Maps each row of a `Pool` back to its part, and to its row in that part."""

    parts: Sequence[SearchedLayer]
    owners: Places
    numbers: Places

    def __getitem__(self, row: int) -> tuple[SearchedLayer, int]:
        part = self.parts[self.owners[row]]
        return part, int(self.numbers[row]) - part.first


class Channels:
    """Runs the three channels over some versions, given with the index of each of their layers."""

    def __init__(self, store: Store, embedding: Embedding, indexed: Sequence[tuple[Version, Sequence[LayerIndex]]]):
        self._store, self._embedding = store, embedding
        self._parts: list[SearchedLayer] = []
        first = 0
        for version, indexes in indexed:
            for layer, index in enumerate(indexes):
                hidden = indexes[layer + 1].hides if layer + 1 < len(indexes) else NO_ROWS
                self._parts.append(SearchedLayer(version, layer, index, hidden, first))
                first += len(index)

    async def pool(self, query: Query, types: Sequence[NodeType]) -> tuple[Pool, RowLocations]:
        """The candidates of these types, and where each one is."""
        worded = [kind for kind in types if kind != "keyframe"]
        shown: list[NodeType] = [kind for kind in types if kind == "keyframe"]
        # Keywords start last, so that they are scored while the store works on the other two.
        semantic, (visual, lexical) = await both(
            self._nearest(query, worded), both(self._nearest(query, shown), self._matching(query, worded))
        )
        found = {LEXICAL: lexical, SEMANTIC: semantic, VISUAL: visual}
        numbers = np.unique(np.concatenate([rows for rows, _ in found.values()]))
        scores = np.full((len(numbers), len(found)), np.nan)
        for channel, (rows, values) in found.items():
            scores[numbers.searchsorted(rows), channel] = values

        owners = np.searchsorted([part.first for part in self._parts], numbers, "right") - 1
        starts, ends, kinds = np.zeros(len(numbers)), np.zeros(len(numbers)), np.zeros(len(numbers), np.int8)
        videos, pictured = owners.copy(), np.zeros(len(numbers), bool)
        for owner in np.unique(owners).tolist():
            part, its = self._parts[owner], owners == owner
            rows = numbers[its] - part.first
            starts[its], ends[its], kinds[its] = part.index.starts[rows], part.index.ends[rows], part.index.types[rows]
            videos[its] = under = owner - part.layer
            pictured[its] = bool(part.version.embedders.image and self._parts[under].index.points[KEYFRAME])
        pictures, overviews = kinds == KEYFRAME, kinds == TYPES.index("macro")
        seen = pictured & ~pictures & ~np.isin(kinds, [TYPES.index(kind) for kind in HEARD_KINDS])
        return Pool(videos, starts, ends, pictures, overviews, scores, seen), RowLocations(self._parts, owners, numbers)

    async def _matching(self, query: Query, types: Sequence[NodeType]) -> Found:
        """The keyword channel."""
        if isinstance(query, bytes) or not types:
            return _best([], DEPTH)
        wanted = np.array([kind in types for kind in TYPES])
        found = []
        layers = [(part.index.postings, part.hidden) for part in self._parts]
        for part, scores in zip(self._parts, bm25(query, layers), strict=True):
            rows = np.flatnonzero(scores > 0)
            rows = rows[wanted[part.index.types[rows]]]
            found.append((rows + part.first, scores[rows]))
        return _best(found, DEPTH)

    async def _nearest(self, query: Query, types: Sequence[NodeType]) -> Found:
        """A vector channel: of keyframes if `types` names them, else of texts. Each embedder is asked separately."""
        pictures, numbers = "keyframe" in types, [TYPES.index(kind) for kind in types]
        by_embedder: dict[str, list[SearchedLayer]] = {}
        for part in self._parts:
            if part.index.points[numbers].any() and (embedder := part.partition(pictures).embedder):
                by_embedder.setdefault(embedder, []).append(part)
        found = []
        for embedder, parts in by_embedder.items():
            if unchecked := [part for part in parts if embedder not in part.index.checked]:
                await self._check(unchecked, pictures)
            found.append(await self._search(embedder, parts, query, types))
        return _best(found, DEPTH * len(found))

    async def _search(
        self, embedder: str, parts: Sequence[SearchedLayer], query: Query, types: Sequence[NodeType]
    ) -> Found:
        """The nearest rows among parts that share an embedder."""
        pictures, numbers = "keyframe" in types, [TYPES.index(kind) for kind in types]
        if isinstance(query, bytes):
            vector = await self._embedding.embed_images(embedder, (query,))
        else:
            embed = self._embedding.embed_captions if pictures else self._embedding.embed_queries
            vector = await embed(embedder, (query,))
        partitions = tuple(dict.fromkeys(part.partition(pictures) for part in parts))
        # Leaving out a filter that would exclude nothing makes the search cheaper.
        others = [number for number in range(len(TYPES)) if number not in numbers and number != KEYFRAME]
        narrowed = not pictures and any(part.index.points[others].any() for part in parts)
        limit = DEPTH + sum(len(part.hidden) for part in parts[:2])
        while True:
            neighbours = await self._store.nearest(partitions, tuple(types) if narrowed else (), vector, limit)
            keys, scores = halves(neighbours.keys)[0].copy(), np.array(neighbours.scores)
            found, known = [], np.zeros(len(keys), bool)
            for part in parts:
                which, rows = part.index.rows_of(keys)
                shown = ~np.isin(rows, part.hidden) if len(part.hidden) else slice(None)
                found.append((rows[shown] + part.first, scores[which[shown]]))
                known[which[shown]] = True
            # A partition also holds points that no shown row has, such as a draft's. If too many came, ask for more.
            if known.sum() >= DEPTH or len(keys) < limit:
                break
            limit *= 2
        if len(keys) < min(limit, sum(int(part.index.points[numbers].sum()) for part in parts)):
            await self._check(parts, pictures)
        return _best(found, DEPTH)

    async def _check(self, parts: Sequence[SearchedLayer], pictures: bool) -> None:
        """Raises BrokenIndex if a part has lost vectors. They are looked up one by one only if the count is wrong."""
        partitions = tuple(part.partition(pictures) for part in parts)
        for part, partition, count in zip(parts, partitions, await self._store.count_points(partitions), strict=True):
            index = part.index
            complete = count == index.count(pictures)
            lost = () if complete else await self._store.missing_points(partition, index.keys(pictures))
            if lost:
                await self._store.get_version(part.version.id)  # raises where the whole version has gone
                raise BrokenIndex(
                    f"{len(lost)} vectors of video {partition.video_id} are missing; "
                    "`videoevolve reindex` makes them again"
                )
            index.checked.add(partition.embedder)


def _best(found: Sequence[Found], depth: int) -> Found:
    """The rows with the `depth` highest distinct scores."""
    rows = np.concatenate([NO_ROWS, *(rows for rows, _ in found)])
    scores = np.concatenate([np.zeros(0), *(scores for _, scores in found)])
    if len(rows) > depth:
        kept = np.flatnonzero(scores >= np.unique(scores)[-depth:][0])
        kept = kept[np.lexsort((rows[kept], -scores[kept]))[:MOST_ROWS]]
        rows, scores = rows[kept], scores[kept]
    return rows, scores
