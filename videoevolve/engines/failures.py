"""Works out what a model server's error reply means. Servers share no error codes, so their wording is matched."""

import email.utils
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from typing import Any

import httpx2

from videoevolve.core.errors import BadReply, ContextOverflow, ModelRejected, Unavailable

LONGEST_WAIT = 120.0
"""The longest pause, in seconds, that a server may ask for. A longer one is reported as an error."""

BAD_KEY = re.compile(r"(invalid|incorrect|valid).{0,3}api.key|api.key (is )?(not valid|invalid)", re.I)
SPENT = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance|billing.hard.limit|spending cap|credits are depleted", re.I
)
QUOTA = re.compile(r"exceeded your current quota", re.I)
"""Gemini's wording for both a spent quota and a per-minute limit. `DAILY` and `BRIEFLY` tell them apart."""
DAILY = re.compile(r"per.?day|limit: 0\b", re.I)
BRIEFLY = re.compile(r"per.?minute|retry in|retryDelay", re.I)
RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
NO_MODEL = re.compile(r"(invalid|unknown|not a valid|no such) model|model.(\S+ )?(does not exist|not.found)", re.I)
TEXT_ONLY = re.compile(
    r"not a (multi.?modal|vision)|at most 0 image|unknown variant .image_url|required for image input"
    r"|\btext.only|only (support|accept)s? text|content.{0,3} must be a string"
    r"|(not|n't|no endpoints found that) (support|accept) (image|vision|multi.?modal)"
    r"|(image|vision|multi.?modal)[\w ]{0,20} (not|only) supported",
    re.I,
)
IMAGE_LIMIT = re.compile(r"at most \d+ image|too many images|maximum (number )?of images|only supports one image", re.I)
STATED_IMAGE_LIMIT = re.compile(r"(?:at most|up to|max\w*|limit)\D{0,30}(\d+)", re.I)
CACHE_FULL = re.compile(r"context size has been exceeded", re.I)
"""What llama.cpp and LM Studio say to every running request when the cache that their slots share is full."""
NO_MEMORY = re.compile(r"model requires more system memory", re.I)
"""What Ollama says when it cannot load the model with the context that a request asks for."""
OVERFLOW = re.compile(r"context.(length|size|window)|maximum model length|prompt is too long|input token count", re.I)


class TransientFailure(Exception):
    """A failure that is worth `attempts` tries in all. `wait` is the pause that the server asked for."""

    def __init__(self, message: str, attempts: int, wait: float | None = None) -> None:
        super().__init__(message)
        self.attempts = attempts
        self.wait = wait


class CacheFull(TransientFailure):
    """The requests that ran together did not fit the server's cache, though each may fit alone."""


class KeyRefused(ModelRejected):
    """The server did not take the API key on this route."""


class AccessDenied(ModelRejected):
    """HTTP 403, which some servers send for a key and others for one request's content."""


class PromptTruncated(ContextOverflow):
    """The server answered, but its token count shows that it read only part of the prompt."""


class TooManyImages(ContextOverflow):
    """A request had too many pictures. `limit` is how many the server allows, if it said."""

    def __init__(self, message: str, limit: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit


def classify(response: httpx2.Response, server: str, has_key: bool, quote: Callable[[str], str]) -> Exception:
    """The error for a failed response. `quote` makes the server's words safe to show."""
    status, body = response.status_code, response.text[:8000]
    cause = cause_of(body) or response.reason_phrase
    said = f"(HTTP {status}: {quote(cause)})"
    if response.is_redirect:
        return ModelRejected(f"{server} redirects elsewhere, where the key is not sent: set the final URL")
    if status == 403:
        return AccessDenied(f"{server} {'refused this request or the' if has_key else 'wants an'} API key {said}")
    if status == 402 or _is_spent(body):
        return ModelRejected(f"The quota or credit at {server} is spent {said}")
    if status == 429:  # a rate limit may be explained in any of the words that are matched below
        return _transient(response, server, said, attempts=9)
    if TEXT_ONLY.search(body):
        return ModelRejected(f"The model at {server} is text-only, and this work needs pictures {said}")
    if status == 401 or BAD_KEY.search(body):
        return KeyRefused(f"{server} {'refused the' if has_key else 'wants an'} API key {said}")
    if status == 404 or NO_MODEL.search(body):
        return ModelRejected(f"{server} has no such model, or no route {response.url.path} {said}")
    if IMAGE_LIMIT.search(body):
        stated = STATED_IMAGE_LIMIT.search(cause)
        message = f"{server} allows too few pictures in a request: set the model's `max_images` {said}"
        return TooManyImages(message, int(stated[1]) if stated else None)
    if CACHE_FULL.search(body):
        return CacheFull(f"The context at {server} is too small even for one request at a time: raise it {said}", 3)
    if NO_MEMORY.search(body):
        advice = "lower the model's `context` setting, or use a smaller model"
        return ModelRejected(f"{server} has too little memory: {advice} {said}")
    if status == 413 or OVERFLOW.search(body):
        return ContextOverflow(f"The prompt is too long for {server} {said}")
    if 400 <= status < 500 and status != 408:
        return BadReply(f"{server} refused the request {said}")
    return _transient(response, server, said, attempts=5)


def cause_of(error: Any) -> str:
    """The innermost message of an error reply.

    Gemini wraps its error in a list. OpenRouter puts the provider's whole reply, as text, under `metadata.raw`.
    """
    with suppress(RecursionError):
        if isinstance(error, str) and error.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return cause_of(json.loads(error))
        if isinstance(error, list) and error:
            return cause_of(error[0])
        if isinstance(error, dict):
            metadata = error.get("metadata")
            provider_reply = metadata.get("raw") if isinstance(metadata, dict) else None
            inner = provider_reply or error.get("error") or error.get("message") or error.get("detail")
            return cause_of(inner) if inner else json.dumps(error)
    return error if isinstance(error, str) else ""


def _is_spent(body: str) -> bool:
    if QUOTA.search(body) and (DAILY.search(body) or not BRIEFLY.search(body)):
        return True
    return bool(SPENT.search(body))


def _transient(response: httpx2.Response, server: str, said: str, attempts: int) -> Exception:
    wait = _requested_pause(response)
    if wait and wait > LONGEST_WAIT:
        return Unavailable(f"{server} asks for a pause of {wait:.0f} s {said}")
    return TransientFailure(f"{server} keeps failing {said}", attempts, wait)


def _requested_pause(response: httpx2.Response) -> float | None:
    """Seconds, from the Retry-After header or from the body, where Gemini states them."""
    header = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        date = email.utils.parsedate_to_datetime(header)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    delay = RETRY_DELAY.search(response.text)
    return float(delay[1]) if delay else None
