"""One question under the guided policy: its wording, and the tools in the forms that the plan uses."""

from collections.abc import Sequence
from dataclasses import dataclass

from videoevolve.core.errors import Forbidden, InputError, Unauthorized
from videoevolve.core.media import Frame, Span
from videoevolve.core.retrieval.evidence import (
    MAX_DOC_IDS,
    MAX_QUERY_CHARS,
    MAX_RECORDS,
    MAX_SEARCH_HITS,
    Hit,
    NodeType,
    ToolCall,
    ToolResult,
)
from videoevolve.core.retrieval.guided.judges import Judges
from videoevolve.core.retrieval.guided.matching import Match, weigh
from videoevolve.core.retrieval.inquiry import Inquiry
from videoevolve.core.retrieval.wording import Channel, read_wording

TYPES: dict[Channel, tuple[NodeType, ...]] = {
    "said": ("transcript",),
    # A Delta keeps the text that it read as Events.
    "written": ("ocr", "event"),
    "any": ("event", "entity", "ocr", "transcript"),
}
Picture = tuple[Hit, Frame]


@dataclass(frozen=True, slots=True)
class Verdict:
    text: str
    hits: Sequence[Hit] = ()
    option: int | None = None
    abstained: bool = False
    examined: float | None = None


class Case:
    """A call that the budgets or the memory cannot serve gives nothing, and the plan goes on without it."""

    def __init__(self, inquiry: Inquiry, judges: Judges) -> None:
        self.inquiry = inquiry
        self.judges = judges
        self.question = inquiry.question
        self.duration = inquiry.overview.root.duration
        self.wording = read_wording(inquiry.question, self.duration)
        self.everything = Span(0.0, self.duration)
        self.coverage = inquiry.remembered
        self._types = inquiry.overview.node_types
        self._results: dict[ToolCall, ToolResult] = {}

    def has(self, kind: NodeType) -> bool:
        return kind in self._types

    async def search(self, phrase: str, channel: Channel = "any", slots: int = 2, pictures: bool = True) -> list[Match]:
        """Best first. With two slots pictures get their own search, which places a scene to the frame."""
        worded = tuple(kind for kind in TYPES[channel] if self.has(kind))
        pictured: tuple[NodeType, ...] = ("keyframe",) if pictures and channel == "any" and self.has("keyframe") else ()
        hits: list[Hit] = []
        for types in filter(None, (pictured, worded) if slots > 1 else (pictured + worded,)):
            call = ToolCall("search_nodes", query=phrase[:MAX_QUERY_CHARS], node_types=types, top_k=MAX_SEARCH_HITS)
            hits += (await self.call(call)).hits
        return weigh(phrase, hits)

    async def read(self, span: Span, channel: Channel = "any", pages: int = 1) -> tuple[list[Hit], float]:
        """The records of a span in time order, and the time that the reading reached."""
        types = tuple(kind for kind in TYPES[channel] if self.has(kind) and kind != "entity")
        hits: dict[str, Hit] = {}
        span = self.widen(span, 0.001)
        reached = span.start
        for _ in range(min(pages, self.inquiry.slots_left) if types else 0):
            call = ToolCall("search_by_time", start_sec=reached, end_sec=span.end, node_types=types)
            page = (await self.call(call)).hits
            hits |= {hit.id: hit for hit in page}
            reached = span.end if len(page) < MAX_RECORDS else max(reached + 1, page[-1].start)
            if reached >= span.end:
                break
        return list(hits.values()), min(reached, span.end) if types else span.end

    async def stored(self, span: Span, count: int) -> list[Picture]:
        """Keyframes from across a span."""
        call = ToolCall("get_keyframes", start_sec=span.start, end_sec=span.end, max_images=count)
        return _pictures(await self.call(call))

    async def pictures_of(self, hits: Sequence[Hit]) -> dict[str, Picture]:
        """The stored picture of each of the first hits that has one, by the hit's id."""
        names = {hit.id: hit.keyframe_id for hit in hits[:MAX_DOC_IDS] if hit.keyframe_id}
        if not names:
            return {}
        wanted = tuple(dict.fromkeys(names.values()))
        result = await self.call(ToolCall("get_keyframes", doc_ids=wanted, max_images=len(wanted)))
        pictures = {picture[0].id: picture for picture in _pictures(result)}
        return {name: pictures[keyframe] for name, keyframe in names.items() if keyframe in pictures}

    async def watch(self, span: Span, count: int) -> list[Picture]:
        """New frames from across a span."""
        count = min(count, self.inquiry.frames_now)
        if not count or span.end <= span.start:
            return []
        call = ToolCall("view_video", start_sec=round(span.start, 3), end_sec=round(span.end, 3), frames=count)
        return _pictures(await self.call(call))

    def widen(self, span: Span, seconds: float) -> Span:
        return Span(max(0.0, span.start - seconds), min(self.duration, span.end + seconds))

    async def call(self, call: ToolCall) -> ToolResult:
        if call not in self._results and self.inquiry.slots_left > 0:
            try:
                self._results[call] = await self.inquiry.fetch(call)
                self.inquiry.record(call, self._results[call].hits)
            except (Unauthorized, Forbidden):
                raise
            except InputError as error:
                self.inquiry.refuse(str(error))
        return self._results.get(call, ToolResult())


def _pictures(result: ToolResult) -> list[Picture]:
    frames = {frame.id: frame for frame in result.frames}
    return [(hit, frames[hit.id]) for hit in result.hits if hit.id in frames]
