"""JSON over HTTP to a model server, with a limit on requests in flight, retries, and errors of our own types."""

import asyncio
import logging
import random
import re
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import httpx2
import msgspec
from pydantic import SecretStr
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from videoevolve.core.errors import ContextOverflow, InputError, ModelRejected, TechnicalError, Unavailable
from videoevolve.engines.failures import AccessDenied, CacheFull, TransientFailure, classify
from videoevolve.engines.inflight import InFlightLimit

Json = dict[str, Any]
DESCRIPTION_TIMEOUT = 30.0
"""Seconds to wait for a request that only describes the server, and so takes it no work."""
ABSENT = (400, 403, 404, 405, 422, 501)
"""The statuses with which servers answer a route that they lack."""

log = logging.getLogger(__name__)


class NoAnswer(TransientFailure):
    """A request timed out."""


class Crowded(Exception):
    """A request failed because too many ran at once. It waits for a slot again, and this uses up no attempt."""


class _Body(NamedTuple):
    content: bytes
    mime: str


class Endpoint:
    """One model server. Its URL may or may not end in `/v1`, and paths are given from its root, as `/v1/models`."""

    def __init__(self, url: str, api_key: SecretStr, *, concurrency: int = 16, timeout: float = 300.0) -> None:
        try:
            self._url = httpx2.URL(url.strip())
        except httpx2.InvalidURL:
            self._url = httpx2.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("A model's URL must look like http://host:port/v1 or https://host/v1")
        self._key = api_key.get_secret_value().strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("The model's API key holds a character that no key has")
        self.name = self._url.netloc.decode()
        path = re.sub(r"(/chat/completions|/embeddings|/audio/transcriptions)?/*$", "", self._url.path)
        self._root = path.removesuffix("/v1")
        self._api = path if re.search(r"/v\d", path) else f"{path}/v1"
        self._url_of = lru_cache(32)(self._locate)
        self.slots = InFlightLimit(concurrency)
        self._timeout = timeout
        self._answers = 0
        """How many requests have succeeded. It tells a server that is slow from one that hangs."""
        self._fatal: TechnicalError | None = None
        """The last error that any request would meet. Requests that were waiting at the time fail with it too."""

    async def get(self, path: str, *, optional: bool = False) -> Json:
        """The route's JSON object. An `optional` route gives an empty one if the server lacks or forbids it."""
        return await self._call("GET", path, None, optional)

    async def post(self, path: str, body: Json, *, optional: bool = False) -> Json:
        """Raises ModelRejected if no request can succeed, and ContextOverflow or BadReply if only this one cannot."""
        return await self._call("POST", path, _Body(msgspec.json.encode(body), "application/json"), optional)

    async def post_form(self, path: str, fields: Json, files: Json) -> Json:
        """Like `post`, for a route that takes `multipart/form-data`. A file is a name, its bytes and its type."""
        form = httpx2.Request("POST", self._url, data=fields, files=files)
        return await self._call("POST", path, _Body(form.read(), form.headers["Content-Type"]), False)

    async def close(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.aclose()

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        local = re.fullmatch(r"localhost|127\.[\d.]+|::1|0\.0\.0\.0", self._url.host)
        try:
            return httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=httpx2.Timeout(None, connect=10.0),
                limits=httpx2.Limits(max_connections=None),
                # A proxy named in the environment could read plain HTTP, key included, and cannot reach this machine.
                trust_env=self._url.scheme == "https" and not local,
            )
        except (ImportError, ValueError, OSError, httpx2.InvalidURL):
            raise InputError(
                "A proxy or certificate setting cannot be used: see HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None

    def _locate(self, path: str) -> httpx2.URL:
        """The full URL of a path, on a server whose API may lie under a prefix or another version number."""
        path, _, query = path.partition("?")
        path = self._api + path.removeprefix("/v1") if path.startswith("/v1/") else self._root + path
        return self._url.copy_with(path=path).copy_merge_params(query)

    async def _call(self, method: str, path: str, body: _Body | None, optional: bool) -> Json:
        url, earlier = self._url_of(path), self._fatal
        while True:
            # The slot is held between tries, so that a server under strain gets fewer requests.
            async with self.slots.slot():
                if self._fatal and self._fatal is not earlier:  # it happened while this request was waiting
                    raise type(self._fatal)(str(self._fatal))
                try:
                    return await self._with_retries(method, url, body, optional)
                except Crowded:
                    log.info("%s cannot keep up; it now gets %d requests at once", self.name, self.slots.limit)

    async def _with_retries(self, method: str, url: httpx2.URL, body: _Body | None, optional: bool) -> Json:
        """Retries transient failures, and turns the last one into an error for the caller."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientFailure), stop=_out_of_attempts, wait=_pause, reraise=True
        )
        answers = self._answers
        try:
            return await retrying(self._attempt, method, url, body, optional)
        except CacheFull as failure:
            raise ContextOverflow(str(failure)) from None
        except NoAnswer as failure:
            if self._answers == answers:  # the server hangs, so requests that wait need not each time out as well
                self._fatal = Unavailable(str(failure))
            raise Unavailable(str(failure)) from None
        except TransientFailure as failure:
            raise Unavailable(str(failure)) from None
        except ModelRejected as rejection:
            if not isinstance(rejection, AccessDenied):
                self._fatal = rejection
            raise

    async def _attempt(self, method: str, url: httpx2.URL, body: _Body | None, optional: bool) -> Json:
        """Makes one try. If it failed because of overload, this lowers the limit and raises Crowded.

        Requests that fail together lower the limit only once.
        """
        limit, answers = self.slots.limit, self._answers
        try:
            data = await self._send(method, url, body, optional)
        except TransientFailure as failure:
            log.info("%s", failure)
            answered_meanwhile = self._answers - answers
            if isinstance(failure, CacheFull) and max(limit, self.slots.in_flight) > 1:
                sustainable = self.slots.in_flight // 2
            elif isinstance(failure, NoAnswer) and 0 < answered_meanwhile < max(limit, self.slots.in_flight):
                sustainable = answered_meanwhile // 2  # the server is alive, and its queue is too long for the timeout
            else:
                raise
            if self.slots.limit >= limit:
                self.slots.lower_to(min(sustainable, limit // 2))
            raise Crowded from None
        self._answers += 1
        self.slots.note_answer()
        return data

    async def _send(self, method: str, url: httpx2.URL, body: _Body | None, optional: bool) -> Json:
        """Sends one HTTP request and classifies its outcome."""
        seconds = min(self._timeout, DESCRIPTION_TIMEOUT) if optional or method == "GET" else self._timeout
        content, headers = (body.content, {"Content-Type": body.mime}) if body else (None, {})
        try:
            async with asyncio.timeout(seconds):
                response = await self._client.request(method, url, content=content, headers=headers)
        except TimeoutError:
            advice = "restart it if it hangs, or raise the model's `timeout` if it is only slow"
            raise NoAnswer(f"{self.name} did not answer within {seconds:g} s: {advice}", 2) from None
        except httpx2.RequestError as error:
            reason = self._quoted(str(error) or repr(error))
            raise TransientFailure(f"Could not reach {self.name}: {reason}", 4) from None
        kind = response.headers.get("content-type", "")
        if optional and (response.status_code in ABSENT or (response.is_success and "html" in kind)):
            return {}
        try:
            data = msgspec.json.decode(response.content)
        except ValueError:
            if response.is_success and response.content and "json" in kind and not optional:
                raise TransientFailure(f"{self.name} keeps sending broken JSON", 3) from None
            data = None
        if not response.is_success or (isinstance(data, dict) and data.get("error")):
            raise classify(response, self.name, bool(self._key), self._quoted)
        if "html" in kind:
            raise ModelRejected(f"{self.name} sent a web page from {url.path}: is this the URL of its API?")
        return data if isinstance(data, dict) else {}

    def _quoted(self, text: str) -> str:
        """A server's text made safe for an error message: one short, printable line with secrets masked."""
        for secret in filter(None, (self._key, self._url.password, self._url.query.decode())):
            # Servers echo the key that they refuse. A dummy key such as "x" is masked only as a whole word.
            pattern = re.escape(secret) if len(secret) > 7 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, "***", text)
        return " ".join("".join(char if char.isprintable() else " " for char in text[:300]).split())


def _out_of_attempts(state: RetryCallState) -> bool:
    return state.attempt_number >= _failure_of(state).attempts


def _pause(state: RetryCallState) -> float:
    """The seconds before the next try: what the server asked for, or else exponential backoff with jitter."""
    asked = _failure_of(state).wait
    return min(2.0 ** (state.attempt_number - 1), 30.0) * random.uniform(0.5, 1.0) if asked is None else asked


def _failure_of(state: RetryCallState) -> TransientFailure:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, TransientFailure)
    return failure
