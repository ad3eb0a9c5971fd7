"""Reading the text in frames with RapidOCR, and only where the picture has changed and is not blank."""

import asyncio
import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache

from videoevolve.core.media import Frame
from videoevolve.services.writer.pictures import Box, Picture, changed_boxes, decode_picture, marked_bands

MIN_SCORE = 0.8
MIN_LONE_SCORE = 0.98
"""For a single character, which is more often an icon."""
MAX_SIDE = 1600
SMALL_PIXELS = 150_000
"""A picture below this is read whole: pieces would cost as much."""
MAX_PIECES = 4
DETECTOR_STEP = 32
"""The detector stretches or squeezes a picture until its sides are multiples of this."""
MAX_MARKED_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Piece:
    """Words that the detector found together."""

    text: str
    score: float
    box: Box


Reading = tuple[Piece, ...]


class Reader:
    """Where it is not `enabled`, every frame reads as empty."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._recent: LRUCache[bytes, Reading] = LRUCache(4096)
        self._thread = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()

    async def read_each(self, frames: Sequence[Frame]) -> list[Reading]:
        """Each frame whole, so that its reading does not depend on its neighbours."""
        if not self._enabled:
            return [() for _ in frames]
        return await asyncio.get_running_loop().run_in_executor(self._thread, lambda: list(map(self._whole, frames)))

    async def read_run(self, frames: Sequence[Frame]) -> list[Reading]:
        """Consecutive frames. A repeat that does not tick reads as the one before it, as does any unchanged part."""
        if not self._enabled:
            return [() for _ in frames]
        loop = asyncio.get_running_loop()
        readings: list[Reading] = []
        seen: Picture | None = None
        reading: Reading = ()
        async with self._turn:  # runs that took turns frame by frame would all end late, and each hold a picture
            for frame in frames:
                if frame.ticks or not (frame.repeat and readings):
                    seen, reading = await loop.run_in_executor(self._thread, self._update, seen, reading, frame)
                readings.append(reading)
        return readings

    def _whole(self, frame: Frame) -> Reading:
        key = hashlib.sha256(frame.jpeg).digest()
        if key not in self._recent:
            self._recent[key] = self._marked_parts(decode_picture(frame.jpeg))
        return self._recent[key]

    def _marked_parts(self, picture: Picture) -> Reading:
        """The detector's time goes by area, and much of a slide is blank."""
        area = picture.shape[0] * picture.shape[1]
        if area >= SMALL_PIXELS and max(picture.shape) <= MAX_SIDE:
            bands = marked_bands(picture, DETECTOR_STEP)
            if sum(band.area for band in bands) <= MAX_MARKED_SHARE * area:
                return tuple(piece for box in bands for piece in self._recognise(box.of(picture), box.left, box.top))
        return self._recognise(picture)

    def _update(self, seen: Picture | None, before: Reading, frame: Frame) -> tuple[Picture | None, Reading]:
        """`seen` holds each part of the picture as it was when last read, so that a slow change adds up."""
        if frame.width * frame.height < SMALL_PIXELS:
            return None, self._whole(frame)
        picture = decode_picture(frame.jpeg)
        if seen is None or seen.shape != picture.shape:
            return picture, self._whole(frame)
        boxes = changed_boxes(seen, picture, [piece.box for piece in before])
        if len(boxes) > MAX_PIECES or sum(box.area for box in boxes) > frame.width * frame.height / 2:
            return picture, self._whole(frame)
        pieces = [piece for piece in before if not any(piece.box.overlaps(box) for box in boxes)]
        for box in boxes:
            box.of(seen)[:] = box.of(picture)
            pieces += self._recognise(box.of(picture), box.left, box.top)
        return seen, tuple(pieces)

    def _recognise(self, picture: Picture, left: int = 0, top: int = 0) -> Reading:
        if min(picture.shape[:2]) < 8 or max(picture.shape[:2]) > 60 * min(picture.shape[:2]):
            return ()
        found = self._engine(np.ascontiguousarray(picture))
        pieces = []
        for text, score, corners in zip(found.txts, found.scores, found.boxes, strict=True) if found.txts else ():
            letters = sum(character.isalnum() for character in text)
            if letters and score >= (MIN_SCORE if letters > 1 else MIN_LONE_SCORE):
                (x0, y0), (x1, y1) = corners.min(axis=0), corners.max(axis=0)
                box = Box(left + int(x0), top + int(y0), left + int(x1) + 1, top + int(y1) + 1)
                pieces.append(Piece(" ".join(text.split()), float(score), box))
        return tuple(pieces)

    @cached_property
    def _engine(self) -> Any:
        from rapidocr import RapidOCR

        return RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,
                # By default small pictures are enlarged, at up to ten times the cost.
                "Det.limit_type": "max",
                "Det.limit_side_len": MAX_SIDE,
                # A batch is padded to its longest line, which costs time and makes a reading depend on the others.
                "Rec.rec_batch_num": 1,
                # It runs beside other models, and ONNX Runtime's idle threads spin.
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            }
        )
