"""REST: questions, searches and tools."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from videoevolve.core.codec import dumps
from videoevolve.core.limits import MAX_TOP_K
from videoevolve.core.retrieval.answers import Answer, Question, Step
from videoevolve.core.retrieval.evidence import ToolCall, ToolResult
from videoevolve.core.rewards import bare_options
from videoevolve.core.summary.types import VideoNotes
from videoevolve.library.library import Library
from videoevolve.library.queries import served_version
from videoevolve.library.views import MemoryView, SearchResult
from videoevolve.services.gateway.admission import Admission
from videoevolve.services.gateway.failures import failure_of, json_response
from videoevolve.services.gateway.video_names import VideoId

KEEP_ALIVE_SECONDS = 15.0


class Body(BaseModel):
    # Any length rule makes pydantic check that a string is valid Unicode, which JSON does not promise.
    model_config = ConfigDict(extra="forbid", str_max_length=2**20)


class QueryBody(Body):
    question: str
    options: list[str] | None = None
    memory_only: bool = False
    stream: bool = Field(False, description="Server-sent events: a `step` for each step, then `answer` or `error`.")


class SearchBody(Body):
    query: str
    top_k: int = Field(10, ge=1, le=MAX_TOP_K)


class NotesBody(Body):
    rewrite: bool = Field(False, description="Write them again with today's notes model.")


class ToolBody(Body):
    call: ToolCall


def query_routes(library: Library) -> APIRouter:
    router = APIRouter(prefix="/v1")
    server = library.settings.server
    admission = Admission(server.concurrent_queries, server.waiting_queries)

    @router.post(
        "/videos/{video_id}/query", response_model=Answer, responses={200: {"content": {"text/event-stream": {}}}}
    )
    async def query(video_id: VideoId, body: QueryBody, request: Request) -> Response:
        """Answer a question from the video's memory."""
        question = Question(body.question, bare_options(body.options or ()), body.memory_only)
        if not body.stream:
            return json_response(await admission.run(request, lambda: library.ask(video_id, question, None)))
        # What can be refused now gets its own status; after this the status is 200 and an error is an event.
        served_version(await library.catalog.stored(video_id))
        admission.check_room()
        events = _events(admission, lambda on_step: library.ask(video_id, question, on_step))
        return StreamingResponse(events, media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    @router.post("/videos/{video_id}/search", response_model=SearchResult)
    async def search_video(video_id: VideoId, body: SearchBody, request: Request) -> Response:
        """Find moments in one video."""
        return json_response(await admission.run(request, lambda: library.search(video_id, body.query, body.top_k)))

    @router.post("/search", response_model=SearchResult)
    async def search_library(body: SearchBody, request: Request) -> Response:
        """Find moments in every video."""
        return json_response(await admission.run(request, lambda: library.search(None, body.query, body.top_k)))

    @router.post("/videos/{video_id}/tools", response_model=ToolResult)
    async def call_tool(video_id: VideoId, body: ToolBody, request: Request) -> Response:
        """Run one of the retrieval tools. Pictures come as base64."""
        return json_response(await admission.run(request, lambda: library.tool(video_id, body.call)))

    @router.get("/videos/{video_id}/memory", response_model=MemoryView)
    async def memory(video_id: VideoId) -> Response:
        """The whole memory, or the latest draft of one that is being built."""
        return json_response(await library.memory(video_id))

    @router.post("/videos/{video_id}/notes", response_model=VideoNotes)
    async def notes(video_id: VideoId, request: Request, body: NotesBody | None = None) -> Response:
        """Chapters with checked key points. They are written at the first call, which can take minutes, and kept."""
        rewrite = body is not None and body.rewrite
        return json_response(await admission.run(request, lambda: library.notes(video_id, rewrite)))

    return router


async def _events(
    admission: Admission, ask: Callable[[Callable[[Step], None]], Coroutine[Any, Any, Answer]]
) -> AsyncIterator[bytes]:
    queue: asyncio.Queue[tuple[str, object]] = asyncio.Queue()

    async def answer() -> None:
        try:
            async with admission.turn():
                queue.put_nowait(("answer", await ask(lambda step: queue.put_nowait(("step", step)))))
        except Exception as error:
            queue.put_nowait(("error", failure_of(error)[1]))

    task, name = asyncio.create_task(answer()), "step"
    try:
        while name == "step":
            try:
                name, value = await asyncio.wait_for(queue.get(), KEEP_ALIVE_SECONDS)
                yield b"event: %s\ndata: %s\n\n" % (name.encode(), dumps(value))
            except TimeoutError:
                yield b": working\n\n"
    finally:
        task.cancel()
