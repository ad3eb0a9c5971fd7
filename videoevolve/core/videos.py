"""A video as the store keeps it, and the work that is queued for it."""

from dataclasses import dataclass
from typing import Literal

from videoevolve.core.errors import Damaged
from videoevolve.core.live.types import Live
from videoevolve.core.media import Gap, Media, Transcript, TranscriptSource
from videoevolve.core.memory.delta import Strategy

LIBRARY = "library"
"""The namespace that users are served from. Evaluations and training runs have their own."""

Status = Literal["queued", "building", "ready", "failed"]


@dataclass(frozen=True, slots=True)
class Progress:
    status: Status = "queued"
    stage: str = ""
    fraction: float = 0.0
    error: str | None = None
    error_code: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    """What model servers have counted for this build."""


@dataclass(frozen=True, slots=True)
class Published:
    """The pointer that queries follow, with what a listing needs so that it loads no memory.

    `recipe_id` is `content_id` of the Base's recipe without what is chosen for each video, such as its language;
    `subtitles_id` is that of the subtitles that the user supplied, if any.
    """

    version_id: str
    recipe_id: str = ""
    embedders_id: str = ""
    subtitles_id: str = ""
    language: str = ""
    strategy: Strategy = "none"
    gaps: tuple[Gap, ...] = ()
    poster_id: str | None = None
    """A keyframe that stands for the video."""
    terms: tuple[str, ...] = ()
    transcript_source: TranscriptSource = "none"
    notices: tuple[str, ...] = ()
    """Plain sentences on what the tracks used and what they left out."""
    origin: float | None = None
    """The Unix time at which the memory's clock reads zero, if it was recorded live."""


@dataclass(frozen=True, slots=True)
class Video:
    id: str
    namespace: str
    name: str
    media: Media
    added: float
    progress: Progress = Progress()
    published: Published | None = None
    draft_id: str | None = None
    live: Live | None = None
    """The state of a live source. None for a finished file."""


def unreadable_video(namespace: str, video_id: str) -> Video:
    """What a listing shows in place of a video whose own record is damaged. Only its id is known."""
    error = f"its record is damaged; add its file again, or run `videoevolve remove {video_id[:12]}`"
    media = Media(video_id, 0.0, 0, 0, False, "", 0)
    return Video(video_id, namespace, video_id, media, 0.0, Progress("failed", error=error, error_code=Damaged.code))


@dataclass(frozen=True, slots=True)
class Job:
    """Make and publish one video's memory.

    `build` does nothing where the published memory matches already, `rebuild` always builds, `augment` adds a new
    Delta to the published Base, and `reindex` only embeds again.

    Without `subtitles` the file's own track is used, then speech; an empty transcript rules both out.
    """

    id: str
    video_id: str
    namespace: str = LIBRARY
    kind: Literal["build", "rebuild", "augment", "reindex"] = "build"
    subtitles: Transcript | None = None
    language: str = ""
    strategy: Strategy = "none"
    request_id: str = ""
    terms: tuple[str, ...] = ()
