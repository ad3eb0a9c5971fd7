"""REST: starting, listing and stopping live sources."""

from fastapi import APIRouter, Response
from pydantic import Field

from videoevolve.library.library import Library
from videoevolve.library.watching.types import SourceList, SourceView, WatchRequest
from videoevolve.services.gateway.failures import json_response
from videoevolve.services.gateway.guard import OWNER_PREFIX
from videoevolve.services.gateway.owner_routes import HexPath, path_of
from videoevolve.services.gateway.query_routes import Body
from videoevolve.services.gateway.video_names import VideoId


class WatchBody(Body):
    source: str = Field(description="An RTSP or HLS address on a host that the setting `watch.allowed_hosts` lists.")
    name: str
    keep: float | None = Field(default=None, description="Seconds of footage to keep. Without it, all is kept.")
    language: str = Field(default="", max_length=35)
    alerts: tuple[str, ...] = ()
    webhooks: tuple[str, ...] = ()
    detach: bool = Field(default=False, description="Refuse unless the source would outlive this process.")

    def request(self, source: str) -> WatchRequest:
        return WatchRequest(source, self.name, self.keep, self.language, self.alerts, self.webhooks, self.detach)


class OwnerWatchBody(WatchBody):
    path: HexPath | None = None


def source_routes(library: Library) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/sources", response_model=SourceView, status_code=202)
    async def watch(body: WatchBody) -> Response:
        """Record a live source as the video of this name, until it is stopped. A name that was used before goes on."""
        source = await library.watches.start(body.request(body.source), by_owner=False)
        return json_response(source, 202, {"Location": f"/v1/videos/{source.video_id}"})

    @router.get("/v1/sources", response_model=SourceList)
    async def list_sources() -> Response:
        """Every source that is or was being watched, with its state and its latest notices."""
        return json_response(await library.watches.sources())

    @router.delete("/v1/sources/{video_id}", response_model=SourceView, status_code=202)
    async def stop_watching(video_id: VideoId) -> Response:
        """Stop recording. The video stays, and the source is `ended` once its last footage can be asked about."""
        return json_response(await library.watches.stop(video_id), 202)

    @router.post(f"{OWNER_PREFIX}/watch", include_in_schema=False)
    async def watch_for_owner(body: OwnerWatchBody) -> Response:
        request = body.request(str(path_of(body.path)) if body.path else body.source)
        return json_response(await library.watches.start(request))

    return router
