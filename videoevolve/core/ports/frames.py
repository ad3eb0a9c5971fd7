"""The port of the frames service."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Protocol

from videoevolve.core.media import Frame, Media, Sampling, Sound, Span, Transcript, Window


@dataclass(frozen=True, slots=True)
class Holding:
    """What the service has for one video. `problem` says why the file cannot be read: absent, moved or changed."""

    video_id: str
    own_bytes: int
    keyframes: int
    problem: str | None = None


class Frames(Protocol):
    async def upload(self, chunks: AsyncIterator[bytes]) -> Media:
        """Keep a file, on disk before this returns. One that is refused leaves nothing behind."""

    async def holding(self, video_id: str) -> Holding:
        """Never raises NotFound: an unknown video holds nothing and has a problem."""

    async def held(self) -> tuple[str, ...]:
        """The id of every video that has a file, a link or keyframes here."""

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

    async def parse_subtitles(self, name: str, data: bytes, duration: float) -> Transcript:
        """Clean cues from a subtitle file. One with none inside the duration is an InputError that names it."""

    async def subtitles(self, video_id: str, language: str) -> Transcript:
        """The cues of the file's own text track; empty where it has none."""

    def sound(self, video_id: str, start: float, language: str) -> AsyncIterator[Sound]:
        """The sound from `start` on, in stretches of at most 30 seconds that end at quiet moments."""

    async def delete(self, video_id: str) -> None:
        """Forget a video: its upload and keyframes, never a file of the user's. A running `sample` stores no more."""
