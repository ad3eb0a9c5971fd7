"""What the client and the command line ask of a library, in this process or behind a URL."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from videoevolve.core.alerts.types import EventPage
from videoevolve.core.errors import Unavailable
from videoevolve.core.media import Media, Span, Transcript
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.retrieval.answers import Answer, Question, Step
from videoevolve.core.retrieval.evidence import ToolCall, ToolResult
from videoevolve.core.summary.types import VideoNotes
from videoevolve.library.alerts.records import AlertList, AlertTrial
from videoevolve.library.speech_options import NO_SPEECH_OPTIONS, SpeechOptions
from videoevolve.library.subtitles import Origin, SubtitleFile
from videoevolve.library.views import Diagnosis, Estimate, MemoryView, SearchResult, VideoPage, VideoView
from videoevolve.library.watching.types import SourceList, SourceView, WatchRequest


class Unreachable(Unavailable):
    """The gateway itself did not answer."""


class AlertBackend(Protocol):
    async def listed(self, video_id: str) -> AlertList: ...

    async def add(self, video_id: str, text: str) -> AlertList: ...

    async def remove(self, video_id: str, alert_id: str) -> AlertList: ...

    async def remove_webhooks(self, video_id: str) -> AlertList: ...

    async def trial(self, video_id: str, text: str, start: float | None, end: float | None) -> AlertTrial: ...

    async def events(self, video_id: str | None, after: int | None) -> EventPage: ...


class WatchBackend(Protocol):
    async def start(self, request: WatchRequest) -> SourceView: ...

    async def sources(self) -> SourceList: ...

    async def stop(self, video_id: str) -> SourceView: ...


class Backend(Protocol):
    """`add`, `rebuild` and `reindex` return once the work is accepted; `video` tells how far it is."""

    @property
    def alerts(self) -> AlertBackend: ...

    @property
    def watches(self) -> WatchBackend: ...

    async def add(
        self,
        path: Path,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        origin: Origin = "given",
        speech: SpeechOptions = NO_SPEECH_OPTIONS,
    ) -> VideoView: ...

    async def upload(
        self,
        path: Path,
        name: str,
        subtitles: Path | None,
        language: str,
        augment: Strategy | None,
        speech: SpeechOptions,
    ) -> VideoView:
        """As `add`, for a file that will not stay: the library keeps a copy, under this name."""

    async def identify(self, path: Path) -> str:
        """The id that this file has, or would have."""

    async def last_added_from(self, path: Path) -> str | None:
        """The id of the video that this path held when it was last added, where the library keeps its path."""

    async def estimate(self, media: Media, has_subtitles: bool, augment: Strategy | None) -> Estimate: ...

    async def video(self, video_id: str) -> VideoView: ...

    async def videos(self, after: str, limit: int) -> VideoPage: ...

    async def remove(self, video_id: str) -> tuple[str, ...]:
        """Returns the namespaces of the evaluations and training runs that also used the video."""

    async def rebuild(self, video_id: str) -> VideoView: ...

    async def reindex(self, video_id: str) -> VideoView: ...

    async def ask(self, video_id: str, question: Question, on_step: Callable[[Step], None] | None) -> Answer: ...

    async def ask_library(
        self, video_ids: Sequence[str], question: Question, on_step: Callable[[Step], None] | None
    ) -> Answer:
        """Answers from these videos, or with no ids from all."""

    async def search(self, video_id: str | None, query: str, top_k: int) -> SearchResult: ...

    async def search_picture(self, video_id: str | None, picture: bytes, top_k: int) -> SearchResult: ...

    async def memory(self, video_id: str) -> MemoryView: ...

    async def transcript(self, video_id: str) -> Transcript: ...

    async def replace_transcript(self, video_id: str, file: SubtitleFile) -> Transcript: ...

    async def rename_speakers(self, video_id: str, names: Mapping[str, str]) -> Transcript: ...

    async def notes(self, video_id: str, rewrite: bool) -> VideoNotes: ...

    async def tool(self, video_id: str, call: ToolCall) -> ToolResult: ...

    async def clip(self, video_id: str, span: Span, path: Path) -> None: ...

    async def export(self, video_id: str, path: Path) -> None: ...

    async def import_(self, path: Path, replace: bool) -> VideoView: ...

    async def doctor(self, try_models: bool = False) -> Diagnosis: ...
