"""REST: a live source's alerts, trials of a sentence on past footage, and the stream of events."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from videoevolve.core.alerts.types import EventPage
from videoevolve.core.codec import dumps
from videoevolve.core.errors import VideoEvolveError
from videoevolve.library.addresses import AllowedHosts
from videoevolve.library.alerts.records import AlertList, AlertTrial
from videoevolve.library.library import Library
from videoevolve.services.gateway.admission import Admission
from videoevolve.services.gateway.failures import failure_of, json_response
from videoevolve.services.gateway.query_routes import KEEP_ALIVE_SECONDS, Body
from videoevolve.services.gateway.video_names import VideoId, video_ids

POLL_SECONDS = 0.25
"""A stream reads the store this often, since an event may be logged by another gateway."""
TRIALS_AT_ONCE, TRIALS_WAITING = 2, 8
LARGEST_ID = 2**63 - 1

OneVideo = Annotated[str | None, Query(description="Only this video's events, by its id or name.")]
After = Annotated[int | None, Query(ge=0, le=LARGEST_ID, description="Only the events with a higher id.")]


class AlertBody(Body):
    text: str = Field(description="A sentence about what is seen, said or written.")


class TrialBody(AlertBody):
    start: float | None = None
    end: float | None = None


class WebhooksBody(Body):
    urls: list[str]


def event_routes(library: Library, stopping: asyncio.Event) -> APIRouter:
    """Streams end once `stopping` is set, so that they do not hold up the server's shutdown."""
    router = APIRouter(prefix="/v1")
    alerts = library.alerts
    trials = Admission(TRIALS_AT_ONCE, TRIALS_WAITING)

    async def id_of(video: str | None) -> str | None:
        return (await video_ids(library, [video]))[0] if video else None

    @router.get("/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
    async def events(
        video: OneVideo = None,
        after: After = None,
        follow: Annotated[bool, Query(description="Whether to stay open for new events.")] = True,
        last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST_ID)] = None,
    ) -> Response:
        """Server-sent events: every kept event after `Last-Event-ID` or `after`, then each new one as it fires."""
        video_id = await id_of(video)
        position = (after or 0) if last_event_id is None else last_event_id
        first = await alerts.events(video_id, position)  # what can be refused now gets its own status

        async def stream() -> AsyncIterator[bytes]:
            page, spoke = first, time.monotonic()
            yield b": open\n\n"
            while not stopping.is_set():
                for event in page.events:
                    yield b"id: %d\nevent: alert\ndata: %s\n\n" % (event.id, dumps(event))
                if not page.events:
                    if not follow:
                        return
                    await asyncio.sleep(POLL_SECONDS)
                if time.monotonic() - spoke >= KEEP_ALIVE_SECONDS:
                    spoke = time.monotonic()
                    yield b": waiting\n\n"
                try:
                    page = await alerts.events(video_id, page.last_id)
                except VideoEvolveError as error:
                    yield b"event: error\ndata: %s\n\n" % dumps(failure_of(error)[1])
                    return

        return StreamingResponse(stream(), media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    @router.get("/events/page", response_model=EventPage)
    async def event_page(video: OneVideo = None, after: After = None) -> Response:
        """The next kept events as JSON. Without `after` there are none, and `last_id` is that of the newest."""
        return json_response(await alerts.events(await id_of(video), after))

    @router.get("/videos/{video_id}/alerts", response_model=AlertList)
    async def list_alerts(video_id: VideoId) -> Response:
        """A live source's alerts, and the hosts of its webhooks."""
        return json_response(await alerts.listed(video_id))

    @router.post("/videos/{video_id}/alerts", response_model=AlertList)
    async def add_alert(video_id: VideoId, body: AlertBody) -> Response:
        """Check a sentence on a live source's footage from now on."""
        return json_response(await alerts.add(video_id, body.text))

    @router.delete("/videos/{video_id}/alerts/{alert_id}", response_model=AlertList)
    async def remove_alert(video_id: VideoId, alert_id: str) -> Response:
        """Stop checking an alert. Its events are kept."""
        return json_response(await alerts.remove(video_id, alert_id))

    @router.post("/videos/{video_id}/alerts/try", response_model=AlertTrial)
    async def try_alert(video_id: VideoId, body: TrialBody, request: Request) -> Response:
        """The events that a sentence would have reported on any video's past footage. It can take minutes."""
        return json_response(await trials.run(request, lambda: alerts.trial(video_id, body.text, body.start, body.end)))

    @router.put("/videos/{video_id}/webhooks", response_model=AlertList)
    async def set_webhooks(video_id: VideoId, body: WebhooksBody) -> Response:
        """Replace a live source's webhooks. Their hosts must be in the setting `watch.allowed_hosts`."""
        hosts = AllowedHosts.of(library.settings.watch.allowed_hosts)
        return json_response(await alerts.set_webhooks(video_id, body.urls, hosts))

    return router
