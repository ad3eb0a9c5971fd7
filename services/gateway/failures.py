"""Every error as one JSON shape."""

import logging
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from videoevolve.core.codec import dumps
from videoevolve.core.errors import InputError, VideoEvolveError, underlying
from videoevolve.core.tracing import request_id
from videoevolve.library.views import Failure, Problem, valid_text

log = logging.getLogger(__name__)

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(dumps(value), status, headers, "application/json")


def failure_of(error: BaseException) -> tuple[int, Failure]:
    error = underlying(error)
    if isinstance(error, HTTPException) and isinstance(error.__cause__, VideoEvolveError | OSError):
        error = underlying(error.__cause__)  # FastAPI reports whatever befalls the reading of a body as a parsing error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = InputError(f"{'.'.join(map(str, first['loc'][1:] or first['loc']))}: {first['msg']}")
    if isinstance(error, VideoEvolveError):
        status, code, message = error.status, error.code, str(error)
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
        code = InputError.code if status == 400 else HTTPStatus(status).name.lower()
    else:
        log.error("a request failed", exc_info=error)
        status, code, message = 500, VideoEvolveError.code, "an internal error; the server's log has it by request id"
    return status, Failure(Problem(code, valid_text(message), request_id.get()))


async def on_error(_: Request | None, error: Exception) -> Response:
    status, failure = failure_of(error)
    return json_response(failure, status, HEADERS.get(status, {}) | dict(getattr(error, "headers", None) or {}))
