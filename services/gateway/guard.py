"""What every request passes first: its id, the Host and Origin checks, the token, the size limit and the metrics."""

import ipaddress
import logging
import re
import time
import uuid
from urllib.parse import urlsplit

from prometheus_client import Counter, Histogram
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from videoevolve.core.errors import Forbidden, TooLarge, Unauthorized
from videoevolve.core.limits import MAX_PICTURE_BYTES, MAX_SUBTITLE_BYTES
from videoevolve.core.tracing import request_id
from videoevolve.rpc.access import admits, is_loopback
from videoevolve.services.gateway.failures import on_error
from videoevolve.services.gateway.media_access import MediaAccess
from videoevolve.settings import ServerSettings

log = logging.getLogger(__name__)

REQUESTS = Counter("videoevolve_http_requests", "REST requests", ["method", "route", "status"])
SECONDS = Histogram("videoevolve_http_request_seconds", "Time to answer a REST request", ["route"])

MAX_JSON_BYTES = 2**20
UPLOADS = ("/v1/videos", "/v1/imports")
TRANSCRIPT = re.compile(r"/v1/videos/[^/]+/transcript")
OWNER_PREFIX = "/owner"
OPEN = re.compile(r"/|/healthz|/openapi\.json|/static/.*")
REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
RESPONSE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": (
        "default-src 'self'; media-src 'self' blob:; img-src 'self' blob:;"
        " frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings, token: str, owner_token: str) -> None:
        self._app = app
        self._settings = settings
        self._token = token
        self._owner_token = owner_token
        self._media = MediaAccess(token)
        self._names = {name.strip().lower() for name in (settings.host, *settings.allowed_hosts.split(","))} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        given = request.headers.get("x-request-id", "")
        request_id.set(given if REQUEST_ID.fullmatch(given) else uuid.uuid4().hex[:16])
        started, status = time.perf_counter(), 0

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(RESPONSE_HEADERS | {"X-Request-Id": request_id.get()})
            await send(message)

        try:
            self._check_origin(request)
            if media_route := self._media.route_of(request):
                scope["path"] = media_route
            else:
                self._check_token(request)
            await self._app(scope, self._limited(request, receive), stamped)
        except Exception as error:
            if status:
                raise
            await (await on_error(None, error))(scope, receive, stamped)
        finally:
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - started
            REQUESTS.labels(scope["method"] if route != "other" else "other", route, status).inc()
            SECONDS.labels(route).observe(seconds)
            level = logging.DEBUG if scope["method"] == "GET" and status < 500 else logging.INFO
            log.log(level, "%s %s %d in %.0f ms", scope["method"], route, status, 1000 * seconds)

    def _check_origin(self, request: HTTPConnection) -> None:
        """A name that is not ours may be one that a web page pointed here, and another Origin is such a page."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._is_ours(host):
            raise Forbidden("this Host is not one of the server's names; add it to server.allowed_hosts")
        if origin is not None and origin.lower().partition("://")[2] != host.lower():
            raise Forbidden("requests from other web pages are refused")

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in self._names or (name and is_loopback(name)):
                return True
            # A server that listens beyond loopback has a token, and its callers may know it by any of its addresses.
            return not is_loopback(self._settings.host) and bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    def _check_token(self, request: HTTPConnection) -> None:
        path, authorization = request.scope["path"], request.headers.get("authorization", "")
        if self._owner_token and admits(self._owner_token, authorization):
            return
        if path.startswith(OWNER_PREFIX):
            raise Forbidden("only the owner of the data folder may name a path")
        if not (OPEN.fullmatch(path) or admits(self._token, authorization)):
            raise Unauthorized(
                "this server needs its token, which is in server.token in its data folder unless it was given one:"
                " set VIDEOEVOLVE_API_KEY, or send it as a bearer token"
            )

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        megabytes = self._settings.max_upload_megabytes
        limit, refusal = MAX_JSON_BYTES, "the request is larger than 1 MB"
        if request.scope["path"] in UPLOADS:
            limit, refusal = (
                megabytes * 2**20,
                f"the upload is larger than {megabytes} MB (server.max_upload_megabytes)",
            )
        elif TRANSCRIPT.fullmatch(request.scope["path"]):
            limit, refusal = MAX_SUBTITLE_BYTES, f"the transcript is larger than {MAX_SUBTITLE_BYTES // 2**20} MB"
        elif request.scope["path"] == "/v1/search/picture":
            limit, refusal = MAX_PICTURE_BYTES, f"the picture is larger than {MAX_PICTURE_BYTES // 2**20} MB"
        if int(request.headers.get("content-length", 0)) > limit:
            raise TooLarge(refusal)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise TooLarge(refusal)
            return message

        return counted
