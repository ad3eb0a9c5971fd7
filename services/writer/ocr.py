"""Reading the text in frames: only where the picture has changed, and at the video's own size where text is small."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from cachetools import LRUCache

from videoevolve.core.codec import content_id
from videoevolve.core.errors import NotFound
from videoevolve.core.media import Frame, Span
from videoevolve.core.ports import Frames
from videoevolve.services.writer.pictures import (
    Picture,
    PixelBox,
    changed_boxes,
    decode_picture,
    difference,
    marked_bands,
)
from videoevolve.services.writer.small_text import READABLE_HEIGHT, regions_around, small_text
from videoevolve.services.writer.text_recogniser import TextBox, TextBoxes, TextRecogniser

T = TypeVar("T")

SMALL_PIXELS = 150_000
"""A picture with fewer pixels than this is always read whole, since reading parts would cost as much."""
MAX_PIECES = 4
"""If more separate parts of a picture than this have changed, it is read whole."""
KEPT_RUNS = 64
"""How many Macros' readings are kept. The notes and the screen-text track both ask for each one."""
DETECTOR_STEP = 32
"""The text detector stretches or squeezes a picture until its sides are multiples of this."""
MAX_MARKED_SHARE = 0.75
"""If marks cover more of a picture than this, leaving out the blank parts is not worth it."""
FULL_EDGE = 4096
"""The longest side at which a frame is decoded again for its small text."""
MIN_GAIN = 1.25
"""How many times as wide as its samples a video must be for a second reading to be worth its time."""
SMALL_CHANGE = 16
"""The levels by which a sampled pixel must differ for small text to be read again."""


class ScreenTracker:
    """Follows the text of consecutive pictures, and reads again only the parts that change. Its calls block.

    Text lower than `min_height` pixels is left unread.
    """

    def __init__(self, recogniser: TextRecogniser, recent: LRUCache[bytes, TextBoxes], min_height: int = 0) -> None:
        self._recogniser, self._recent, self._min_height = recogniser, recent, min_height
        self._seen: Picture | None = None
        """Each part of the picture as it was when last read, so that a slow change adds up."""
        self._reading: TextBoxes = ()

    def read(self, picture: Picture) -> TextBoxes:
        seen, area = self._seen, picture.shape[0] * picture.shape[1]
        if seen is not None and seen.shape == picture.shape and area >= SMALL_PIXELS:
            boxes = changed_boxes(seen, picture, [piece.box for piece in self._reading])
            if len(boxes) <= MAX_PIECES and sum(box.area for box in boxes) <= area / 2:
                kept = [piece for piece in self._reading if not any(piece.box.overlaps(box) for box in boxes)]
                self._reading = (*kept, *self._read_boxes(picture, boxes))
                for box in boxes:
                    box.of(seen)[:] = box.of(picture)
                return self._reading
        self._seen, self._reading = picture.copy(), self._read_whole(picture)
        return self._reading

    def _read_whole(self, picture: Picture) -> TextBoxes:
        """Reads a picture from scratch, unless the very same picture was read recently."""
        key = hashlib.sha1(f"{self._min_height} {picture.shape}".encode() + picture.tobytes()).digest()
        if key not in self._recent:
            self._recent[key] = self._read_boxes(picture, _marked_parts(picture))
        return self._recent[key]

    def _read_boxes(self, picture: Picture, boxes: Sequence[PixelBox]) -> TextBoxes:
        """The text in these boxes. Text that is too small to read comes back as a piece with no words."""
        pieces = []
        for box in boxes:
            found = list(self._recogniser.read(box.of(picture), self._min_height))
            if self._min_height:
                found += [TextBox("", 0.0, block) for block in small_text(box.of(picture), found)]
            pieces += [replace(piece, box=piece.box.moved(box.left, box.top)) for piece in found]
        return tuple(pieces)


class OcrReader:
    """Reads the text in frames, on one thread of its own.

    If it is not `enabled`, every frame reads as empty. It asks the `frames` service for full-size pictures of small
    text; without that service, small text is read as it was sampled.
    """

    def __init__(self, enabled: bool, frames: Frames | None = None, scripts: Sequence[str] = ()) -> None:
        self._enabled, self._frames = enabled, frames
        self._recogniser = TextRecogniser(scripts)
        self._recent: LRUCache[bytes, TextBoxes] = LRUCache(4096)
        self._runs: LRUCache[str, list[TextBoxes]] = LRUCache(KEPT_RUNS)
        self._full_widths: LRUCache[str, int] = LRUCache(256)
        self._thread = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()

    async def read_each(self, frames: Sequence[Frame], video_id: str = "") -> list[TextBoxes]:
        """Reads each frame by itself, so that no reading depends on another. Small text needs the `video_id`."""
        return [(await self._read(video_id, [frame]))[0] for frame in frames]

    async def read_run(self, video_id: str, frames: Sequence[Frame]) -> list[TextBoxes]:
        """Reads consecutive frames. Whatever has not changed since the frame before keeps its reading."""
        # Runs are read one after another. Interleaved, they would all finish late, and each would hold a picture.
        async with self._turn:
            key = content_id(video_id, frames)
            if key not in self._runs:
                self._runs[key] = await self._read(video_id, frames)
            return self._runs[key]

    async def _read(self, video_id: str, frames: Sequence[Frame]) -> list[TextBoxes]:
        if not self._enabled or not frames:
            return [() for _ in frames]
        is_reduced = await self._is_reduced(video_id, frames[0])
        screen = ScreenTracker(self._recogniser, self._recent, READABLE_HEIGHT if is_reduced else 0)
        readings: list[TextBoxes] = []
        for frame in frames:
            if readings and frame.repeat and not frame.ticks:
                readings.append(readings[-1])
            else:
                readings.append(await self._run(screen.read, await self._run(decode_picture, frame.jpeg)))
        if is_reduced and any(not piece.text for reading in readings for piece in reading):
            return await self._with_small_text(video_id, frames, readings)
        return readings

    async def _with_small_text(
        self, video_id: str, frames: Sequence[Frame], readings: list[TextBoxes]
    ) -> list[TextBoxes]:
        """The readings, with the regions that hold unread text read again at the video's own size."""
        pieces = {piece for reading in readings for piece in reading}
        unread = sorted(piece.box for piece in pieces if not piece.text)
        lines = sorted(piece.box for piece in pieces if piece.text)
        regions = await self._run(lambda: regions_around(unread, lines, decode_picture(frames[0].jpeg)))
        changed = await self._run(_changed_frames, frames, readings, regions)
        full_size = await self._at_full_size(video_id, [frames[index] for index in changed])
        screens = [ScreenTracker(self._recogniser, self._recent) for _ in regions]
        sharp: TextBoxes = ()
        merged = []
        for index, (frame, reading) in enumerate(zip(frames, readings, strict=True)):
            if index in changed:
                sharp = await self._run(_read_regions, screens, regions, frame, _same_moment(frame, full_size))
            if all(piece.text for piece in reading):
                merged.append(reading)
            else:
                merged.append((*(piece for piece in reading if not any(map(piece.box.overlaps, regions))), *sharp))
        return merged

    async def _is_reduced(self, video_id: str, frame: Frame) -> bool:
        """Whether the video has clearly more pixels than this frame of it."""
        if video_id and video_id not in self._full_widths:
            # With slack, the frames service takes a keyframe, which is cheap to decode.
            for full in await self._at_full_size(video_id, [frame], slack=30.0):
                self._full_widths[video_id] = full.width
        return self._full_widths.get(video_id, 0) >= MIN_GAIN * frame.width

    async def _at_full_size(self, video_id: str, frames: Sequence[Frame], slack: float = 0.0) -> tuple[Frame, ...]:
        """The same moments at the video's own size. There are none where the video's file is gone."""
        if self._frames is None:
            return ()
        times = tuple(frame.time for frame in frames)
        try:
            return await self._frames.frames_at(video_id, times, Span(0.0, max(times) + slack), FULL_EDGE, slack)
        except NotFound:
            return ()

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)


def _marked_parts(picture: Picture) -> list[PixelBox]:
    """The parts of a picture that may hold text. The detector's time goes by area, and much of a slide is blank."""
    whole = PixelBox(0, 0, picture.shape[1], picture.shape[0])
    if whole.area >= SMALL_PIXELS:
        bands = marked_bands(picture, DETECTOR_STEP)
        if sum(band.area for band in bands) <= MAX_MARKED_SHARE * whole.area:
            return bands
    return [whole]


def _changed_frames(frames: Sequence[Frame], readings: Sequence[TextBoxes], regions: Sequence[PixelBox]) -> list[int]:
    """The indices of the frames with unread text whose regions differ from those of the last frame listed.

    Repeats are compared too, since one small digit may be too slight a change for the frames service.
    """
    changed: list[int] = []
    last: Picture | None = None
    for index, (frame, reading) in enumerate(zip(frames, readings, strict=True)):
        if all(piece.text for piece in reading):
            continue
        picture = decode_picture(frame.jpeg)
        mask = difference(last, picture, SMALL_CHANGE) if last is not None and last.shape == picture.shape else None
        if mask is None or any(region.of(mask).any() for region in regions):
            changed.append(index)
            last = picture
    return changed


def _same_moment(frame: Frame, others: Sequence[Frame]) -> Frame:
    """The one of `others` that is on screen at this frame's time, or else the frame itself.

    The frames service labels a picture with the time at which it first appeared, which may be a second earlier.
    """
    held = [other for other in others if -0.001 <= frame.time - other.time <= 1.0]
    return held[-1] if held else frame


def _read_regions(
    screens: Sequence[ScreenTracker], regions: Sequence[PixelBox], sampled: Frame, full: Frame
) -> TextBoxes:
    """The text in the regions of the `full` frame. Regions and results are in the `sampled` frame's pixels."""
    picture, scale = decode_picture(full.jpeg), full.width / sampled.width
    pieces = []
    for screen, region in zip(screens, regions, strict=True):
        part = region.scaled(scale, scale)
        for piece in screen.read(part.of(picture)):
            pieces.append(replace(piece, box=piece.box.moved(part.left, part.top).scaled(1 / scale, 1 / scale)))
    return tuple(pieces)
