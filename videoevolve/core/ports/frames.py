"""The port of the frames service."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol

from videoevolve.core.media import (
    FileChapter,
    Frame,
    Media,
    Sampling,
    Segment,
    Sound,
    SoundTrack,
    Span,
    Transcript,
    Window,
)


@dataclass(frozen=True, slots=True)
class Holding:
    """What the service has for one video."""

    video_id: str
    own_bytes: int
    keyframes: int
    problem: str | None = None
    """Why the video's file cannot be read: it is absent, moved or changed."""
    damage: str | None = None
    """Which of the service's own files cannot be read."""
    new_name: str | None = None
    """The file's name, where it is no longer at the path that it was first added from."""
    replaced: bool = False
    """Whether other content has since been added from the file's path."""
    changed_subtitles: str | None = None
    """The subtitle file beside the video, where it is new or has changed since the video was added."""


@dataclass(frozen=True, slots=True)
class SuppliedSubtitles:
    """What the user has supplied as a video's subtitles."""

    pending: Transcript | None = None
    """Subtitles that no published memory holds yet."""
    sidecar_id: str = ""
    """The id of the cues, if they came from the file beside the video. Only those give way to a later such file."""
    language: str = ""
    sidecar_digest: str | None = None
    """A hash of the file that lay beside the video; empty if none did. The service fills it in where it is None."""


class Frames(Protocol):
    async def upload(self, chunks: AsyncIterator[bytes]) -> Media:
        """Keep a file, on disk before this returns. One that is refused leaves nothing behind."""

    async def create_source(self, video_id: str) -> None:
        """Make a place for a live source's segments, unless it has one.

        `sample`, `frames_at`, `sound` and `clip` then read across its segments, on the source's clock.
        """

    async def append_segment(
        self, video_id: str, data: bytes, start: float, seconds: float | None, position: str
    ) -> Media:
        """Keep a sealed file as a live source's next segment, on disk before this returns.

        Without `seconds` it is as long as the file. One that starts before the last one's end is a Conflict.
        """

    async def segments(self, video_id: str, span: Span) -> tuple[Segment, ...]:
        """A live source's segments, from the last that starts at or before the span to the last that starts in it."""

    async def drop_footage(self, video_id: str, before: float) -> None:
        """Delete a live source's segments and keyframes that lie wholly before a time."""

    async def holding(self, video_id: str, thorough: bool = False) -> Holding:
        """Never raises NotFound: an unknown video holds nothing and has a problem. `thorough` reads every keyframe."""

    async def repair(self, video_id: str) -> None:
        """Make damaged files again from the video, where it is at hand. Damaged keyframes must be sampled again."""

    async def held(self) -> tuple[str, ...]:
        """The id of every video that has a file, a link or keyframes here."""

    async def set_claimed(self, video_id: str, claimed: bool) -> None:
        """Say whether the library has accepted a video. One that is new or being imported starts out unclaimed."""

    async def unclaimed(self, seconds: float) -> tuple[str, ...]:
        """The videos that have been unclaimed for at least this long."""

    async def clear_scratch(self, seconds: float) -> None:
        """Delete the pieces of uploads that have stood still for at least this long."""

    def read(self, video_id: str, offset: int, length: int) -> AsyncIterator[bytes]:
        """A range of the file's bytes."""

    def sample(self, video_id: str, sampling: Sampling, spans: tuple[Span, ...]) -> AsyncIterator[Window]:
        """One window for each span, in order, its frames stored as keyframes. Sound only gives empty windows.

        A window's gaps include its share of the media's.
        """

    async def frames_at(
        self, video_id: str, times: tuple[float, ...], span: Span, long_edge: int, slack: float = 0.0
    ) -> tuple[Frame, ...]:
        """The frames on screen at these times, each once, in order, with times inside the span. None is stored.

        With `slack`, the frame that is cheapest to decode within that many seconds of a time stands in for it.
        """

    async def keyframes(self, video_id: str, ids: tuple[str, ...]) -> tuple[Frame, ...]:
        """Stored keyframes in the order asked for; NotFound if one is missing."""

    async def put_keyframes(self, video_id: str, frames: tuple[Frame, ...]) -> None:
        """Store the keyframes of an imported memory, whose video may be absent."""

    async def drop_keyframes(self, video_id: str, keep: tuple[str, ...], idle_seconds: float) -> None:
        """Delete every keyframe but these, unless any was stored within the last `idle_seconds`."""

    async def put_supplied(self, video_id: str, supplied: SuppliedSubtitles) -> None: ...

    async def get_supplied(self, video_id: str) -> SuppliedSubtitles: ...

    async def parse_subtitles(self, name: str, data: bytes, duration: float, video_id: str = "") -> Transcript:
        """Clean cues from a subtitle file. One with none inside the duration is an InputError that names it.

        With a `video_id`, the file may count that video's frames, or begin at its timecode.
        """

    async def subtitles(self, video_id: str, language: str) -> Transcript:
        """The cues of the file's own text track; empty where it has none."""

    async def chapters(self, video_id: str) -> tuple[FileChapter, ...]:
        """The chapters that the file itself lists, in order."""

    async def sound_tracks(self, video_id: str, language: str) -> tuple[SoundTrack, ...]:
        """The file's sound tracks, beginning with the one that a player would choose for the language."""

    def sound(self, video_id: str, start: float, language: str, track: int = 0) -> AsyncIterator[Sound]:
        """The sound from `start` on, in stretches of at most 30 seconds that end at quiet moments.

        `track` is a track's number, or 0 for the one that a player would choose.
        """

    def clip(self, video_id: str, span: Span, language: str) -> AsyncIterator[bytes]:
        """A range as an MP4 of H.264 and AAC, with the sound track that a player would choose for the language."""

    def excerpt(self, video_id: str, span: Span, language: str) -> AsyncIterator[bytes]:
        """As `clip`, for a player. A live source's pictures are copied where browsers can play them as they are."""

    async def delete(self, video_id: str) -> None:
        """Forget a video: its upload and keyframes, never a file of the user's. A running `sample` stores no more."""
