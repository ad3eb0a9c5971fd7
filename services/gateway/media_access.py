"""How `<video>` and `<img>`, which cannot send a header, are let in: by a cookie, under an address of their own.

A browser sends a host's cookies to every port of that host, but only under the cookie's path. That path is a secret,
so no other server on the machine gets the cookie. A copied address opens nothing without the cookie.
"""

import hmac
import re

from fastapi import Request, Response
from starlette.requests import HTTPConnection

COOKIE = "videoevolve_media"
MEDIA_PATH = re.compile(r"(?P<prefix>/media/\w+)(?P<route>/v1/videos/[^/]+/(file|clip|keyframes/[^/]+))")


class MediaAccess:
    """The path and the cookie both follow from the token, and reveal neither it nor each other."""

    def __init__(self, token: str) -> None:
        path_key, self._cookie = (hmac.new(token.encode(), use, "sha256").hexdigest() for use in (b"path", b"cookie"))
        self.prefix = f"/media/{path_key[:32]}"

    def grant(self, request: Request, response: Response) -> None:
        secure = request.url.scheme == "https"
        response.set_cookie(COOKIE, self._cookie, path=self.prefix, httponly=True, samesite="strict", secure=secure)

    def withdraw(self, response: Response) -> None:
        response.delete_cookie(COOKIE, path=self.prefix)

    def route_of(self, request: HTTPConnection) -> str | None:
        """The media route that a request under the prefix stands for, if it has the cookie."""
        match = MEDIA_PATH.fullmatch(request.scope["path"])
        if match is None:
            return None
        given = match["prefix"] + request.cookies.get(COOKIE, "")
        return match["route"] if hmac.compare_digest(given.encode(), (self.prefix + self._cookie).encode()) else None
