"""REST: questions, searches and tools."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from videoevolve.core.codec import dumps
from videoevolve.core.limits import MAX_TOP_K
from videoevolve.core.retrieval.answers import Answer, ChatTurn, CitedSpan, Question, Step, schema_text
from videoevolve.core.retrieval.evidence import ToolCall, ToolResult
from videoevolve.core.rewards import bare_options
from videoevolve.core.summary.types import VideoNotes
from videoevolve.library.library import Library
from videoevolve.library.served import served_version
from videoevolve.library.views import MemoryView, SearchResult
from videoevolve.services.gateway.admission import Admission
from videoevolve.services.gateway.failures import failure_of, json_response
from videoevolve.services.gateway.video_names import VideoId, video_ids

KEEP_ALIVE_SECONDS = 15.0


class Body(BaseModel):
    # Any length rule makes pydantic check that a string is valid Unicode, which JSON does not promise.
    model_config = ConfigDict(extra="forbid", str_max_length=2**20)


class CitedSpanBody(Body):
    """Other fields are ignored, so an answer's citations can be sent back as they came."""

    model_config = ConfigDict(extra="ignore")

    start: float
    end: float
    video_id: str | None = None


class TurnBody(Body):
    """Other fields are ignored, so a whole answer can be sent back with its question added."""

    model_config = ConfigDict(extra="ignore")

    question: str
    answer: str | None = None
    citations: list[CitedSpanBody] | None = None
    abstained: bool = False

    @property
    def turn(self) -> ChatTurn:
        if self.abstained:
            return ChatTurn(self.question)
        cited = tuple(CitedSpan(each.start, each.end, each.video_id or "") for each in self.citations or ())
        return ChatTurn(self.question, self.answer or "", cited)


class QueryBody(Body):
    question: str
    options: list[str] | None = None
    memory_only: bool = False
    history: list[TurnBody] | None = Field(None, description="The earlier turns of the conversation, oldest first.")
    answer_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="A JSON schema for the answer's `data`. It needs a served model."
    )
    utc_offset: int | None = Field(
        None, gt=-24 * 60, lt=24 * 60, description="The minutes by which the asker's clock is ahead of UTC."
    )
    stream: bool = Field(False, description="Server-sent events: a `step` for each step, then `answer` or `error`.")

    @property
    def asked(self) -> Question:
        history = tuple(each.turn for each in self.history or ())
        schema = schema_text(self.answer_schema)
        return Question(
            self.question, bare_options(self.options or ()), self.memory_only, history, schema, self.utc_offset
        )


class LibraryQueryBody(QueryBody):
    videos: list[str] | None = Field(None, min_length=1, description="Ids or names. Without it, every video is asked.")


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

    may_stream: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}

    async def answer(chosen: list[str], body: QueryBody, request: Request) -> Response:
        question = body.asked
        if not body.stream:
            return json_response(await admission.run(request, lambda: library.ask_library(chosen, question, None)))
        # What can be refused now gets its own status; after this the status is 200 and an error is an event.
        videos = [await library.catalog.stored(video_id) for video_id in chosen]
        if len(videos) == 1:
            served_version(videos[0])
        admission.check_room()
        events = _events(admission, lambda on_step: library.ask_library(chosen, question, on_step))
        return StreamingResponse(events, media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    @router.post("/videos/{video_id}/query", response_model=Answer, responses=may_stream)
    async def query(video_id: VideoId, body: QueryBody, request: Request) -> Response:
        """Answer a question from the video's memory."""
        return await answer([video_id], body, request)

    @router.post("/query", response_model=Answer, responses=may_stream)
    async def query_library(body: LibraryQueryBody, request: Request) -> Response:
        """Answer a question from every video, or from some."""
        return await answer(await video_ids(library, body.videos or ()), body, request)

    @router.post("/videos/{video_id}/search", response_model=SearchResult)
    async def search_video(video_id: VideoId, body: SearchBody, request: Request) -> Response:
        """Find moments in one video."""
        return json_response(await admission.run(request, lambda: library.search(video_id, body.query, body.top_k)))

    @router.post("/search", response_model=SearchResult)
    async def search_library(body: SearchBody, request: Request) -> Response:
        """Find moments in every video."""
        return json_response(await admission.run(request, lambda: library.search(None, body.query, body.top_k)))

    @router.post("/search/picture", response_model=SearchResult)
    async def search_picture(
        request: Request,
        picture: UploadFile,
        video: Annotated[str, Form(description="An id or a name. Without it, every video is searched.")] = "",
        top_k: Annotated[int, Form(ge=1, le=MAX_TOP_K)] = 10,
    ) -> Response:
        """Find the moments that look most like a picture."""
        video_id = (await video_ids(library, [video]))[0] if video else None
        data = await picture.read()
        return json_response(await admission.run(request, lambda: library.search_picture(video_id, data, top_k)))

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
