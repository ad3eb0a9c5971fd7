"""Finding a phrase in many videos. The keyword indexes rule most of them out, so only the rest are read."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from videoevolve.core.retrieval.evidence import ToolCall, VideoMentions
from videoevolve.core.terms import terms
from videoevolve.services.tools.exact import find_text
from videoevolve.services.tools.index import LayerIndex
from videoevolve.services.tools.library import VersionCache
from videoevolve.services.tools.views import View


async def find_mentions(
    cache: VersionCache, version_ids: Sequence[str], phrases: Sequence[str], most_videos: int, most_hits: int
) -> tuple[VideoMentions, ...]:
    wanted = {frozenset(_index_terms(phrase)) for phrase in phrases}
    counted = []
    for version, indexes in await cache.indexed(version_ids):
        if count := sum(_rows_holding(index, each) for index in indexes for each in wanted):
            counted.append((count, version))
    found: list[VideoMentions] = []
    for _, version in sorted(counted, key=lambda pair: -pair[0]):
        if len(found) == most_videos:
            break
        mentions = await asyncio.to_thread(_scan, await cache.current(version.id), phrases, most_hits)
        if mentions.total:
            found.append(mentions)
    return tuple(sorted(found, key=lambda mentions: -mentions.total))


def _index_terms(phrase: str) -> list[int]:
    """Scripts without spaces are indexed by pairs of characters, so a phrase of one character narrows nothing."""
    return terms(phrase) if len(phrase.strip()) > 1 else []


def _rows_holding(index: LayerIndex, wanted: frozenset[int]) -> int:
    """How many records have all of these terms, in any order. Passages overlap, so one holds any short phrase whole."""
    if not wanted:
        return len(index)
    return len(reduce(np.intersect1d, (index.postings.find(term)[0] for term in wanted)))


def _scan(view: View, phrases: Sequence[str], most_hits: int) -> VideoMentions:
    results = [find_text(view, ToolCall("find_text", query=phrase)) for phrase in phrases]
    # A sentence that has the phrase twice is listed once.
    hits = dict.fromkeys(replace(hit, sentences=()) for result in results for hit in result.hits)
    first = sorted(hits, key=lambda hit: hit.start)[:most_hits]
    return VideoMentions(view.version.video_id, sum(result.total for result in results), tuple(first))
