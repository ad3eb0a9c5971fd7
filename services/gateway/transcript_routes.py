"""REST: reading and correcting a video's transcript."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from videoevolve.core.errors import InputError
from videoevolve.core.media import Transcript
from videoevolve.core.transcripts.formats import TranscriptFormat, format_cues
from videoevolve.library.catalog import display_name
from videoevolve.library.library import Library
from videoevolve.library.subtitles import SubtitleFile
from videoevolve.services.gateway.failures import json_response
from videoevolve.services.gateway.query_routes import Body
from videoevolve.services.gateway.video_names import VideoId

MEDIA_TYPES: dict[TranscriptFormat, str] = {"text": "text/plain", "srt": "application/x-subrip", "vtt": "text/vtt"}
AS_TEXT = {media_type: {"schema": {"type": "string"}} for media_type in MEDIA_TYPES.values()}
AS_JSON = {"application/json": {"schema": {"$ref": "#/components/schemas/Transcript"}}}


class SpeakersBody(Body):
    names: dict[str, str] = Field(description="Each speaker's present name, and the new one.")


def transcript_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/v1/videos/{video_id}/transcript")

    @router.get("", response_model=Transcript, responses={200: {"content": AS_TEXT}})
    async def get_transcript(
        video_id: VideoId, format: Annotated[Literal["json", TranscriptFormat], Query()] = "json"
    ) -> Response:
        """The transcript that the memory holds. Nothing is recognised again."""
        transcript = await library.transcript(video_id)
        if format == "json":
            return json_response(transcript)
        return Response(format_cues(transcript.cues, format), media_type=f"{MEDIA_TYPES[format]}; charset=utf-8")

    @router.put(
        "", response_model=Transcript, openapi_extra={"requestBody": {"required": True, "content": AS_JSON | AS_TEXT}}
    )
    async def replace_transcript(video_id: VideoId, request: Request) -> Response:
        """Replace the transcript with a corrected one, in any form that `GET` gives. It is searchable on return."""
        return json_response(await library.replace_transcript(video_id, await _sent_file(request)))

    @router.post("/speakers", response_model=Transcript)
    async def rename_speakers(video_id: VideoId, body: SpeakersBody) -> Response:
        """Rename speakers throughout the transcript."""
        return json_response(await library.rename_speakers(video_id, body.names))

    return router


async def _sent_file(request: Request) -> SubtitleFile:
    """The request's body, or the one file of a multipart form."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return SubtitleFile("the request's body", await request.body())
    async with request.form(max_files=1) as form:
        for file in form.values():
            if not isinstance(file, str):
                return SubtitleFile(display_name(file.filename or ""), await file.read())
    raise InputError("the form holds no file")
