"""The tools that show pictures: stored keyframes, and new frames from the video."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from cachetools import LRUCache

from videoevolve.core.errors import InputError
from videoevolve.core.media import Frame, Span
from videoevolve.core.memory.records import Keyframe, Source
from videoevolve.core.ports import Frames, Writer
from videoevolve.core.retrieval.evidence import (
    DEFAULT_IMAGES,
    DEFAULT_TILES,
    DEFAULT_VIEW_FRAMES,
    HIT_CHARS,
    MAX_DOC_IDS,
    MAX_IMAGES,
    MAX_TILES,
    MAX_VIEW_FRAMES,
    VIEW_LONG_EDGE,
    Hit,
    ToolCall,
    ToolResult,
)
from videoevolve.core.retrieval.ranking import INSTANT
from videoevolve.services.tools import arguments
from videoevolve.services.tools.views import View

T = TypeVar("T")

KEPT_READINGS = 50_000
EXACT_SECONDS = 0.25
"""Frames closer together than this are taken at exactly their times."""


class Pictures:
    """The tools that return pictures: stored keyframes, and new frames from the video's file.

    With a `reader`, each picture's hit has the text that OCR finds in it, for policies that cannot see.
    """

    def __init__(self, frames: Frames, reader: Writer | None) -> None:
        self._frames, self._reader = frames, reader
        self._readings: LRUCache[tuple[str, str], str] = LRUCache(KEPT_READINGS)

    async def get_keyframes(self, view: View, call: ToolCall) -> ToolResult:
        """Stored pictures, spread over the scope. Repeats are used only if there are too few different ones."""
        count = arguments.number("max_images", call.max_images, DEFAULT_IMAGES, MAX_IMAGES)
        scope = _scope(view, call)
        if not scope:
            return ToolResult(note="No stored picture lies in that scope.")
        chosen = spread(_distinct(scope), count)
        chosen += spread([keyframe for keyframe in scope[1:] if keyframe.repeat], count - len(chosen))
        video_id = view.version.video_id
        names = tuple(keyframe.id for keyframe in sorted(chosen, key=lambda keyframe: keyframe.time))
        frames = await self._frames.keyframes(video_id, names)
        hits = []
        for frame, text in zip(frames, await self._read(video_id, frames), strict=True):
            hit = replace(view.hit(view.document(frame.id)), end=frame.time)
            hits.append(replace(hit, source="screen_text", text=text) if text else hit)
        note = f"{len(frames)} of {len(scope)} stored pictures: narrow the times for others."
        return ToolResult(tuple(hits), frames, note=note if len(frames) < len(scope) else "")

    async def get_contact_sheet(self, view: View, call: ToolCall) -> ToolResult:
        """One picture that tiles several keyframes. Its hits have no captions, which may be wrong."""
        from videoevolve.services.tools.contact_sheet import contact_sheet

        count = arguments.number("max_images", call.max_images, DEFAULT_TILES, MAX_TILES)
        span = arguments.optional_span(call, view.base.root.duration)
        if not (distinct := _distinct(view.keyframes(span.start, span.end))):
            return ToolResult(note="No stored picture lies in that range.")
        frames = await self._frames.keyframes(view.version.video_id, tuple(each.id for each in spread(distinct, count)))
        hits = tuple(replace(view.hit(view.document(frame.id), ""), end=frame.time) for frame in frames)
        note = f"{len(frames)} of {len(distinct)} different stored pictures: narrow the times for others."
        sheet = await asyncio.to_thread(contact_sheet, frames)
        return ToolResult(hits, note=note if len(frames) < len(distinct) else "", sheet=sheet)

    async def view_video(self, view: View, call: ToolCall, allowance: int) -> ToolResult:
        """New frames from the video's file, evenly spaced, and at most `allowance` of them."""
        span = arguments.span(call, view.base.root.duration, may_be_instant=True)
        wanted = arguments.number("frames", call.frames, DEFAULT_VIEW_FRAMES, MAX_VIEW_FRAMES)
        if allowance < 1:
            raise InputError("no raw frames are left; get_keyframes shows stored pictures")
        count, video_id = min(wanted, allowance), view.version.video_id
        cell = (span.end - span.start) / count
        times = tuple(dict.fromkeys(span.start + (place + 0.5) * cell for place in range(count)))
        # A little slack lets the decoder take a cheaper frame. More would leave holes in which a brief event is missed.
        slack = cell / 4 if cell >= EXACT_SECONDS else 0.0
        frames = await self._frames.frames_at(video_id, times, span, VIEW_LONG_EDGE, slack)
        hits = []
        for frame, text in zip(frames, await self._read(video_id, frames), strict=True):
            macro_id = next((macro.id for macro in view.during(frame.time, frame.time, ("macro",))), "")
            source: Source = "screen_text" if text else "description"
            hits.append(Hit(frame.id, video_id, "frame", source, frame.time, frame.time, text, macro_id))
        note = f"Only {allowance} raw frames were left." if count < wanted else ""
        return ToolResult(tuple(hits), frames, len(frames), note if frames else "The video has no picture there.")

    async def _read(self, video_id: str, frames: Sequence[Frame]) -> list[str]:
        """What OCR reads in each frame, from a cache where possible. Empty without a reader."""
        texts = {frame.id: self._readings.get((video_id, frame.id)) for frame in frames}
        if self._reader and (unread := tuple(frame for frame in frames if texts[frame.id] is None)):
            for frame, text in zip(unread, await self._reader.read_text(unread), strict=True):
                texts[frame.id] = self._readings[video_id, frame.id] = text[:HIT_CHARS]
        return [texts[frame.id] or "" for frame in frames]


def _scope(view: View, call: ToolCall) -> list[Keyframe]:
    """The keyframes that lie inside both the call's documents and its times, in order."""
    timed = call.start_sec is not None or call.end_sec is not None
    if not (timed or call.doc_ids):
        raise InputError("give doc_ids, or start_sec and end_sec, or both")
    duration = view.base.root.duration
    window = arguments.span(call, duration, may_be_instant=True) if timed else Span(0, duration)
    if not call.doc_ids:
        return view.keyframes(window.start, window.end)
    found: set[Keyframe] = set()
    for document in map(view.document, arguments.ids("doc_ids", call.doc_ids, MAX_DOC_IDS)):
        # A frame at the end of an interval belongs to what follows.
        last = document.start if document.type == "keyframe" else max(document.start, document.end - INSTANT)
        found.update(view.keyframes(max(document.start, window.start), min(last, window.end)))
    return sorted(found, key=lambda keyframe: keyframe.time)


def _distinct(keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """The keyframes without the repeats. The first is kept even if it is one."""
    return [keyframe for place, keyframe in enumerate(keyframes) if not (keyframe.repeat and place)]


def spread(items: Sequence[T], count: int) -> list[T]:
    """The middle item of each of `count` equal runs."""
    count = min(count, len(items))
    return [items[(2 * place + 1) * len(items) // (2 * count)] for place in range(count)]
