"""Retrieve and rerank: the passages of speech and screen text that are most likely to answer a question."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.history import with_last_turn
from videoevolve.core.media import Cue, Span
from videoevolve.core.memory.passages import dialogue
from videoevolve.core.retrieval.evidence import Hit, NodeType
from videoevolve.core.terms import key_terms, terms

RERANKED = 14
"""How many of the search's hits the cross-encoder scores."""
SPEECH_REACH = 8.0
"""Seconds on each side of a named instant whose speech counts as said then."""
INTERJECTION_CHARS = 15
"""Turns shorter than this are hidden from the reranker, since their speakers' names would outweigh the words."""

# A passage's rank is its reranker score plus these, which were set on meetings, tutorials and dialogue.
MEANING_WEIGHT = 5.0
"""The weight, in a passage's rank, of the cosine of its vector with the question's."""
NEIGHBOUR_SECONDS = 60.0
"""A topic spans many passages, so each hit also votes for those within about this distance."""
SPEAKER_WEIGHT = 4.0
"""The weight, in a passage's rank, of the share of it that is said by someone whom the question names."""
NEAR_SECONDS = 75.0
"""A follow-up's answer is sought this far on each side of the last answer."""
NEAR_WEIGHT = 0.1
"""What a follow-up's passage loses for each second between it and the last answer, up to `NEAR_SECONDS`."""
FAR_HITS = 3
"""How many passages from elsewhere in the video compete with those."""


@dataclass(frozen=True, slots=True)
class Passage:
    hit: Hit
    relevance: float
    """The reranker's log-odds that it answers the question."""
    rank: float

    @property
    def sentences(self) -> tuple[Cue, ...]:
        """Screen text, and a description, count as one sentence."""
        hit = self.hit
        return hit.sentences or (Cue(hit.start, hit.end, " ".join(hit.text.split())),)


@dataclass(frozen=True, slots=True)
class Ranking:
    passages: Sequence[Passage]
    """The reranked passages, best first."""
    rarity: dict[int, float]
    """How rare each of the question's terms is: 1 if no hit has it, down to 0 if all do.

    Speakers' names are left out.
    """
    named: frozenset[str]
    """The speakers whom the question names."""

    def coverage(self, text: str) -> float:
        """The share of the question's terms that a text has, in which rare terms count for more."""
        held = set(terms(text, may_be_german=True))
        total = sum(self.rarity.values())
        return sum(weight for term, weight in self.rarity.items() if term in held) / total if total else 0.0

    @property
    def unknown(self) -> float:
        """The share of the question's terms that no hit has."""
        return sum(weight == 1 for weight in self.rarity.values()) / max(len(self.rarity), 1)

    @property
    def lead(self) -> float:
        """How far the best passage is ahead of the best one that does not overlap it."""
        best, *others = self.passages
        rivals = (each.rank for each in others if each.hit.start >= best.hit.end or each.hit.end <= best.hit.start)
        return min(best.rank - max(rivals, default=-math.inf), 6.0)


async def retrieve(context: Context, scope: Scope, query: str = "") -> list[Hit]:
    """The speech and screen text in a scope that may bear on the question, or on `query`, best first."""
    types: list[NodeType] = ["transcript", "ocr"]
    # A Delta keeps the text that it read as Events, and where no picture can be read, descriptions are all there is.
    if context.state.overview.version.delta_id or not _reads_pictures(context):
        types.append("event")
    hits: list[Hit] = []
    if scope.near and not scope.span:
        return await _near_and_related(context, scope.near, types)
    if scope.span is not None:
        hits, is_whole = await context.read(context.widen(scope.span, SPEECH_REACH * scope.is_instant), types)
        # People give whole seconds, so where no screen text holds the very instant, that within a second counts.
        is_held = any(scope.holds(hit) for hit in hits if hit.source == "screen_text")
        near = scope if is_held else replace(scope, span=context.widen(scope.span, 1.0))
        hits = [hit for hit in hits if hit.sentences or near.holds(hit)]
    if scope.span is None or not is_whole or len(hits) > RERANKED:
        found = [hit for hit in await context.search(query or scope.text, types) if scope.holds(hit)]
        hits = list(({hit.id: hit for hit in found} | {hit.id: hit for hit in hits if hit not in found}).values())
    if scope.span and scope.is_instant and context.intent.medium.written + context.intent.medium.unstated > 0.2:
        picture = await context.picture_at(scope.span.start)
        if picture and picture.hit.type == "frame" and picture.hit.text:
            hits = [picture.hit, *(hit for hit in hits if hit.type != "ocr")]
    return [hit for hit in hits if hit.text and _is_evidence(context, hit)]


async def _near_and_related(context: Context, near: Span, types: Sequence[NodeType]) -> list[Hit]:
    """For a follow-up: the words around the last answer, nearest first, then others that fit both turns."""
    around, _ = await context.read(context.widen(near, NEAR_SECONDS), types)
    related = await context.search(with_last_turn(context.question), types)
    usable = (hit for hit in around if hit.text and _is_evidence(context, hit))
    nearest = sorted(usable, key=lambda hit: seconds_apart(hit, near))[: RERANKED - FAR_HITS]
    taken = {hit.id for hit in nearest}
    return nearest + [hit for hit in related if hit.id not in taken and hit.text and _is_evidence(context, hit)]


def seconds_apart(said: Hit | Cue, span: Span) -> float:
    return max(0.0, said.start - span.end, span.start - said.end)


async def rerank(context: Context, question: str, hits: Sequence[Hit], near: Span | None = None) -> Ranking:
    """Orders the search's best hits by the cross-encoder, plus the votes of meaning, neighbours and speaker.

    For a follow-up, closeness to `near` takes the place of those votes.
    """
    named = named_speakers(question, hits)
    topic = key_terms(question) - set(terms(" ".join(named))) or key_terms(question)
    chosen = hits[:RERANKED]
    scores = await context.models.rerank(question, tuple(map(_substance, chosen))) if chosen else ()
    weakest = min((hit.semantic for hit in hits if hit.semantic is not None), default=0.0)
    passages = []
    for hit, relevance in zip(chosen, scores, strict=True):
        meaning = weakest if hit.semantic is None else hit.semantic
        rank = relevance + MEANING_WEIGHT * meaning + _neighbours(hit, hits) + SPEAKER_WEIGHT * share_said(named, hit)
        if near:
            rank = relevance - NEAR_WEIGHT * min(seconds_apart(hit, near), NEAR_SECONDS)
        passages.append(Passage(hit, relevance, rank))
    return Ranking(sorted(passages, key=lambda each: -each.rank), _rarity(topic, hits), named)


def share_said(speakers: frozenset[str], hit: Hit) -> float:
    """The share of a passage that these speakers say."""
    said = sum(len(sentence.text) for sentence in hit.sentences if sentence.speaker in speakers)
    return said / sum(len(sentence.text) for sentence in hit.sentences) if said else 0.0


def _reads_pictures(context: Context) -> bool:
    return context.model_sees and context.has("keyframe")


def _is_evidence(context: Context, hit: Hit) -> bool:
    """Whether a hit may be quoted. A small model's caption may be invented, so it counts only if no picture is read."""
    return hit.source != "description" or hit.layer == "delta" or not _reads_pictures(context)


def _substance(hit: Hit) -> str:
    turns = [list(turn) for _, turn in groupby(hit.sentences, lambda sentence: sentence.speaker)]
    kept = [turn for turn in turns if sum(len(sentence.text) for sentence in turn) > INTERJECTION_CHARS]
    return dialogue(sentence for turn in kept for sentence in turn) or hit.text


def _neighbours(hit: Hit, hits: Sequence[Hit]) -> float:
    """The log of the votes of all hits. A vote falls with the voter's place in the search, and with its distance."""
    votes = (math.exp(-abs(other.start - hit.start) / NEIGHBOUR_SECONDS) / (10 + at) for at, other in enumerate(hits))
    return math.log(sum(votes))


def named_speakers(question: str, hits: Sequence[Hit]) -> frozenset[str]:
    """The speakers in these hits whom a question names, in full or by a word that no other's name has."""
    speakers = {sentence.speaker for hit in hits for sentence in hit.sentences if sentence.speaker}
    asked = set(terms(question))
    names = {speaker: set(terms(speaker)) for speaker in speakers}
    found = set()
    for speaker, own in names.items():
        shared = {term for other, theirs in names.items() if other != speaker for term in theirs}
        if own <= asked or (own - shared) & asked:
            found.add(speaker)
    return frozenset(found)


def _rarity(topic: set[int], hits: Sequence[Hit]) -> dict[int, float]:
    held = [set(terms(hit.text)) for hit in hits]
    scale = math.log(len(hits) + 2)
    return {term: 1 - math.log(1 + sum(term in each for each in held)) / scale for term in topic}
