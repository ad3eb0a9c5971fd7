"""The alerts of a library behind a gateway's URL."""

from typing import Any, Protocol, TypeVar
from urllib.parse import quote

from videoevolve.core.alerts.types import EventPage
from videoevolve.library.alerts.records import AlertList, AlertTrial

T = TypeVar("T")


class RestCall(Protocol):
    async def __call__(self, kind: type[T], method: str, path: str, **request: Any) -> T: ...


class RemoteAlerts:
    def __init__(self, call: RestCall) -> None:
        self._call = call

    async def listed(self, video_id: str) -> AlertList:
        return await self._call(AlertList, "GET", _alerts_of(video_id))

    async def add(self, video_id: str, text: str) -> AlertList:
        return await self._call(AlertList, "POST", _alerts_of(video_id), json={"text": text})

    async def remove(self, video_id: str, alert_id: str) -> AlertList:
        return await self._call(AlertList, "DELETE", f"{_alerts_of(video_id)}/{quote(alert_id, safe='')}")

    async def remove_webhooks(self, video_id: str) -> AlertList:
        return await self._call(AlertList, "PUT", f"/v1/videos/{quote(video_id, safe='')}/webhooks", json={"urls": []})

    async def trial(self, video_id: str, text: str, start: float | None, end: float | None) -> AlertTrial:
        body = {"text": text, "start": start, "end": end}
        return await self._call(AlertTrial, "POST", f"{_alerts_of(video_id)}/try", json=body)

    async def events(self, video_id: str | None, after: int | None) -> EventPage:
        given = {name: value for name, value in (("video", video_id), ("after", after)) if value is not None}
        return await self._call(EventPage, "GET", "/v1/events/page", params=given)


def _alerts_of(video_id: str) -> str:
    return f"/v1/videos/{quote(video_id, safe='')}/alerts"
