"""REST: adding, listing, moving and removing videos."""

import asyncio
import shutil
import time
from contextlib import ExitStack
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from videoevolve.core.limits import MAX_DURATION, MAX_SUBTITLE_BYTES
from videoevolve.core.media import Media
from videoevolve.core.memory.delta import Strategy
from videoevolve.library.catalog import PAGE, display_name
from videoevolve.library.library import Library
from videoevolve.library.speech_options import speech_options
from videoevolve.library.streams import chunks_of
from videoevolve.library.subtitles import Origin, SubtitleFile
from videoevolve.library.views import Estimate, VideoPage, VideoView
from videoevolve.services.gateway.failures import json_response
from videoevolve.services.gateway.query_routes import Body
from videoevolve.services.gateway.video_names import VideoId


class EstimateBody(Body):
    duration: float = Field(gt=0, le=MAX_DURATION)
    width: int = Field(ge=0, le=2**16)
    height: int = Field(ge=0, le=2**16)
    has_sound: bool
    has_subtitles: bool
    augment: Strategy | None = None


def video_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.post("/videos", response_model=VideoView, status_code=202)
    async def add_video(
        file: UploadFile,
        subtitles: UploadFile | None = None,
        language: Annotated[str, Form(max_length=35)] = "",
        augment: Annotated[Strategy | None, Form()] = None,
        subtitles_origin: Annotated[
            Origin, Form(description="`beside`: they were found beside the video, and replace none that were given.")
        ] = "given",
        terms: Annotated[str, Form(description="Names and jargon for speech recognition, comma-separated.")] = "",
        ignore_subtitles: Annotated[bool, Form(description="Recognise speech whatever subtitles there are.")] = False,
        replace_subtitles: Annotated[
            bool, Form(description="If false, a video that is there already keeps the words that it has.")
        ] = True,
    ) -> Response:
        """Keep a video and queue its build. Adding the same bytes again only retries what is missing.

        The header `X-Already-Added` says whether the library had these bytes before.
        """
        received = time.time()
        name, given = display_name(file.filename or ""), None
        if subtitles and (subtitles.filename or subtitles.size):  # a form's empty file field is no file
            data = await subtitles.read(MAX_SUBTITLE_BYTES + 1)
            given = SubtitleFile(display_name(subtitles.filename or ""), data, subtitles_origin, replace_subtitles)
        speech = speech_options(terms, ignore_subtitles, subtitles_given=given is not None)
        video = await library.receive(file.file, name, given, language, augment, speech)
        headers = {"Location": f"/v1/videos/{video.id}", "X-Already-Added": str(video.added < received).lower()}
        return json_response(video, 202, headers)

    @router.get("/videos", response_model=VideoPage)
    async def list_videos(after: str = "", limit: Annotated[int, Query(ge=1, le=PAGE)] = 100) -> Response:
        """A page of videos, in order of id."""
        return json_response(await library.videos(after, limit))

    @router.get("/videos/{video_id}", response_model=VideoView)
    async def get_video(video_id: VideoId) -> Response:
        """A video's status and progress."""
        return json_response(await library.video(video_id))

    @router.delete("/videos/{video_id}", status_code=204)
    async def remove_video(video_id: VideoId, response: Response) -> None:
        """Remove its upload, keyframes, memories, vectors and cached Writer output, and stop its build.

        The header `X-Also-Used-By` names the evaluations and training runs that have lost it too.
        """
        if users := await library.remove(video_id):
            response.headers["X-Also-Used-By"] = ", ".join(map(quote, users))

    @router.post("/videos/{video_id}/rebuild", response_model=VideoView, status_code=202)
    async def rebuild(video_id: VideoId) -> Response:
        """Write the memory again with today's settings. The old one is served until then."""
        return json_response(await library.rebuild(video_id), 202)

    @router.post("/videos/{video_id}/reindex", response_model=VideoView, status_code=202)
    async def reindex(video_id: VideoId) -> Response:
        """Embed the memory again with today's embedders. The old index is served until then."""
        return json_response(await library.reindex(video_id), 202)

    @router.get(
        "/videos/{video_id}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
    )
    async def export(video_id: VideoId) -> Response:
        """The memory and its keyframes as one file."""
        with library.folder.spooled() as folder, ExitStack() as stack:
            path = folder / "memory"
            await library.export(video_id, path)
            file = stack.enter_context(path.open("rb"))  # an open file outlives its folder, and goes with the response
            headers = {"Content-Length": str(path.stat().st_size)}
            stack.pop_all()
        return StreamingResponse(chunks_of(file), media_type="application/zip", headers=headers)

    @router.post("/imports", response_model=VideoView, status_code=201)
    async def import_memory(file: UploadFile, replace: Annotated[bool, Form()] = False) -> Response:
        """Take in an exported memory. One that the library has already is replaced only on request."""
        with library.folder.spooled() as folder:
            path = folder / "upload"
            with path.open("wb") as copy:
                await asyncio.to_thread(shutil.copyfileobj, file.file, copy)
            return json_response(await library.import_(path, replace), 201)

    @router.post("/estimates", response_model=Estimate)
    async def estimate(body: EstimateBody) -> Response:
        """What this server would send where for such a video, and about what it would take."""
        media = Media("", body.duration, body.width, body.height, body.has_sound, "", 0)
        return json_response(await library.estimate(media, body.has_subtitles, body.augment))

    return router
