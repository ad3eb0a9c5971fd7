"""What callers get back: the same values from REST, the Python client and `--json`."""

from dataclasses import dataclass
from typing import Any, Literal

from videoevolve.core.media import Gap, TranscriptSource
from videoevolve.core.memory.delta import DeltaRecord, Strategy, Visit
from videoevolve.core.memory.records import Keyframe, Link, Root, Source, Super
from videoevolve.core.retrieval.evidence import Hit, NodeType
from videoevolve.core.videos import Status


def valid_text(text: str) -> str:
    """A file's name need not be valid text, and JSON must be."""
    return text.encode(errors="replace").decode()


@dataclass(frozen=True, slots=True)
class BuildUsage:
    """The tokens that model servers counted for a video's latest build."""

    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, slots=True)
class LiveView:
    """A live source. Its footage runs from `start` to the video's duration, in seconds since `origin`."""

    origin: float | None
    """The Unix time of its first picture. None until that arrives."""
    start: float
    keep: float | None
    """How many seconds of footage are kept. None keeps everything."""
    watching: bool
    """False once the source has ended, or was stopped."""
    behind: bool
    """Whether it is being sampled less, because the machine has fallen behind."""


@dataclass(frozen=True, slots=True)
class VideoView:
    """`version_id` is the published memory, which is served even while a new one builds or after that fails.

    `outdated` names the command that would bring it in line with today's settings. `file_problem` says why the
    video's file cannot be read, where it cannot.
    """

    id: str
    name: str
    duration: float
    status: Status
    progress: float
    stage: str
    gaps: tuple[Gap, ...]
    error: str | None
    error_code: str | None
    version_id: str | None
    searchable: bool
    augment: Strategy
    outdated: Literal["rebuild", "reindex"] | None
    width: int
    height: int
    mime: str
    poster_id: str | None
    added: float
    disk_bytes: int
    file_problem: str | None
    language: str = ""
    damage: str | None = None
    """Which of the files that we keep for the video cannot be read. `rebuild` mends them."""
    subtitles_problem: str | None = None
    """Says so where the subtitle file beside the video is new, or has changed since the video was added."""
    usage: BuildUsage = BuildUsage()
    terms: tuple[str, ...] = ()
    transcript_source: TranscriptSource = "none"
    notices: tuple[str, ...] = ()
    """Plain sentences on what the memory was made from, and what was left out."""
    has_sound: bool = False
    live: LiveView | None = None
    """None for a finished file."""


@dataclass(frozen=True, slots=True)
class VideoPage:
    """Pass `next` as `after` for the following page."""

    videos: tuple[VideoView, ...]
    next: str | None = None


@dataclass(frozen=True, slots=True)
class Unseen:
    """What a search could not cover in one video: its gaps, and all past `coverage` while it builds."""

    video_id: str
    draft: bool
    coverage: float
    gaps: tuple[Gap, ...]


@dataclass(frozen=True, slots=True)
class VideoHits:
    """One video of a search's result. `hits` are indexes into the result's own, and may be none."""

    video_id: str
    name: str
    name_matches: bool
    hits: tuple[int, ...]
    weak: bool = False
    """Whether none of this video's hits matches well."""


@dataclass(frozen=True, slots=True)
class SearchResult:
    hits: tuple[Hit, ...]
    incomplete: tuple[Unseen, ...] = ()
    weak: bool = False
    """Whether nothing matches well, so that the hits are only the nearest moments."""
    videos: tuple[VideoHits, ...] = ()
    """The hits by video, best first. Videos whose name matches the query lead."""


@dataclass(frozen=True, slots=True)
class MacroView:
    id: str
    start: float
    end: float
    label: str
    summary: str
    keyframes: tuple[Keyframe, ...]


@dataclass(frozen=True, slots=True)
class DocumentView:
    """A `Document` whose payload, which has a shape for each type, is plain JSON."""

    id: str
    type: NodeType
    layer: Literal["base", "delta"]
    source: Source
    start: float
    end: float
    text: str
    macro_id: str
    super_id: str
    payload: Any


@dataclass(frozen=True, slots=True)
class MemoryView:
    video_id: str
    version_id: str
    draft: bool
    coverage: float
    root: Root
    supers: tuple[Super, ...]
    macros: tuple[MacroView, ...]
    documents: tuple[DocumentView, ...]
    links: tuple[Link, ...]
    visits: tuple[Visit, ...]
    conflicts: tuple[DeltaRecord, ...]
    gaps: tuple[Gap, ...]
    transcript_source: TranscriptSource = "none"
    notices: tuple[str, ...] = ()
    """Plain sentences on what the memory was made from, and what was left out."""


@dataclass(frozen=True, slots=True)
class Transfer:
    host: str
    what: str
    calls: int
    tokens: int
    megabytes: float


@dataclass(frozen=True, slots=True)
class Estimate:
    """About what adding a video takes. Without `transfers`, nothing of it leaves the machine that builds it."""

    duration: float
    frames: int
    minutes: float
    disk_megabytes: float
    transfers: tuple[Transfer, ...]


@dataclass(frozen=True, slots=True)
class DoctorCheck:
    subject: str
    ok: bool
    detail: str


@dataclass(frozen=True, slots=True)
class Diagnosis:
    ok: bool
    checks: tuple[DoctorCheck, ...]


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    message: str
    request_id: str = ""


@dataclass(frozen=True, slots=True)
class Failure:
    """The body of every error."""

    error: Problem
