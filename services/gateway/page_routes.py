"""The page's own files, and the calls that only a browser needs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from videoevolve.core.codec import content_id, dumps
from videoevolve.core.limits import MAX_CLIP_SECONDS, MAX_QUESTION_CHARS
from videoevolve.library.library import Library
from videoevolve.services.gateway.failures import json_response
from videoevolve.services.gateway.media_access import MediaAccess

WEB = Path(__file__).parent / "web"
REVALIDATE = {"Cache-Control": "no-cache"}


@dataclass(frozen=True, slots=True)
class BrowserSession:
    """With the cookie, `media_prefix` followed by the path of a file, a clip or a keyframe needs no token."""

    media_prefix: str
    max_upload_megabytes: int
    max_question_chars: int = MAX_QUESTION_CHARS
    max_clip_seconds: float = MAX_CLIP_SECONDS


class PageFiles(StaticFiles):
    """A browser checks each file before it uses its copy, so that it never mixes the modules of two releases."""

    def __init__(self) -> None:
        super().__init__(directory=WEB)

    def file_response(
        self, full_path: str | os.PathLike[str], stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers.update(REVALIDATE)
        return response


def page_routes(library: Library, token: str) -> APIRouter:
    router = APIRouter()
    access = MediaAccess(token)

    @router.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(WEB / "index.html", headers=REVALIDATE)

    @router.post("/v1/session", response_model=BrowserSession)
    async def sign_in(request: Request) -> Response:
        """Set the cookie with which a browser may fetch files, clips and keyframes, and state the server's limits."""
        response = json_response(BrowserSession(access.prefix, library.settings.server.max_upload_megabytes))
        access.grant(request, response)
        return response

    @router.delete("/v1/session", status_code=204)
    async def sign_out(response: Response) -> None:
        """Remove that cookie."""
        access.withdraw(response)

    @router.get("/v1/revisions", response_model=dict[str, int], responses={304: {"description": "No change"}})
    async def revisions(known: Annotated[str, Header(alias="if-none-match")] = "") -> Response:
        """For each video's id, a number that changes when its record does. Much cheaper than listing the videos."""
        body = dumps(await library.catalog.revisions())
        headers = {"ETag": f'"{content_id(body)}"', "Cache-Control": "no-store"}
        if known == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(body, headers=headers, media_type="application/json")

    return router
