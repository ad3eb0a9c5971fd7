"""The Python client. The command line and the MCP server are built on it."""

import asyncio
import logging
import os
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from videoevolve.core.alerts.types import AlertEvent, EventPage
from videoevolve.core.codec import dumps
from videoevolve.core.errors import Damaged, InputError, NotFound, Unavailable, error_for
from videoevolve.core.limits import MAX_PICTURE_BYTES
from videoevolve.core.media import Cue, Span, Transcript
from videoevolve.core.memory.delta import Strategy
from videoevolve.core.retrieval.answers import Answer, ChatTurn, Question, Step, schema_text
from videoevolve.core.retrieval.evidence import ToolCall, ToolResult
from videoevolve.core.rewards import bare_options
from videoevolve.core.summary.types import VideoNotes
from videoevolve.core.transcripts.formats import TranscriptFormat, format_cues
from videoevolve.library.alerts.records import AlertList, AlertTrial
from videoevolve.library.alerts.service import alert_of
from videoevolve.library.backend import Backend
from videoevolve.library.blocking import BlockingConnection
from videoevolve.library.disk import HEX_NAME
from videoevolve.library.download import OnDownload, download, is_url
from videoevolve.library.names import every_video, named
from videoevolve.library.speech_options import speech_options
from videoevolve.library.status import UNDER_WAY
from videoevolve.library.subtitles import Origin, SubtitleFile, read_subtitles
from videoevolve.library.views import Diagnosis, Estimate, MemoryView, SearchResult, VideoView
from videoevolve.library.watching.client import SourceCalls
from videoevolve.services.frames.picture_files import WrittenFrames, write_frames
from videoevolve.settings import Settings, load_settings
from videoevolve.wiring import open_library, scratch

log = logging.getLogger(__name__)

File = str | os.PathLike[str]
VideoRef = File | VideoView
"""A file, a name, an id or the start of one, or what `add` returned."""
OnProgress = Callable[[VideoView], None]

EVENT_POLL_SECONDS = 0.25
OUTAGE_SECONDS = 60.0
"""How long a wait for a build bears with a server that does not answer."""


class Client(SourceCalls):
    """A library of videos: the data folder's with no argument, a server's with a URL.

    Calls block, and may come from any thread. Failures are `videoevolve.core.errors.VideoEvolveError`s.
    """

    def __init__(self, url: str | None = None, *, api_key: str | None = None, settings: Settings | None = None) -> None:
        if settings and (url or api_key):
            raise InputError("pass either `settings`, or `url` and `api_key`")
        self.settings = settings or load_settings(url=url, api_key=api_key)
        self._connection = BlockingConnection(lambda: open_library(self.settings), may_take_over=not self.settings.url)
        self._call, self._run = self._connection.call, self._connection.run

    def add(
        self,
        file: File,
        *,
        subtitles: File | None = None,
        language: str = "",
        augment: Strategy | None = None,
        terms: Sequence[str] = (),
        ignore_subtitles: bool = False,
        wait: bool = True,
        on_progress: OnProgress | None = None,
        on_download: OnDownload | None = None,
    ) -> VideoView:
        """Write a video into memory. A subtitle file beside it is used, unless others are or have been given.

        `terms` are names and jargon that speech recognition should know. With `ignore_subtitles`, all speech is
        recognised, whatever subtitles lie beside the video or in it. A string that is an http(s) URL is downloaded
        by this process, and the library keeps the file as it keeps an upload.
        """
        given = _existing(subtitles) if subtitles else None
        speech = speech_options(terms, ignore_subtitles, subtitles_given=given is not None)
        if is_url(file):
            with tempfile.TemporaryDirectory() as folder:
                saved = download(str(file), Path(folder), self.settings.server.max_upload_megabytes, on_download)
                video = self._call(lambda to: to.upload(saved.path, saved.name, given, language, augment, speech))
            return self._build(lambda backend: backend.video(video.id), wait, on_progress)
        path = _existing(file)

        async def start(backend: Backend) -> VideoView:
            words, origin = await _chosen_subtitles(backend, path, given, language)
            return await backend.add(path, None if ignore_subtitles else words, language, augment, origin, speech)

        return self._build(start, wait, on_progress)

    def estimate(
        self,
        file: File,
        *,
        subtitles: File | None = None,
        language: str = "",
        augment: Strategy | None = None,
        ignore_subtitles: bool = False,
    ) -> Estimate:
        """What `add` would send to which host, and about what it would take. Sends and stores nothing of the video."""
        path = _existing(file)

        async def work(backend: Backend) -> Estimate:
            async with scratch(self.settings) as wiring:
                media = await wiring.link(path)
                worded = (
                    _subtitles(path, subtitles, language) or (await wiring.frames.subtitles(media.id, language)).cues
                )
            return await backend.estimate(media, bool(worded) and not ignore_subtitles, augment)

        return self._call(work)

    def ask(
        self,
        video: VideoRef,
        question: str,
        options: Sequence[str] = (),
        *,
        memory_only: bool = False,
        history: Sequence[ChatTurn] = (),
        schema: Mapping[str, Any] | None = None,
        on_step: Callable[[Step], None] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Answer:
        """Answer with citations. A file that is new is added first; a video that is building answers from its draft.

        `history` has the earlier turns, oldest first, as `Answer.as_turn` makes them. With a served model, a JSON
        `schema` shapes the answer's `data`.
        """
        asked = _question(question, options, memory_only, history, schema)
        video_id = self.answerable(video, on_progress).id
        return self._call(lambda backend: backend.ask(video_id, asked, on_step))

    def ask_library(
        self,
        question: str,
        options: Sequence[str] = (),
        *,
        videos: Sequence[VideoRef] | None = None,
        memory_only: bool = False,
        history: Sequence[ChatTurn] = (),
        schema: Mapping[str, Any] | None = None,
        on_step: Callable[[Step], None] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Answer:
        """As `ask`, from every video or from these `videos`. Each citation names its video."""
        if videos is not None and (not videos or isinstance(videos, str)):
            raise InputError("`videos` must list at least one video; leave it out to ask them all")
        asked = _question(question, options, memory_only, history, schema)
        video_ids = [self.answerable(video, on_progress).id for video in videos or ()]
        return self._call(lambda backend: backend.ask_library(video_ids, asked, on_step))

    def answerable(self, video: VideoRef, on_progress: OnProgress | None = None) -> VideoView:
        """The video that `ask` would use. A file that is new is added first."""
        if isinstance(video, VideoView) or not os.path.isfile(video):
            return self.video(video)
        with suppress(NotFound):
            known = self.video(video)
            if not known.file_problem and (known.version_id or (known.status in UNDER_WAY and known.searchable)):
                return known
            if known.version_id:  # only its file is wanting: subtitles beside it must not start a new memory
                return self._call(lambda backend: backend.add(Path(video), None, "", None))
        return self.add(video, on_progress=on_progress)

    def search(self, query: str, video: VideoRef | None = None, *, top_k: int = 10) -> SearchResult:
        """The best moments of one video, or of the whole library. Words in quotation marks are an exact phrase."""
        video_id = None if video is None else self.video(video).id
        return self._call(lambda backend: backend.search(video_id, query, top_k))

    def search_picture(self, picture: File | bytes, video: VideoRef | None = None, *, top_k: int = 10) -> SearchResult:
        """The moments that look most like a picture: a file, or its bytes."""
        if not isinstance(picture, bytes):
            with _existing(picture).open("rb") as file:
                picture = file.read(MAX_PICTURE_BYTES + 1)
        video_id = None if video is None else self.video(video).id
        return self._call(lambda backend: backend.search_picture(video_id, picture, top_k))

    def memory(self, video: VideoRef) -> MemoryView:
        video_id = self.video(video).id
        return self._call(lambda backend: backend.memory(video_id))

    def transcript(self, video: VideoRef) -> Transcript:
        """The transcript that the video's memory holds. Nothing is recognised again."""
        video_id = self.video(video).id
        return self._call(lambda backend: backend.transcript(video_id))

    def preview_transcript(
        self,
        file: File,
        *,
        subtitles: File | None = None,
        language: str = "",
        terms: Sequence[str] = (),
        ignore_subtitles: bool = False,
        on_progress: Callable[[float], None] | None = None,
    ) -> Transcript:
        """The transcript that `add` would make of a file, made by this process. The library is not touched."""
        from videoevolve.preview import preview_transcript

        speech = speech_options(terms, ignore_subtitles, subtitles_given=subtitles is not None)
        words = Path(subtitles) if subtitles else None
        return self._run(preview_transcript(self.settings, Path(file), words, language, speech, on_progress))

    def transcript_text(self, video: VideoRef, format: TranscriptFormat = "text") -> str:
        """The transcript as plain text, SRT (`srt`) or WebVTT (`vtt`)."""
        return format_cues(self.transcript(video).cues, format)

    def replace_transcript(self, video: VideoRef, corrected: File | Sequence[Cue]) -> Transcript:
        """Replace the transcript with a file's or with these cues. No other track is made again."""
        if isinstance(corrected, str | os.PathLike):
            file = read_subtitles(_existing(corrected))
        else:
            file = SubtitleFile("the list of cues", dumps({"cues": corrected}))
        video_id = self.video(video).id
        return self._call(lambda backend: backend.replace_transcript(video_id, file))

    def rename_speakers(self, video: VideoRef, names: Mapping[str, str]) -> Transcript:
        """`names` maps each speaker's present name to the new one."""
        video_id = self.video(video).id
        return self._call(lambda backend: backend.rename_speakers(video_id, names))

    def notes(self, video: VideoRef, *, rewrite: bool = False) -> VideoNotes:
        """Chapters with checked key points. They are written at the first call, which can take minutes, and kept."""
        video_id = self.video(video).id
        return self._call(lambda backend: backend.notes(video_id, rewrite))

    def tool(self, video: VideoRef, call: ToolCall) -> ToolResult:
        """Run one of the retrieval tools."""
        video_id = self.video(video).id
        return self._call(lambda backend: backend.tool(video_id, call))

    def clip(self, video: VideoRef, start: float, end: float, file: File) -> None:
        """Cut a range, in seconds, to a new MP4 file that plays anywhere."""
        video_id, path = self.video(video).id, _new(file)
        if path.suffix.lower() != ".mp4":
            raise InputError(f"a clip is an MP4 file, so {path.name} needs a name that ends in .mp4")
        self._call(lambda backend: backend.clip(video_id, Span(start, end), path))

    def try_alert(
        self, video: VideoRef, text: str, *, start: float | None = None, end: float | None = None
    ) -> AlertTrial:
        """The events that an alert would have reported on a video's past footage. Nothing is stored or sent."""
        video_id = self.video(video).id
        return self._call(lambda backend: backend.alerts.trial(video_id, text, start, end))

    def alerts(self, video: VideoRef) -> AlertList:
        video_id = self.video(video).id
        return self._call(lambda backend: backend.alerts.listed(video_id))

    def add_alert(self, video: VideoRef, text: str) -> AlertList:
        """Check a sentence on a live source's footage from now on."""
        video_id = self.video(video).id
        return self._call(lambda backend: backend.alerts.add(video_id, text))

    def remove_alert(self, video: VideoRef, alert: str) -> AlertList:
        """`alert` is its words or its id. Its events are kept."""
        video_id = self.video(video).id
        alert_id = alert if any(each.id == alert for each in self.alerts(video).alerts) else alert_of(alert).id
        return self._call(lambda backend: backend.alerts.remove(video_id, alert_id))

    def event_page(self, video: VideoRef | None = None, after: int | None = None) -> EventPage:
        """The next kept events of one source, or of all. Without `after`, only the `last_id` of the newest."""
        video_id = None if video is None else self.video(video).id
        return self._call(lambda backend: backend.alerts.events(video_id, after))

    def events(
        self, video: VideoRef | None = None, *, after: int | None = None, follow: bool = True
    ) -> Iterator[AlertEvent]:
        """The kept events after an id (0 for all of them), and then, with `follow`, each new one as it fires."""
        video_id = None if video is None else self.video(video).id

        def read(position: int | None) -> EventPage:
            return self._call(lambda backend: backend.alerts.events(video_id, position))

        def following(page: EventPage) -> Iterator[AlertEvent]:
            while page.events or follow:
                yield from page.events
                time.sleep(0 if page.events else EVENT_POLL_SECONDS)
                page = read(page.last_id)

        return following(read(after))

    def frames(self, file: File, folder: File, *, at: Sequence[float] = ()) -> WrittenFrames:
        """Write the pictures that models get from a file, or those `at` some times. The library is not touched."""
        return self._run(write_frames(Path(file), Path(folder), at, self.settings.sampling))

    def videos(self) -> tuple[VideoView, ...]:
        """Every video, oldest first."""
        return tuple(sorted(self._call(every_video), key=lambda video: video.added))

    def video(self, video: VideoRef) -> VideoView:
        """How a video stands now."""
        if isinstance(video, VideoView):
            return self._call(lambda backend: backend.video(video.id))
        if os.path.isfile(video):
            video_id = self._call(lambda backend: backend.identify(Path(video)))
            try:
                return self._call(lambda backend: backend.video(video_id))
            except NotFound:
                if self._call(lambda backend: backend.last_added_from(Path(video))):
                    raise NotFound(f"{os.fspath(video)} has changed since it was added; add it again") from None
                raise NotFound(f"{os.fspath(video)} is not in the library; add it first") from None
        name = os.fspath(video)
        if name.isascii() and name.isalnum():
            with suppress(NotFound):
                return self._call(lambda backend: backend.video(name))
        return named(self.videos(), name)

    def remove(self, video: VideoRef, *, on_notice: Callable[[str], None] = log.warning) -> str:
        """Forget a video and return its id. A file of yours is never deleted.

        `on_notice` is told of any evaluation or training run that used the video, and has lost it too.
        """
        video_id = self._removable_id(video)
        if users := self._call(lambda backend: backend.remove(video_id)):
            on_notice(
                f"an evaluation or a training run ({', '.join(users)}) used this video too, and must now build it again"
            )
        return video_id

    def rebuild(self, video: VideoRef, *, wait: bool = True, on_progress: OnProgress | None = None) -> VideoView:
        """Write the memory again with today's settings. The old one is served until the new one is published."""
        video_id = self.video(video).id
        return self._build(lambda backend: backend.rebuild(video_id), wait, on_progress)

    def reindex(self, video: VideoRef, *, wait: bool = True, on_progress: OnProgress | None = None) -> VideoView:
        """Embed the memory again with today's embedders, without the Writer."""
        video_id = self.video(video).id
        return self._build(lambda backend: backend.reindex(video_id), wait, on_progress)

    def export_memory(self, video: VideoRef, file: File) -> None:
        """Write the memory and its keyframes to a new file."""
        video_id, path = self.video(video).id, _new(file)
        self._call(lambda backend: backend.export(video_id, path))

    def import_memory(self, file: File, *, replace: bool = False) -> VideoView:
        path = _existing(file)
        return self._call(lambda backend: backend.import_(path, replace))

    def doctor(self, *, try_models: bool = True) -> Diagnosis:
        """Check the models, services and stored files. `try_models` sends each model server about 7,000 tokens."""
        return self._call(lambda backend: backend.doctor(try_models))

    def close(self) -> None:
        """Free the data folder. An embedded build stops here, and goes on at the next `add`."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _removable_id(self, video: VideoRef) -> str:
        """The id to remove. Unlike `video`, this accepts an id with no record, and a file that has changed or gone."""
        if isinstance(video, VideoView):
            return video.id
        if HEX_NAME.fullmatch(os.fspath(video)) and not os.path.isfile(video):
            with suppress(NotFound, Damaged):
                return self.video(video).id
            return os.fspath(video)
        try:
            return self.video(video).id
        except NotFound:
            if earlier := self._call(lambda backend: backend.last_added_from(Path(video))):
                return earlier
            raise

    def _build(
        self, start: Callable[[Backend], Awaitable[VideoView]], wait: bool, on_progress: OnProgress | None
    ) -> VideoView:
        async def work(backend: Backend) -> VideoView:
            video, pause, heard = await start(backend), 0.005, time.monotonic()
            while wait and video.status in UNDER_WAY:
                if on_progress:
                    on_progress(video)
                pause = min(1.1 * pause, 0.25)  # about a tenth of the wait so far
                await asyncio.sleep(pause)
                try:
                    video, heard = await backend.video(video.id), time.monotonic()
                except Unavailable:
                    if not self.settings.url or time.monotonic() - heard > OUTAGE_SECONDS:
                        raise
            if video.status == "failed":
                raise error_for(video.error_code or "", f"{video.name}: {video.error}")
            return video

        return self._call(work)


def _question(
    text: str, options: Sequence[str], memory_only: bool, history: Sequence[ChatTurn], schema: Mapping[str, Any] | None
) -> Question:
    try:
        turns = msgspec.convert(msgspec.to_builtins(history), tuple[ChatTurn, ...])
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"`history` must list turns, as `Answer.as_turn` makes them: {error}") from None
    return Question(text, bare_options(options), memory_only, turns, schema_text(schema))


def _existing(file: File) -> Path:
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{path} is not a file") if path.exists() else NotFound(f"{path}: no such file")
    return path


def _new(file: File) -> Path:
    path = Path(file)
    if path.exists():
        raise InputError(f"{path} exists already")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")
    return path


def _subtitles(video: Path, given: File | None, language: str) -> Path | None:
    from videoevolve.services.frames.sidecar import find_sidecar

    return _existing(given) if given else find_sidecar(video, language)


async def _chosen_subtitles(
    backend: Backend, video: Path, given: Path | None, language: str
) -> tuple[Path | None, Origin]:
    """The subtitle file to offer. Without a language, the one beside the video is in the language that it has."""
    beside = _subtitles(video, None, language)
    if beside and not language:
        with suppress(NotFound):
            if earlier := (await backend.video(await backend.identify(video))).language:
                beside = _subtitles(video, None, earlier)
    if given is None:
        return beside, "beside"
    return given, "both" if beside and beside.samefile(given) else "given"
