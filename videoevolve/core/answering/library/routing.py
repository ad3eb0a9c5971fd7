"""Which videos of a library are most likely to answer a question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from videoevolve.core.answering.library.asker import VideoAsker
from videoevolve.core.answering.library.videos import LibraryVideo
from videoevolve.core.answering.matching import picture_strength
from videoevolve.core.answering.ranking import MEANING_WEIGHT
from videoevolve.core.retrieval.answers import Citation
from videoevolve.core.retrieval.evidence import MAX_QUERY_CHARS, Hit, NodeType, ToolCall
from videoevolve.core.retrieval.ledger import citation_of
from videoevolve.core.terms import key_terms, share_held

WORDS: tuple[NodeType, ...] = ("transcript", "ocr", "event")
RERANKED = 16
PICTURES = 40
USUAL_COSINE = 0.5
COVERAGE_WEIGHT = 3.0
"""For the share of the query's words that a passage has. It favours the recording in the query's own language."""


@dataclass(frozen=True, slots=True)
class Lead:
    """A video with its best hit. `strength` reads like log-odds that the hit bears on the query."""

    video: LibraryVideo
    hit: Hit
    strength: float

    def cited(self, number: int) -> Citation:
        hit = replace(self.hit, text="", source="description") if self.hit.type == "keyframe" else self.hit
        return replace(citation_of(f"found_{number}", hit), video_name=self.video.name)


async def leads_by_words(asker: VideoAsker, videos: Sequence[LibraryVideo], query: str) -> list[Lead]:
    """One search of all the videos' words, whose best hits are reranked together."""
    hits = await _search(asker, videos, query, RERANKED, WORDS)
    relevance = await asker.services.embedding.rerank(query, tuple(hit.text for hit in hits)) if hits else ()
    wanted = key_terms(query)
    weakest = min((hit.semantic for hit in hits if hit.semantic is not None), default=USUAL_COSINE)
    strengths = [
        score
        + MEANING_WEIGHT * ((hit.semantic or weakest) - USUAL_COSINE)
        + COVERAGE_WEIGHT * (share_held(wanted, hit.text) - 0.5)
        for hit, score in zip(hits, relevance, strict=True)
    ]
    return _leads(videos, hits, strengths)


async def leads_by_pictures(asker: VideoAsker, videos: Sequence[LibraryVideo], phrase: str) -> list[Lead]:
    hits = await _search(asker, videos, phrase, PICTURES, ("keyframe",))
    return _leads(videos, hits, [picture_strength(phrase, hit.visual or 0.0) for hit in hits])


def best_of_each(leads: Sequence[Lead]) -> list[Lead]:
    """Each video's strongest lead, the strongest first."""
    best: dict[str, Lead] = {}
    for lead in sorted(leads, key=lambda lead: -lead.strength):
        best.setdefault(lead.video.id, lead)
    return list(best.values())


async def _search(
    asker: VideoAsker, videos: Sequence[LibraryVideo], query: str, count: int, types: tuple[NodeType, ...]
) -> tuple[Hit, ...]:
    if not videos:
        return ()
    query = query[:MAX_QUERY_CHARS]
    hits = await asker.services.tools.search(tuple(video.version_id for video in videos), query, count, types)
    searched = "pictures" if types == ("keyframe",) else "words"
    call = ToolCall("search_nodes", query=query, node_types=types, top_k=count)
    asker.note_search(call, f"Searched the {searched} of {count_of(len(videos), 'video')} for “{query}”")
    return hits


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _leads(videos: Sequence[LibraryVideo], hits: Sequence[Hit], strengths: Sequence[float]) -> list[Lead]:
    by_id = {video.id: video for video in videos}
    return best_of_each([Lead(by_id[hit.video_id], hit, each) for hit, each in zip(hits, strengths, strict=True)])
