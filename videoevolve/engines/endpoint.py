"""JSON over HTTP to a model server: bounded, retried, and with the server's errors given our names."""

import asyncio
import email.utils
import logging
import random
import re
import time
from contextlib import suppress
from datetime import UTC
from functools import cached_property, lru_cache
from typing import Any

import httpx2
import msgspec
from pydantic import SecretStr
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from videoevolve.core.errors import BadReply, ContextOverflow, InputError, ModelRejected, Unavailable
from videoevolve.engines.patience import Patience, SilenceError

Json = dict[str, Any]
LONGEST_WAIT = 120.0
"""Seconds. A server that asks for a longer pause is reported, not waited for."""

BAD_KEY = re.compile(r"(invalid|incorrect|valid).{0,3}api.key|api.key (is )?(not valid|invalid)", re.I)
SPENT = re.compile(r"insufficient.(quota|credits|balance)|credit balance|billing.hard.limit", re.I)
NO_MODEL = re.compile(r"(invalid|unknown|not a valid|no such) model|model.(\S+ )?(does not exist|not.found)", re.I)
TEXT_ONLY = re.compile(
    r"not a (multi.?modal|vision)|at most 0 image|unknown variant .image_url|required for image input"
    r"|\btext.only|only (support|accept)s? text|content.{0,3} must be a string"
    r"|(not|n't|no endpoints found that) (support|accept) (image|vision|multi.?modal)"
    r"|(image|vision|multi.?modal)[\w ]{0,20} (not|only) supported",
    re.I,
)
IMAGE_LIMIT = re.compile(r"at most \d+ image|too many images", re.I)
OVERFLOW = re.compile(r"context.(length|size|window)|maximum model length|prompt is too long|input token count", re.I)

log = logging.getLogger(__name__)


class _Passing(Exception):
    """A failure that is worth `attempts` tries in all."""

    def __init__(self, message: str, attempts: int, wait: float | None = None) -> None:
        super().__init__(message)
        self.attempts = attempts
        self.wait = wait


class Endpoint:
    """Paths are given from the server's root, as `/v1/models`. The URL may or may not end in `/v1`."""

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
        path = re.sub(r"(/chat/completions|/embeddings)?/*$", "", self._url.path)
        self._root = path.removesuffix("/v1")
        self._api = path if re.search(r"/v\d", path) else f"{path}/v1"
        self._url_of = lru_cache(32)(self._locate)
        self._slots = asyncio.Semaphore(concurrency)
        self._patience = Patience(timeout, concurrency)
        self._rejection: ModelRejected | None = None

    async def get(self, path: str, *, optional: bool = False) -> Json:
        """An `optional` route gives an empty object where the server lacks it, or keeps it from this key."""
        return await self._call("GET", path, None, optional)

    async def post(self, path: str, body: Json) -> Json:
        """Raises ModelRejected if no request can succeed, and ContextOverflow or BadReply if only this one cannot."""
        return await self._call("POST", path, msgspec.json.encode(body), False)

    async def close(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.aclose()

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        local = re.fullmatch(r"localhost|127\.[\d.]+|::1|0\.0\.0\.0", self._url.host)
        try:
            return httpx2.AsyncClient(
                headers={"Content-Type": "application/json"}
                | ({"Authorization": f"Bearer {self._key}"} if self._key else {}),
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
        path, _, query = path.partition("?")
        path = self._api + path.removeprefix("/v1") if path.startswith("/v1/") else self._root + path
        return self._url.copy_with(path=path).copy_merge_params(query)

    async def _call(self, method: str, path: str, body: bytes | None, optional: bool) -> Json:
        url, known = self._url_of(path), self._rejection
        # The slot is held between tries, so that a server under strain gets fewer requests.
        async with self._slots:
            if self._rejection is not known:
                raise ModelRejected(str(self._rejection))
            retrying = AsyncRetrying(retry=retry_if_exception_type(_Passing), stop=_spent, wait=_pause, reraise=True)
            try:
                return await retrying(self._send, method, url, body, optional)
            except _Passing as failure:
                raise Unavailable(str(failure)) from None
            except ModelRejected as rejection:
                self._rejection = rejection
                raise

    async def _send(self, method: str, url: httpx2.URL, body: bytes | None, optional: bool) -> Json:
        try:
            async with self._patience.wait(brief=method == "GET"):
                response = await self._client.request(method, url, content=body)
        except SilenceError as silence:
            advice = "restart it if it hangs, or raise the model's `timeout` if it is only slow"
            raise _Passing(f"{self.name} {silence}: {advice}", 1 if silence.final else 3) from None
        except httpx2.RequestError as error:
            raise _Passing(f"Could not reach {self.name}: {self._quoted(str(error) or repr(error))}", 4) from None
        status, kind = response.status_code, response.headers.get("content-type", "")
        if optional and (status in (400, 403, 404, 405, 422, 501) or (response.is_success and "html" in kind)):
            return {}
        try:
            data = msgspec.json.decode(response.content)
        except ValueError:
            if response.is_success and response.content and "json" in kind and not optional:
                raise _Passing(f"{self.name} keeps sending broken JSON", 3) from None
            data = None
        if not response.is_success or (isinstance(data, dict) and data.get("error")):
            raise self._failure(response, data)
        if "html" in kind:
            raise ModelRejected(f"{self.name} sent a web page from {url.path}: is this the URL of its API?")
        return data if isinstance(data, dict) else {}

    def _failure(self, response: httpx2.Response, data: Any) -> Exception:
        status, text = response.status_code, response.text[:4000]
        while isinstance(data, dict) and (inner := data.get("error") or data.get("message") or data.get("detail")):
            data = inner
        said = f"(HTTP {status}: {self._quoted(str(data or text or response.reason_phrase))})"
        if response.is_redirect:
            return ModelRejected(f"{self.name} redirects elsewhere, where the key is not sent: set the final URL")
        if status == 402 or SPENT.search(text):
            return ModelRejected(f"The quota or credit at {self.name} is spent {said}")
        if status == 429:  # a rate limit may be explained in any of the words below
            text = ""
        if TEXT_ONLY.search(text):
            return ModelRejected(f"The model at {self.name} is text-only, and this work needs pictures {said}")
        if status in (401, 403) or BAD_KEY.search(text):
            return ModelRejected(f"{self.name} {'refused the' if self._key else 'wants an'} API key {said}")
        if status == 404 or NO_MODEL.search(text):
            return ModelRejected(f"{self.name} has no such model, or no route {response.url.path} {said}")
        if IMAGE_LIMIT.search(text):
            return ModelRejected(f"{self.name} allows too few pictures in a request: raise its limit {said}")
        if status == 413 or OVERFLOW.search(text):
            return ContextOverflow(f"The prompt is too long for {self.name} {said}")
        if 400 <= status < 500 and status not in (408, 429):
            return BadReply(f"{self.name} refused the request {said}")
        wait = _retry_after(response.headers.get("retry-after", ""))
        if wait and wait > LONGEST_WAIT:
            return Unavailable(f"{self.name} asks for a pause of {wait:.0f} s {said}")
        log.info("%s failed %s", self.name, said)
        return _Passing(f"{self.name} keeps failing {said}", 9 if status == 429 else 5, wait)

    def _quoted(self, text: str) -> str:
        """One short, printable line. Servers echo the key that they refuse."""
        for secret in filter(None, (self._key, self._url.password, self._url.query.decode())):
            # A stand-in key such as "x" must not garble the words that hold its letters.
            text = re.sub(re.escape(secret) if len(secret) > 7 else rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return " ".join("".join(char if char.isprintable() else " " for char in text[:300]).split())


def _retry_after(header: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        date = email.utils.parsedate_to_datetime(header)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    return None


def _spent(state: RetryCallState) -> bool:
    return state.attempt_number >= _failure_of(state).attempts


def _pause(state: RetryCallState) -> float:
    asked = _failure_of(state).wait
    return min(2.0 ** (state.attempt_number - 1), 30.0) * random.uniform(0.5, 1.0) if asked is None else asked


def _failure_of(state: RetryCallState) -> _Passing:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, _Passing)
    return failure
