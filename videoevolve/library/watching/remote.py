"""The live sources of a library behind a gateway's URL."""

import os
from dataclasses import asdict

from videoevolve.core.errors import InputError
from videoevolve.library.alerts.remote import RestCall
from videoevolve.library.watching.types import NO_FILES, SourceList, SourceView, WatchRequest, is_address


class RemoteWatches:
    """With `as_owner`, the gateway holds this user's data folder, and opens any host or file for them."""

    def __init__(self, call: RestCall, *, as_owner: bool) -> None:
        self._call = call
        self._as_owner = as_owner

    async def start(self, request: WatchRequest) -> SourceView:
        body = asdict(request)
        if not is_address(request.source):
            if not self._as_owner:
                raise InputError(NO_FILES)
            body |= {"source": "", "path": os.fsencode(request.source).hex()}
        return await self._call(SourceView, "POST", "/owner/watch" if self._as_owner else "/v1/sources", json=body)

    async def sources(self) -> SourceList:
        return await self._call(SourceList, "GET", "/v1/sources")

    async def stop(self, video_id: str) -> SourceView:
        return await self._call(SourceView, "DELETE", f"/v1/sources/{video_id}")
