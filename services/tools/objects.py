"""`detect_objects`: the detector's boxes in stored pictures, linked into tracks where the camera is fixed."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from videoevolve.core.codec import content_id, dumps, loads
from videoevolve.core.errors import VideoEvolveError
from videoevolve.core.media import Frame
from videoevolve.core.memory.documents import Document
from videoevolve.core.ports import Embedding, Frames, Store
from videoevolve.core.ports.reading import Detections
from videoevolve.core.retrieval.evidence import MAX_DETECTED_IMAGES, MAX_SEARCH_HITS, ToolCall, ToolResult
from videoevolve.services.tools import arguments
from videoevolve.services.tools.pictures import spread
from videoevolve.services.tools.views import View

LISTED_SCORE = 0.7
"""A hit's text names the objects that score at least this. Its boxes have the doubtful ones too."""


class Objects:
    """Runs the detector on keyframes. Results are kept in the store's cache, so each picture is looked at once."""

    def __init__(self, store: Store, frames: Frames, embedding: Embedding) -> None:
        self._store, self._frames, self._embedding = store, frames, embedding

    async def detect_objects(self, view: View, call: ToolCall) -> ToolResult:
        """Looks at the pictures in `doc_ids`, and at up to `max_images` spread over the range, if one is given."""
        named = arguments.ids("doc_ids", call.doc_ids, MAX_SEARCH_HITS) if call.doc_ids else ()
        keyframe_ids = [view.picture(view.document(name)) for name in named]
        chosen = [view.document(name) for name in keyframe_ids if name]
        in_range: list[Document] = []
        if call.start_sec is not None or not named:
            span = arguments.span(call, view.base.root.duration, may_be_instant=True)
            count = arguments.number("max_images", call.max_images, MAX_DETECTED_IMAGES, MAX_DETECTED_IMAGES)
            in_range = view.shown_during(span.start, span.end)
            chosen += spread(in_range, count)
        pictures = sorted({each.id: each for each in chosen}.values(), key=lambda picture: picture.start)
        frames = await self._frames.keyframes(view.version.video_id, tuple(picture.id for picture in pictures))
        found = [await self._detect(view.version.video_id, frame) for frame in frames]
        if len(in_range) > 1 and len(pictures) == len(in_range):
            from videoevolve.services.tools.tracking import tracked

            found = await asyncio.to_thread(tracked, frames, found)
        hits = tuple(
            replace(view.hit(picture, _listed(each)), end=view.shown_until(picture), boxes=each.boxes)
            for picture, each in zip(pictures, found, strict=True)
        )
        note = f"{len(hits)} of {len(in_range)} different pictures were looked at." if len(hits) < len(in_range) else ""
        return ToolResult(hits, note=note, total=max(len(in_range), len(hits)))

    async def _detect(self, video_id: str, frame: Frame) -> Detections:
        key = content_id("detections", (await self._embedding.describe_readers()).detector, frame.id)
        if data := await self._store.cache_get(video_id, key):
            with suppress(ValueError):  # a damaged entry is made again
                return loads(data, Detections)
        (found,) = await self._embedding.detect((frame.jpeg,))
        with suppress(VideoEvolveError):  # a full disk is no reason to withhold the result
            await self._store.cache_put(video_id, key, dumps(found))
        return found


def _listed(found: Detections) -> str:
    labels = [box.label for box in found.boxes if box.score >= LISTED_SCORE]
    counts = ", ".join(f"{label} ({labels.count(label)})" for label in dict.fromkeys(labels))
    return f"Detected: {counts or 'nothing'}"
