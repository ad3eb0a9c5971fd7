"""REST: a video's own bytes, its clips and its keyframes, for players."""

import asyncio
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from videoevolve.core.errors import NotFound, TooLarge
from videoevolve.core.media import Span
from videoevolve.library.library import Library
from videoevolve.services.gateway.admission import Admission
from videoevolve.services.gateway.live_media import Excerpts, playable_span
from videoevolve.services.gateway.video_names import VideoId

RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
CLIPS_AT_ONCE, CLIPS_WAITING = 2, 8
Seconds = Annotated[float, Query(description="Seconds from the start of the video.")]
LiveSeconds = Annotated[float | None, Query(ge=0, allow_inf_nan=False, description="Only for a live source.")]


def byte_range(header: str, size: int) -> range | None:
    """The one range asked for. None where the header is absent or in another form, which asks for everything."""
    match = RANGE.fullmatch(header)
    if not match or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(0, size - int(last)), size)
    return range(int(first), min(size, int(last) + 1) if last else size)


def media_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/v1")
    frames = library.services.frames
    encoders = Admission(CLIPS_AT_ONCE, CLIPS_WAITING)
    excerpts = Excerpts(frames)

    @router.get("/videos/{video_id}/file", response_class=Response, responses={200: {"content": {"*/*": {}}}})
    async def file(
        video_id: VideoId,
        request: Request,
        wanted: Annotated[str, Header(alias="range")] = "",
        start: LiveSeconds = None,
        end: LiveSeconds = None,
    ) -> Response:
        """The video as it was added, or a range of a live source as an MP4. Honours `Range`."""
        video = await library.catalog.stored(video_id)
        if problem := (await frames.holding(video_id)).problem:
            raise NotFound(problem)
        media, read = video.media, partial(frames.read, video_id)
        if video.live:
            span = playable_span(video, start, end)
            if (span.start, span.end) != (start, end):  # a player's later requests must get the very same bytes
                return RedirectResponse(f"?{request.url.include_query_params(start=span.start, end=span.end).query}")
            excerpt = excerpts.kept(video, span) or await encoders.run(request, partial(excerpts.make, video, span))
            media, read = replace(media, size=excerpt.size), partial(excerpt.read)
        part = byte_range(wanted, media.size)
        headers = {"Accept-Ranges": "bytes"}
        if part is None:
            status, part = 200, range(media.size)
        elif part:
            status, headers["Content-Range"] = 206, f"bytes {part.start}-{part.stop - 1}/{media.size}"
        else:
            raise HTTPException(416, "that range is outside the file", {"Content-Range": f"bytes */{media.size}"})
        headers["Content-Length"] = str(len(part))
        mime = media.mime if re.fullmatch(r"(video|audio)/[\w.+-]+", media.mime) else "application/octet-stream"
        return StreamingResponse(read(part.start, len(part)), status, headers, mime)

    @router.get("/videos/{video_id}/clip", response_class=Response, responses={200: {"content": {"video/mp4": {}}}})
    async def clip(video_id: VideoId, start: Seconds, end: Seconds, request: Request) -> Response:
        """A range of the video as an MP4 of H.264 and AAC."""
        chunks = library.clip_bytes(video_id, Span(start, end))

        async def encoded() -> bytes:
            """The first chunk comes once the whole clip is encoded, so a failure still gets its own status."""
            return await anext(chunks)

        async def body(first: bytes) -> AsyncIterator[bytes]:
            yield first
            async for chunk in chunks:
                yield chunk

        return StreamingResponse(body(await encoders.run(request, encoded)), media_type="video/mp4")

    @router.get("/videos/{video_id}/fragment", response_class=Response, responses={200: {"content": {"video/mp4": {}}}})
    async def fragment(video_id: VideoId, start: Seconds, end: Seconds, request: Request) -> Response:
        """A short clip as a fragmented MP4. A player joins these to play a format that the browser lacks."""
        from videoevolve.services.gateway.fragments import MAX_FRAGMENT_SECONDS, fragmented

        if end - start > MAX_FRAGMENT_SECONDS:
            raise TooLarge(f"a fragment may last {MAX_FRAGMENT_SECONDS:g} seconds at most")

        async def encoded() -> bytes:
            return b"".join([chunk async for chunk in library.clip_bytes(video_id, Span(start, end))])

        data, media_type = await asyncio.to_thread(fragmented, await encoders.run(request, encoded))
        return Response(data, headers={"Cache-Control": "no-store"}, media_type=media_type)

    @router.get(
        "/videos/{video_id}/keyframes/{keyframe_id}",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}}}},
    )
    async def keyframe(video_id: VideoId, keyframe_id: str) -> Response:
        """A stored picture, by the `keyframe_id` of a hit or a citation."""
        await library.catalog.stored(video_id)
        (frame,) = await frames.keyframes(video_id, (keyframe_id,))
        return Response(frame.jpeg, headers={"Cache-Control": "private, max-age=3600"}, media_type="image/jpeg")

    return router
