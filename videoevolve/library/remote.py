"""A library behind a gateway's URL."""

import asyncio
import json
import os
import ssl
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import httpx2
import msgspec

from videoevolve.core.codec import loads
from videoevolve.core.errors import InputError, NotFound, Unavailable, error_for
from videoevolve.core.live.types import local_utc_offset
from videoevolve.core.media import Media, Span, Transcript
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.retrieval.answers import Answer, Question, Step
from videoevolve.core.retrieval.evidence import ToolCall, ToolResult
from videoevolve.core.summary.types import VideoNotes
from videoevolve.library.alerts.remote import RemoteAlerts
from videoevolve.library.backend import Unreachable
from videoevolve.library.catalog import display_name
from videoevolve.library.disk import file_id, replacing, stamp_of
from videoevolve.library.speech_options import NO_SPEECH_OPTIONS, SpeechOptions
from videoevolve.library.subtitles import Origin, SubtitleFile, read_subtitles
from videoevolve.library.views import (
    Diagnosis,
    Estimate,
    Failure,
    MemoryView,
    SearchResult,
    VideoPage,
    VideoView,
)
from videoevolve.library.watching.remote import RemoteWatches
from videoevolve.rpc.access import is_loopback

T = TypeVar("T")

SILENCE_SECONDS = 60.0
"""How long a server may leave a health check unanswered. Calls have no limit of their own: an import may take hours."""


def server_url(url: str) -> httpx2.URL:
    try:
        return httpx2.URL(url if "://" in url else f"http://{url}")
    except httpx2.InvalidURL as error:
        raise InputError(f"the server's URL is not valid: {error}") from None


class RemoteLibrary:
    """The `Backend` on a server, reached over REST. `token` gives each request's bearer token, or "" for none.

    A proxy is never used for a server on this machine: one on loopback, or one that is known to be `local`.
    """

    def __init__(
        self,
        url: str,
        token: Callable[[], str],
        authority: Path | None,
        silence: float = SILENCE_SECONDS,
        *,
        local: bool = False,
    ) -> None:
        base = server_url(url)
        self._place, self._silence = base.netloc.decode(), silence
        self._token = token
        self.alerts = RemoteAlerts(self._call)
        self.watches = RemoteWatches(self._call, as_owner=isinstance(self, HeldLibrary))
        self._identify = lru_cache(maxsize=32)(lambda path, stamp: file_id(path))
        # Loading the system's certificates takes longer than a search, so plain HTTP goes without.
        https = base.scheme == "https"
        verify = ssl.create_default_context(cafile=authority) if https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._http = httpx2.AsyncClient(
            base_url=base,
            timeout=httpx2.Timeout(None, connect=10.0),
            verify=verify,
            trust_env=not (local or is_loopback(base.host)),
        )

    async def add(
        self,
        path: Path,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        origin: Origin = "given",
        speech: SpeechOptions = NO_SPEECH_OPTIONS,
    ) -> VideoView:
        # With nothing new to tell it, the server would take the whole file to find nothing to do.
        if not (subtitles or language or augment or speech != NO_SPEECH_OPTIONS):
            with suppress(NotFound):
                known = await self.video(await self.identify(path))
                if known.status == "ready" and not (known.gaps or known.file_problem or known.damage):
                    return known
        return await self.upload(path, path.name, subtitles, language, augment, speech, origin)

    async def upload(
        self,
        path: Path,
        name: str,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        speech: SpeechOptions,
        origin: Origin = "given",
    ) -> VideoView:
        files: dict[str, Any] = {}
        if subtitles:
            given = read_subtitles(subtitles, origin)
            files["subtitles"] = (display_name(given.name), given.data)
        data = {"language": language, "subtitles_origin": origin} | ({"augment": augment} if augment else {})
        data |= {"terms": ",".join(speech.terms), "ignore_subtitles": str(speech.ignore_subtitles)}
        with path.open("rb") as file:
            files["file"] = (display_name(name), file)
            return await self._call(VideoView, "POST", "/v1/videos", files=files, data=data)

    async def identify(self, path: Path) -> str:
        return await asyncio.to_thread(self._identify, path.absolute(), stamp_of(path))

    async def last_added_from(self, path: Path) -> str | None:
        return None

    async def estimate(self, media: Media, has_subtitles: bool, augment: Strategy | None) -> Estimate:
        facts = {name: getattr(media, name) for name in ("duration", "width", "height", "has_sound")}
        body = facts | {"has_subtitles": has_subtitles, "augment": augment}
        return await self._call(Estimate, "POST", "/v1/estimates", json=body)

    async def video(self, video_id: str) -> VideoView:
        return await self._call(VideoView, "GET", _at(video_id))

    async def videos(self, after: str, limit: int) -> VideoPage:
        return await self._call(VideoPage, "GET", "/v1/videos", params={"after": after, "limit": limit})

    async def remove(self, video_id: str) -> tuple[str, ...]:
        async with self._open("DELETE", _at(video_id)) as response:
            return tuple(map(unquote, response.headers.get_list("X-Also-Used-By", split_commas=True)))

    async def rebuild(self, video_id: str) -> VideoView:
        return await self._call(VideoView, "POST", _at(video_id, "/rebuild"))

    async def reindex(self, video_id: str) -> VideoView:
        return await self._call(VideoView, "POST", _at(video_id, "/reindex"))

    async def ask(self, video_id: str, question: Question, on_step: Callable[[Step], None] | None) -> Answer:
        return await self._answer(_at(video_id, "/query"), _query_body(question), on_step)

    async def ask_library(
        self, video_ids: Sequence[str], question: Question, on_step: Callable[[Step], None] | None
    ) -> Answer:
        return await self._answer("/v1/query", _query_body(question) | {"videos": list(video_ids) or None}, on_step)

    async def _answer(self, path: str, body: dict[str, Any], on_step: Callable[[Step], None] | None) -> Answer:
        async with self._open("POST", path, json=body | {"stream": True}) as response:
            pending = b""
            async for chunk in response.aiter_bytes():  # not by lines: text may hold Unicode's other line ends
                *events, pending = (pending + chunk).split(b"\n\n")
                for event in events:
                    name, _, data = event.removeprefix(b"event: ").partition(b"\ndata: ")
                    if name == b"answer":
                        return loads(data, Answer)
                    if name == b"error":
                        raise self._error(data)
                    if name == b"step" and on_step:
                        on_step(loads(data, Step))
        raise Unreachable(f"the server at {self._place} stopped before it answered")

    async def search(self, video_id: str | None, query: str, top_k: int) -> SearchResult:
        path = "/v1/search" if video_id is None else _at(video_id, "/search")
        return await self._call(SearchResult, "POST", path, json={"query": query, "top_k": top_k})

    async def search_picture(self, video_id: str | None, picture: bytes, top_k: int) -> SearchResult:
        fields = {"top_k": str(top_k)} | ({"video": video_id} if video_id else {})
        files = {"picture": ("picture", picture)}
        return await self._call(SearchResult, "POST", "/v1/search/picture", data=fields, files=files)

    async def memory(self, video_id: str) -> MemoryView:
        return await self._call(MemoryView, "GET", _at(video_id, "/memory"))

    async def transcript(self, video_id: str) -> Transcript:
        return await self._call(Transcript, "GET", _at(video_id, "/transcript"))

    async def replace_transcript(self, video_id: str, file: SubtitleFile) -> Transcript:
        files = {"file": (display_name(file.name), file.data)}
        return await self._call(Transcript, "PUT", _at(video_id, "/transcript"), files=files)

    async def rename_speakers(self, video_id: str, names: Mapping[str, str]) -> Transcript:
        return await self._call(Transcript, "POST", _at(video_id, "/transcript/speakers"), json={"names": dict(names)})

    async def notes(self, video_id: str, rewrite: bool) -> VideoNotes:
        return await self._call(VideoNotes, "POST", _at(video_id, "/notes"), json={"rewrite": rewrite})

    async def tool(self, video_id: str, call: ToolCall) -> ToolResult:
        return await self._call(ToolResult, "POST", _at(video_id, "/tools"), json={"call": msgspec.to_builtins(call)})

    async def clip(self, video_id: str, span: Span, path: Path) -> None:
        await self._save(_at(video_id, "/clip"), path, params={"start": span.start, "end": span.end})

    async def export(self, video_id: str, path: Path) -> None:
        await self._save(_at(video_id, "/export"), path)

    async def import_(self, path: Path, replace: bool) -> VideoView:
        with path.open("rb") as file:
            files = {"file": ("memory", file)}
            return await self._call(VideoView, "POST", "/v1/imports", files=files, data={"replace": replace})

    async def doctor(self, try_models: bool = False) -> Diagnosis:
        return await self._call(Diagnosis, "GET", "/v1/doctor", params={"try_models": try_models})

    async def close(self) -> None:
        await self._http.aclose()

    async def _save(self, route: str, path: Path, **request: Any) -> None:
        async with self._open("GET", route, **request) as response:
            with replacing(path) as file:
                async for chunk in response.aiter_bytes():
                    file.write(chunk)

    async def _call(self, kind: type[T], method: str, path: str, **request: Any) -> T:
        async with self._open(method, path, **request) as response:
            try:
                return loads(await response.aread(), kind)
            except msgspec.DecodeError:
                raise self._stranger() from None

    @asynccontextmanager
    async def _open(self, method: str, path: str, **request: Any) -> AsyncIterator[httpx2.Response]:
        token = self._token()
        headers = {"Authorization": f"Bearer {token}"} if token else None
        try:
            async with self._watched(), self._http.stream(method, path, headers=headers, **request) as response:
                if not response.is_success:
                    raise self._error(await response.aread())
                yield response
        except httpx2.TransportError as error:
            cause = str(error) or type(error).__name__
            raise Unreachable(f"the server at {self._place} did not answer: {cause}") from None

    @asynccontextmanager
    async def _watched(self) -> AsyncIterator[None]:
        """Ends a call whose server has hung."""

        async def watch(limit: asyncio.Timeout) -> None:
            while True:
                await asyncio.sleep(self._silence / 6)
                limit.reschedule(asyncio.get_running_loop().time() + self._silence)
                with suppress(httpx2.HTTPError):  # one that is shutting down refuses this, and still ends its calls
                    await self._http.get("/healthz", timeout=None)  # a host that has gone refuses nothing
                limit.reschedule(None)

        try:
            async with asyncio.timeout(None) as limit:
                watching = asyncio.create_task(watch(limit))
                try:
                    yield
                finally:
                    watching.cancel()
        except TimeoutError:
            raise Unavailable(f"the server at {self._place} has not answered for {self._silence:g} seconds") from None

    def _error(self, body: bytes) -> Exception:
        try:
            problem = loads(body, Failure).error
        except msgspec.DecodeError:
            return self._stranger()
        return error_for(problem.code, problem.message)

    def _stranger(self) -> Exception:
        return Unavailable(f"the reply from {self._place} is not a VideoEvolve server's")


class HeldLibrary(RemoteLibrary):
    """The data folder's library, reached through the process that holds it. Files are passed by path, never sent."""

    async def add(
        self,
        path: Path,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        origin: Origin = "given",
        speech: SpeechOptions = NO_SPEECH_OPTIONS,
    ) -> VideoView:
        files = {"path": _hex(path), "subtitles": _hex(subtitles) if subtitles else None}
        body = files | {"origin": origin, "language": language, "augment": augment, "speech": asdict(speech)}
        return await self._call(VideoView, "POST", "/owner/add", json=body)

    async def identify(self, path: Path) -> str:
        return await self._call(str, "POST", "/owner/identify", json={"path": _hex(path)})

    async def last_added_from(self, path: Path) -> str | None:
        return await self._call(str, "POST", "/owner/last-added", json={"path": _hex(path)}) or None


def _hex(path: Path) -> str:
    return os.fsencode(path.absolute()).hex()


def _at(video_id: str, rest: str = "") -> str:
    return f"/v1/videos/{quote(video_id, safe='')}{rest}"


def _query_body(question: Question) -> dict[str, Any]:
    body: dict[str, Any] = {"question": question.text, "options": question.options, "memory_only": question.memory_only}
    body["utc_offset"] = local_utc_offset() if question.utc_offset is None else question.utc_offset
    if question.history:
        body["history"] = msgspec.to_builtins(question.history)
    if question.schema:
        body["schema"] = json.loads(question.schema)
    return body
