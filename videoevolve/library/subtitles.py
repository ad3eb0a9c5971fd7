"""Decides which subtitles a video keeps. Those that the user gave stay until others are given.

A sidecar, which is a subtitle file that lies beside the video, never replaces them.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from videoevolve.core.errors import Damaged, InputError
from videoevolve.core.limits import MAX_SUBTITLE_BYTES
from videoevolve.core.media import Media, Transcript
from videoevolve.core.ports import Frames
from videoevolve.core.ports.frames import SuppliedSubtitles
from videoevolve.core.videos import Video
from videoevolve.library.ingest import subtitles_id
from videoevolve.library.views import valid_text

log = logging.getLogger(__name__)

IGNORED = Transcript(source="ignored")
"""Stands for the subtitles of a video that was added with `--no-subtitles`."""

Origin = Literal["given", "beside", "both"]
"""Whether the user named a subtitle file, or it was found beside the video, or both."""


@dataclass(frozen=True, slots=True)
class SubtitleFile:
    name: str
    data: bytes
    origin: Origin = "given"
    replaces: bool = True
    """Whether it may replace the words of a video that has a memory, or is getting one."""


def read_subtitles(path: Path, origin: Origin = "given") -> SubtitleFile:
    """Reads a subtitle file, up to one byte past the size limit, which is enough for it to be refused later."""
    try:
        with path.open("rb") as file:
            return SubtitleFile(path.name, file.read(MAX_SUBTITLE_BYTES + 1), origin)
    except OSError as error:
        if origin != "beside":
            raise InputError(f"{path}: {error.strerror}") from None
        log.warning("%s: %s", path, error.strerror)
        return SubtitleFile(path.name, b"", origin)


async def parse_subtitle_file(frames: Frames, file: SubtitleFile, media: Media) -> Transcript:
    """The file's cues. A bad file is an error, but a bad sidecar, which nobody asked for, is only a notice."""
    try:
        return await frames.parse_subtitles(file.name, file.data, media.duration, media.id)
    except InputError as error:
        if file.origin != "beside":
            raise
        return Transcript(notices=(f"The subtitles beside the video were passed over: {valid_text(str(error))}",))


def say_the_same(stored: Transcript, read: Transcript) -> bool:
    """Whether subtitles have the same times and words. Format 1 kept a speaker's name as a part of the text."""
    return len(stored.cues) == len(read.cues) > 0 and all(
        old.start == new.start and old.text in (new.text, f"{new.speaker}: {new.text}")
        for old, new in zip(stored.cues, read.cues, strict=True)
    )


class KeptSubtitles:
    """The record of each video's subtitles. They are saved before a build starts, so a failure does not lose them."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames

    async def follows_sidecar(self, video: Video) -> bool:
        """Whether the file beside the video may replace the subtitles that the video has now."""
        supplied = await self._read(video.id)
        if supplied.pending is not None:
            return subtitles_id(supplied.pending) == supplied.sidecar_id
        if video.published is None or video.published.subtitles_id in ("", supplied.sidecar_id):
            return True
        # Format 1 did not record where subtitles came from. There, a file that was edited since is meant to be used.
        unrecorded = supplied.sidecar_digest is None
        return unrecorded and bool((await self._frames.holding(video.id)).changed_subtitles)

    async def pending(self, video_id: str) -> Transcript | None:
        """Subtitles that were supplied and are not in the published memory yet."""
        return (await self._read(video_id)).pending

    async def keep(self, video: Video, cues: Transcript | None, origin: Origin, language: str) -> None:
        """Record that these cues are the video's from now on. None stands for whatever its memory holds."""
        published = video.published
        is_published = published is not None and published.subtitles_id == subtitles_id(cues)
        supplied = SuppliedSubtitles(
            pending=None if is_published and video.progress.status == "ready" else cues,
            sidecar_id="" if origin == "given" else subtitles_id(cues),
            language=language or (published.language if published else ""),
        )
        await self._frames.put_supplied(video.id, supplied)

    async def settle(self, video: Video) -> None:
        """Let go of the pending subtitles once the published memory holds them."""
        supplied = await self._read(video.id)
        if supplied.pending is None or video.published is None:
            return
        if video.published.subtitles_id == subtitles_id(supplied.pending):
            await self._frames.put_supplied(video.id, replace(supplied, pending=None))

    async def _read(self, video_id: str) -> SuppliedSubtitles:
        with suppress(Damaged):  # it is reported with the video, whose published subtitles then count as given
            return await self._frames.get_supplied(video_id)
        return SuppliedSubtitles(sidecar_digest="")
