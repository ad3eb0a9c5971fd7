"""Ranked search of memories: `search_nodes` for a policy, and the search for moments that people use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from videoevolve.core.answering.matching import has_the_words, picture_strength
from videoevolve.core.concurrency import both, map_bounded
from videoevolve.core.errors import InputError
from videoevolve.core.limits import MAX_TOP_K
from videoevolve.core.memory.documents import Document
from videoevolve.core.ports import Embedding, Store
from videoevolve.core.retrieval.evidence import (
    DEFAULT_SEARCH_HITS,
    MAX_SEARCH_HITS,
    Hit,
    NodeType,
    ToolCall,
    ToolResult,
)
from videoevolve.core.retrieval.ranking import (
    LEXICAL,
    SEMANTIC,
    VISUAL,
    WEIGHTS,
    Fusion,
    Pool,
    best_first,
    distinct_moments,
    fuse,
    plain_votes,
    sharp_votes,
)
from videoevolve.services.tools import arguments
from videoevolve.services.tools.channels import Channels, RowLocations
from videoevolve.services.tools.library import LOADS_AT_ONCE, VersionCache
from videoevolve.services.tools.views import TYPES, DuplicateFilter, View

APART_SECONDS = 5.0
"""Hits closer than this are one moment."""
TIE_BREAK = 0.01
"""The factor that shrinks a vote until it only breaks ties."""
UNDESCRIBED = "Found by its picture."
"""The text of a hit that is a picture with no caption."""


@dataclass(frozen=True, slots=True)
class Ranked:
    """A search's candidates, where each one is, and their fused votes."""

    pool: Pool
    places: RowLocations
    fusion: Fusion

    def document(self, view: View, row: int) -> Document:
        layer, number = self.places[row]
        return view.layers[layer.level].documents[number]

    def leader(self, view: View, row: int, query: str) -> int:
        """The row to show for a moment: speech or screen text with the query's words, or else the top voter."""
        if (backer := int(self.fusion.backers[row, LEXICAL])) >= 0:
            document = self.document(view, backer)
            if document.source != "description" and has_the_words(query, document.text):
                return backer
        return self.fusion.leader(row)

    def hit(self, view: View, row: int, shown: int) -> Hit:
        """A hit that shows the document of the row `shown`, with the scores of `row`."""
        backers = self.fusion.backers[row].tolist()
        lexical, semantic, visual = (
            None if backer < 0 else float(self.pool.scores[backer, channel]) for channel, backer in enumerate(backers)
        )
        hit = view.hit(self.document(view, shown))
        picture = hit.keyframe_id if visual is None else self.document(view, backers[VISUAL]).id
        score = float(self.fusion.votes[row].sum())
        return replace(hit, keyframe_id=picture, score=score, lexical=lexical, semantic=semantic, visual=visual)


class Search:
    """Finds candidates in the three channels, fuses their votes, and turns the best rows into hits."""

    def __init__(self, store: Store, embedding: Embedding, library: VersionCache) -> None:
        self._store, self._embedding, self._library = store, embedding, library

    async def nodes(self, version_id: str, call: ToolCall) -> ToolResult:
        """The `search_nodes` tool. Beside the search, the store is asked whether the version still exists."""
        view = await self._library.view(await self._library.known(version_id))
        _, result = await both(self._store.get_version(version_id), self._nodes(view, call))
        return result

    async def _nodes(self, view: View, call: ToolCall) -> ToolResult:
        query = arguments.query(call.query)
        count = arguments.number("top_k", call.top_k, DEFAULT_SEARCH_HITS, MAX_SEARCH_HITS)
        preset, types = call.weight_preset or "balanced", arguments.types(call.node_types, TYPES)
        if preset not in WEIGHTS or (preset == "visual" and "keyframe" not in view.node_types):
            raise InputError(f"this memory cannot be searched with weight_preset {preset!r}; use balanced")
        searched: tuple[NodeType, ...] = (*types, "keyframe") if preset == "visual" else types
        indexed = [(view.version, await self._library.indexes(view.version))]
        pool, places = await Channels(self._store, self._embedding, indexed).pool(query, searched)
        votes = sharp_votes if pool.pictures.any() and not pool.pictures.all() else plain_votes
        ranked = Ranked(pool, places, fuse(pool, votes(pool, preset)))
        order = best_first(pool, ranked.fusion)
        pictures = pool.pictures[order]
        if "keyframe" not in types:
            order = order[~pictures]
        elif len(types) > 1:  # a record that was found stands for the keyframes that it backs
            order = order[~pictures | (ranked.fusion.backers[order, :VISUAL] < 0).all(axis=1)]
        duplicates = DuplicateFilter(call.node_types)
        rows = (row for row in order.tolist() if duplicates.keeps(ranked.document(view, row)))
        hits = tuple(ranked.hit(view, row, row) for row in islice(rows, count))
        return ToolResult(hits, note="" if hits else "This memory has nothing of those types.")

    async def moments(
        self, version_ids: Sequence[str], query: str, top_k: int, node_types: tuple[NodeType, ...]
    ) -> tuple[Hit, ...]:
        """The best distinct moments for a query, among one version or many."""
        query, types = arguments.query(query), arguments.types(node_types, TYPES)
        channels = Channels(self._store, self._embedding, await self._library.indexed(version_ids))
        pool, places = await channels.pool(query, types)
        votes = sharp_votes(pool, "balanced")
        if pool.pictures.any() and picture_strength(query, float(np.nanmax(pool.scores[:, VISUAL]))) >= 0:
            # The query describes a picture. Captions, and screen text that lacks its words, then only break ties.
            for row in np.flatnonzero(pool.seen).tolist():
                layer, number = places[row]
                if layer.level == 0:
                    is_written = TYPES[layer.index.types[number]] == "ocr"
                    votes[row, SEMANTIC if is_written else slice(None)] *= TIE_BREAK
        return await self._distinct(Ranked(pool, places, fuse(pool, votes)), query, top_k)

    async def lookalikes(self, version_ids: Sequence[str], jpeg: bytes, top_k: int) -> tuple[Hit, ...]:
        indexed = await self._library.indexed(version_ids)
        if not any(version.embedders.image for version, _ in indexed):
            raise InputError("a picture needs keyframe vectors: set `embedding.image_model`, then run `reindex`")
        pool, places = await Channels(self._store, self._embedding, indexed).pool(jpeg, ["keyframe"])
        return await self._distinct(Ranked(pool, places, fuse(pool, plain_votes(pool, "visual"))), "", top_k)

    async def _distinct(self, ranked: Ranked, query: str, top_k: int) -> tuple[Hit, ...]:
        count = arguments.number("top_k", top_k, top_k, MAX_TOP_K)
        rows = distinct_moments(ranked.pool, ranked.fusion, count, APART_SECONDS)
        version_ids = [ranked.places[row][0].version.id for row in rows]
        shown = list(dict.fromkeys(version_ids))
        views = dict(zip(shown, await map_bounded(self._library.current, shown, LOADS_AT_ONCE), strict=True))
        hits = (
            ranked.hit(views[name], row, ranked.leader(views[name], row, query))
            for row, name in zip(rows, version_ids, strict=True)
        )
        return tuple(replace(hit, text=hit.text or UNDESCRIBED, sentences=()) for hit in hits)
