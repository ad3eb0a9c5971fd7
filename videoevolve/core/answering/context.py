"""What the guided policy works with on one question: the tools in the forms that it uses, and the models."""

from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.answering.history import as_dialogue
from videoevolve.core.answering.intent import Intent
from videoevolve.core.answering.times import quotation
from videoevolve.core.errors import Forbidden, InputError, Unauthorized
from videoevolve.core.media import Frame, Span, Vectors
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.episode_state import EpisodeState
from videoevolve.core.retrieval.evidence import (
    MAX_QUERY_CHARS,
    MAX_RECORDS,
    MAX_SEARCH_HITS,
    Hit,
    NodeType,
    ToolCall,
    ToolResult,
)

BRIEF_SECONDS = 12.0
"""A span up to this long is taken for one scene."""
SAMPLE_REACH = 3.0
"""Seconds on each side of an instant in which its stored pictures are looked for."""


@dataclass(frozen=True, slots=True)
class Scope:
    """One reading of where a question points. Several may compete, each with its own `trust`."""

    text: str
    """The question, without the words that gave the span."""
    span: Span | None = None
    """None for the whole video. Its ends are equal for an instant."""
    trust: float = 1.0
    has_topic: bool = False
    """Whether what looked like a time is read as a part of the topic, so that no summary is wanted."""
    near: Span | None = None
    """For a follow-up: the moment of the last answer, around which its own is sought first."""

    @property
    def is_instant(self) -> bool:
        return self.span is not None and self.span.start == self.span.end

    def lasts_at_most(self, seconds: float) -> bool:
        return self.span is not None and self.span.end - self.span.start <= seconds

    def holds(self, hit: Hit) -> bool:
        return self.span is None or (hit.start <= self.span.end and hit.end >= self.span.start)


@dataclass(frozen=True, slots=True)
class PicturedHit:
    hit: Hit
    frame: Frame


class Context:
    """What the methods share while one question is answered, and their access to the tools.

    A tool call that the budgets or the memory cannot serve returns nothing, and answering goes on without it.
    """

    def __init__(
        self, services: Services, state: EpisodeState, intent: Intent, model_sees: bool, model_is_served: bool
    ) -> None:
        self.services = services
        self.models = services.embedding
        self.state = state
        self.intent = intent
        self.model_sees = model_sees
        self.model_is_served = model_is_served
        self.question = state.question
        self.start, self.duration = state.overview.root.start, state.overview.root.duration
        self.embedders = state.overview.version.embedders
        self.quoted = quotation(self.question.text)
        self.subject = self.quoted or intent.subject
        self._results: dict[ToolCall, ToolResult] = {}

    def has(self, kind: NodeType) -> bool:
        return kind in self.state.overview.node_types

    def for_reader(self, scope: Scope) -> str:
        """The question as an answering model is shown it. A follow-up comes after the earlier turns."""
        return as_dialogue(self.question) if scope.near else scope.text

    async def search(self, query: str, types: Sequence[NodeType]) -> tuple[Hit, ...]:
        """The best hits among those of these types that the memory has."""
        if not (present := tuple(filter(self.has, types))) or not query.strip():
            return ()
        call = ToolCall("search_nodes", query=query[:MAX_QUERY_CHARS], node_types=present, top_k=MAX_SEARCH_HITS)
        return (await self.call(call)).hits

    async def read(self, span: Span, types: Sequence[NodeType]) -> tuple[list[Hit], bool]:
        """The first page of a span's records in order of time, and whether that is all of them."""
        if not (present := tuple(filter(self.has, types))):
            return [], True
        span = self.widen(span, 0.001)
        call = ToolCall("search_by_time", start_sec=span.start, end_sec=span.end, node_types=present)
        hits = (await self.call(call)).hits
        return list(hits), len(hits) < MAX_RECORDS

    async def picture_at(self, time: float) -> PicturedHit | None:
        """The exact frame on screen at a time, or the nearest keyframe if the video cannot be revisited."""
        if frames := await self.watch(Span(time, time), 1):
            return frames[0]
        stored = await self.stored(self.widen(Span(time, time), SAMPLE_REACH), 4)
        return min(stored, key=lambda picture: abs(picture.frame.time - time), default=None)

    async def picture_of(self, hit: Hit) -> PicturedHit | None:
        if not hit.keyframe_id:
            return None
        found = _pictures(await self.call(ToolCall("get_keyframes", doc_ids=(hit.keyframe_id,), max_images=1)))
        return found[0] if found else None

    async def stored(self, span: Span, count: int) -> list[PicturedHit]:
        """Up to `count` keyframes from across a span."""
        call = ToolCall("get_keyframes", start_sec=span.start, end_sec=span.end, max_images=count)
        return _pictures(await self.call(call))

    async def watch(self, span: Span, count: int) -> list[PicturedHit]:
        """Up to `count` new frames from across a span."""
        call = ToolCall("view_video", start_sec=round(span.start, 3), end_sec=round(span.end, 3), frames=count)
        if call not in self._results and count > self.state.frames_now:
            return []
        return _pictures(await self.call(call))

    async def similarities(self, phrases: Sequence[str], texts: Sequence[str]) -> Vectors:
        """The cosine of each phrase with each text, in a row for each phrase."""
        rows = await self.models.embed_documents(self.embedders.text, (*phrases, *texts))
        return rows[: len(phrases)] @ rows[len(phrases) :].T

    def widen(self, span: Span, seconds: float) -> Span:
        return Span(max(self.start, span.start - seconds), min(self.duration, span.end + seconds))

    async def call(self, call: ToolCall) -> ToolResult:
        """Runs a tool, once: the same call again costs no slot."""
        if call not in self._results and self.state.slots_left > 0:
            try:
                self._results[call] = await self.state.fetch(call)
                self.state.record(call, self._results[call].hits)
            except (Unauthorized, Forbidden):
                raise
            except InputError as error:
                self.state.refuse(str(error))
        return self._results.get(call, ToolResult())


def _pictures(result: ToolResult) -> list[PicturedHit]:
    frames = {frame.id: frame for frame in result.frames}
    return [PicturedHit(hit, frames[hit.id]) for hit in result.hits if hit.id in frames]
