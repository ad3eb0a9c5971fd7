"""The frames service. PyAV and OpenCV load on first use, in a worker thread."""

from __future__ import annotations

import asyncio
import math
import os
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from videoevolve.core.errors import InputError, NotFound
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
from videoevolve.core.ports.frames import Holding, SuppliedSubtitles
from videoevolve.library.disk import room_needed
from videoevolve.services.frames import holding, keyframes
from videoevolve.services.frames.library import MediaFolder
from videoevolve.services.frames.segments import SegmentFolders
from videoevolve.services.frames.supplied import read_supplied, write_supplied

if TYPE_CHECKING:
    from videoevolve.services.frames.decoding import Decoders
    from videoevolve.services.frames.segmented import SegmentReader
    from videoevolve.services.frames.source import PlacedSource

T = TypeVar("T")

CHUNK = 2**20


class FrameService:
    """Implements the `Frames` port on the media folder, with all blocking work done in threads."""

    def __init__(self, folder: Path) -> None:
        self._media = MediaFolder(folder)
        self._segments = SegmentFolders(self._media)
        self._decoders: Decoders | None = None
        self._segment_reader: SegmentReader | None = None
        self._lock = threading.Lock()

    async def link(self, path: Path) -> Media:
        """Take in the user's file where it lies. This is cheap for an unchanged file, and relinks a moved one."""
        return await asyncio.to_thread(self._media.link, path)

    async def identify(self, path: Path) -> str:
        """The id that `link` would give. Stores nothing, and does not read a linked file that is unchanged."""
        return await asyncio.to_thread(self._media.identify, path)

    async def upload(self, chunks: AsyncIterator[bytes]) -> Media:
        path = await asyncio.to_thread(self._media.scratch)
        try:
            with room_needed(), path.open("wb") as file:
                async for chunk in chunks:
                    await asyncio.to_thread(file.write, chunk)
                await asyncio.to_thread(file.flush)
                await asyncio.to_thread(os.fsync, file.fileno())
            return await asyncio.to_thread(self._media.adopt, path)
        finally:
            await asyncio.shield(asyncio.to_thread(path.unlink, missing_ok=True))

    async def create_source(self, video_id: str) -> None:
        await asyncio.to_thread(self._segments.create, video_id)

    async def append_segment(
        self, video_id: str, data: bytes, start: float, seconds: float | None, position: str
    ) -> Media:
        return await asyncio.to_thread(self._segments.append, video_id, data, start, seconds, position)

    async def segments(self, video_id: str, span: Span) -> tuple[Segment, ...]:
        return await asyncio.to_thread(self._segments.between, video_id, span)

    async def drop_footage(self, video_id: str, before: float) -> None:
        await asyncio.to_thread(self._segments.drop_before, video_id, before)

    async def last_added_from(self, path: Path) -> str | None:
        """The id of the video that this path held when it was last added, whatever it holds now."""
        return await asyncio.to_thread(self._media.links.last_added_from, os.fsencode(path.absolute()))

    async def holding(self, video_id: str, thorough: bool = False) -> Holding:
        return await asyncio.to_thread(holding.inspect, self._media, self._segments, video_id, thorough)

    async def repair(self, video_id: str) -> None:
        await asyncio.to_thread(holding.repair, self._media, video_id)

    async def held(self) -> tuple[str, ...]:
        return await asyncio.to_thread(self._media.ids)

    async def set_claimed(self, video_id: str, claimed: bool) -> None:
        await asyncio.to_thread(self._media.set_claimed, video_id, claimed)

    async def unclaimed(self, seconds: float) -> tuple[str, ...]:
        return await asyncio.to_thread(self._media.unclaimed, seconds)

    async def clear_scratch(self, seconds: float) -> None:
        await asyncio.to_thread(self._media.clear_scratch, seconds)

    def read(self, video_id: str, offset: int, length: int) -> AsyncIterator[bytes]:
        def chunks() -> Iterator[bytes]:
            if offset < 0 or length < 0:
                raise InputError("a range of bytes cannot be negative")
            with self._media.locate(video_id)[0].open("rb") as file:
                file.seek(offset)
                while chunk := file.read(min(CHUNK, offset + length - file.tell())):
                    yield chunk

        return _in_thread(chunks)

    def sample(self, video_id: str, sampling: Sampling, spans: tuple[Span, ...]) -> AsyncIterator[Window]:
        def stored() -> Iterator[Window]:
            from videoevolve.services.frames.sampling import windows

            if is_live := self._segments.is_live(video_id):
                sampled: Iterator[Window] = (self._reading().window(video_id, sampling, span) for span in spans)
            else:
                sampled = windows(self._decoding(), self._media.source(video_id), sampling, spans)
            for window in sampled:
                if not is_live:  # a file that changed meanwhile may have given another video's pictures
                    self._media.locate(video_id)
                self._media.put_sampled(video_id, window.frames)
                yield window

        return _in_thread(stored)

    async def frames_at(
        self, video_id: str, times: tuple[float, ...], span: Span, long_edge: int, slack: float = 0.0
    ) -> tuple[Frame, ...]:
        def decode() -> tuple[Frame, ...]:
            from videoevolve.services.frames.sampling import frames_at

            if self._segments.is_live(video_id):
                return self._reading().frames_at(video_id, times, span, long_edge, slack)
            return frames_at(self._decoding(), self._media.source(video_id), times, span, long_edge, slack)

        return await asyncio.to_thread(decode)

    async def keyframes(self, video_id: str, ids: tuple[str, ...]) -> tuple[Frame, ...]:
        return await asyncio.to_thread(keyframes.get, self._media.folder(video_id), ids) if ids else ()

    async def put_keyframes(self, video_id: str, frames: tuple[Frame, ...]) -> None:
        await asyncio.to_thread(self._media.put_imported, video_id, frames)

    async def drop_keyframes(self, video_id: str, keep: tuple[str, ...], idle_seconds: float) -> None:
        await asyncio.to_thread(self._media.drop_keyframes, video_id, keep, idle_seconds)

    async def put_supplied(self, video_id: str, supplied: SuppliedSubtitles) -> None:
        def put() -> None:
            with suppress(FileNotFoundError):  # a video that has no folder has no file to be built from
                write_supplied(self._media.folder(video_id), supplied, holding.own_file(self._media, video_id))

        await asyncio.to_thread(put)

    async def get_supplied(self, video_id: str) -> SuppliedSubtitles:
        return await asyncio.to_thread(read_supplied, self._media.folder(video_id))

    async def parse_subtitles(self, name: str, data: bytes, duration: float, video_id: str = "") -> Transcript:
        def parse() -> Transcript:
            from videoevolve.services.frames.subtitles.clock import VideoClock, video_clock
            from videoevolve.services.frames.subtitles.files import read_subtitles

            clock = VideoClock()
            with suppress(NotFound):  # an imported memory may have no file
                clock = video_clock(self._media.locate(video_id)[0]) if video_id else clock
            return read_subtitles(name, data, duration, clock)

        return await asyncio.to_thread(parse)

    async def subtitles(self, video_id: str, language: str) -> Transcript:
        def extract() -> Transcript:
            from videoevolve.services.frames.subtitles.tracks import read_track

            source = self._media.source(video_id)
            return read_track(source.path, language, source.probe.media.duration)

        return await asyncio.to_thread(extract)

    async def chapters(self, video_id: str) -> tuple[FileChapter, ...]:
        def extract() -> tuple[FileChapter, ...]:
            from videoevolve.services.frames.chapters import read_chapters

            source = self._media.source(video_id)
            return read_chapters(source.path, source.probe.media.duration)

        return await asyncio.to_thread(extract)

    async def sound_tracks(self, video_id: str, language: str) -> tuple[SoundTrack, ...]:
        def look() -> tuple[SoundTrack, ...]:
            from videoevolve.services.frames.sound import sound_tracks

            return sound_tracks(self._media.locate(video_id)[0], language)

        return await asyncio.to_thread(look)

    def sound(self, video_id: str, start: float, language: str, track: int = 0) -> AsyncIterator[Sound]:
        def decode() -> Iterator[Sound]:
            from videoevolve.services.frames.sound import stretches

            if self._segments.is_live(video_id):
                yield from self._reading().sound(video_id, start, language)
            else:
                yield from stretches(self._media.locate(video_id)[0], start, language, track)

        return _in_thread(decode)

    def clip(self, video_id: str, span: Span, language: str) -> AsyncIterator[bytes]:
        return self._mp4(video_id, span, language, may_copy=False)

    def excerpt(self, video_id: str, span: Span, language: str) -> AsyncIterator[bytes]:
        return self._mp4(video_id, span, language, may_copy=self._segments.is_live(video_id))

    async def _mp4(self, video_id: str, span: Span, language: str, *, may_copy: bool) -> AsyncIterator[bytes]:
        def chunks() -> Iterator[bytes]:
            from videoevolve.services.frames.clips import write_clip
            from videoevolve.services.frames.excerpts import can_copy, write_excerpt

            parts, inside = self._parts(video_id, span)
            write = write_excerpt if may_copy and can_copy(parts) else partial(write_clip, self._decoding())
            with tempfile.TemporaryDirectory() as folder, room_needed():
                path = Path(folder, "clip.mp4")
                for _ in write(parts, inside, language, path):
                    yield b""  # a caller that has left stops the encoding here
                with path.open("rb") as file:
                    while chunk := file.read(CHUNK):
                        yield chunk

        async for chunk in _in_thread(chunks):
            if chunk:
                yield chunk

    def _parts(self, video_id: str, span: Span) -> tuple[list[PlacedSource], Span]:
        """The files that hold a clip's range, and the part of the range that lies inside the video."""
        from videoevolve.services.frames.clips import clip_span
        from videoevolve.services.frames.source import PlacedSource

        if not self._segments.is_live(video_id):
            source = self._media.source(video_id)
            duration = source.probe.media.duration
            return [PlacedSource(source, 0.0, duration)], clip_span(span.start, span.end, duration)
        newest = self._segments.between(video_id, Span(math.inf, math.inf))
        inside = clip_span(span.start, span.end, newest[-1].end if newest else 0.0)
        if not (held := [each for each in self._segments.placed(video_id, inside) if each.start < inside.end]):
            raise InputError("there is no footage in that range: it was not recorded, or is no longer kept")
        return [self._segments.open(video_id, segment) for segment in held], inside

    async def delete(self, video_id: str) -> None:
        await asyncio.to_thread(self._media.delete, video_id)
        if self._decoders:
            await asyncio.to_thread(self._decoders.forget, video_id)

    def _decoding(self) -> Decoders:
        from videoevolve.services.frames.decoding import Decoders

        with self._lock:
            self._decoders = self._decoders or Decoders()
            return self._decoders

    def _reading(self) -> SegmentReader:
        from videoevolve.services.frames.segmented import SegmentReader

        decoders = self._decoding()
        with self._lock:
            self._segment_reader = self._segment_reader or SegmentReader(self._segments, decoders)
            return self._segment_reader


async def _in_thread(generate: Callable[[], Iterator[T]]) -> AsyncIterator[T]:
    """Iterates over a blocking generator, running each step in a thread."""
    items = generate()
    while (item := await asyncio.to_thread(lambda: next(items, None))) is not None:
        yield item
