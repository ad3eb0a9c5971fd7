"""The calls by which the data folder's owner names files of this machine, so that they are not copied.

They are no part of the REST interface. The guard admits to them only the token in the folder's `server.json`.
"""

import os
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from videoevolve.core.memory.delta import Strategy
from videoevolve.library.library import Library
from videoevolve.library.speech_options import SpeechOptions
from videoevolve.library.subtitles import Origin
from videoevolve.services.gateway.failures import json_response
from videoevolve.services.gateway.guard import OWNER_PREFIX
from videoevolve.services.gateway.query_routes import Body

HexPath = Annotated[str, Field(pattern=r"^([0-9a-f]{2})+$")]
"""The bytes of a path in hexadecimal, since a file's name need not be valid text."""


class PathBody(Body):
    path: HexPath


class LinkBody(PathBody):
    subtitles: HexPath | None
    origin: Origin
    language: str
    augment: Strategy | None
    speech: SpeechOptions


def owner_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix=OWNER_PREFIX, include_in_schema=False)

    @router.post("/add")
    async def add(body: LinkBody) -> Response:
        subtitles = path_of(body.subtitles) if body.subtitles else None
        video = await library.add(path_of(body.path), subtitles, body.language, body.augment, body.origin, body.speech)
        return json_response(video)

    @router.post("/identify")
    async def identify(body: PathBody) -> Response:
        return json_response(await library.identify(path_of(body.path)))

    @router.post("/last-added")
    async def last_added(body: PathBody) -> Response:
        return json_response(await library.last_added_from(path_of(body.path)) or "")

    return router


def path_of(text: str) -> Path:
    return Path(os.fsdecode(bytes.fromhex(text)))
