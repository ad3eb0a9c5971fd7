"""The costly models that look at a picture. All of a video's alerts share their results and one allowance."""

from collections.abc import Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from videoevolve.core.alerts.footage import SampledPicture
from videoevolve.core.answering.matching import picture_strength
from videoevolve.core.answering.visual_qa import odds_of_yes
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports import Services
from videoevolve.core.retrieval.evidence import Box, ToolCall

SECONDS_PER_QUESTION = 10.0
"""The vision model may be asked one question for each such stretch of footage."""
SAVED_QUESTIONS = 8.0
"""The most questions that quiet footage saves up. Half of them are kept for pictures that may begin an event."""
LEAST_STRENGTH = -1.0
"""It is not asked about a picture whose vector is a weaker match than this."""
STRONGEST_VISION = 3.0
"""Its log-odds are kept within this, as they are for an answer."""


@dataclass(slots=True)
class VisionAllowance:
    """A token bucket that fills with the footage's time, so that a trial gets what a live source would."""

    questions: float = SAVED_QUESTIONS
    time: float = 0.0

    def take(self, time: float, is_urgent: bool) -> bool:
        earned = max(0.0, time - self.time) / SECONDS_PER_QUESTION
        self.questions, self.time = min(SAVED_QUESTIONS, self.questions + earned), max(time, self.time)
        if self.questions < (1 if is_urgent else SAVED_QUESTIONS / 2):
            return False
        self.questions -= 1
        return True


class PictureModels:
    """With `keeps_detections`, the detector's results go through the cache that questions use."""

    def __init__(self, services: Services, version: Version, allowance: VisionAllowance, keeps_detections: bool):
        self._services = services
        self._version = version
        self._allowance = allowance
        self._keeps_detections = keeps_detections
        self._boxes: LRUCache[str, tuple[Box, ...]] = LRUCache(4)
        self._odds: LRUCache[tuple[str, str], float] = LRUCache(64)

    async def boxes(self, picture: SampledPicture) -> tuple[Box, ...]:
        name, services = picture.keyframe_id, self._services
        if name not in self._boxes:
            if self._keeps_detections:
                result = await services.tools.call(self._version.id, ToolCall("detect_objects", doc_ids=(name,)), 0)
                self._boxes[name] = tuple(box for hit in result.hits for box in hit.boxes)
            else:
                (frame,) = await services.frames.keyframes(self._version.video_id, (name,))
                self._boxes[name] = (await services.embedding.detect((frame.jpeg,)))[0].boxes
        return self._boxes[name]

    async def strengths(self, picture: SampledPicture, phrases: Sequence[str]) -> list[float]:
        """How well the picture's stored vector matches each phrase. Without a vector, each is borderline."""
        if picture.vector is None:
            return [0.0] * len(phrases)
        rows = await self._services.embedding.embed_captions(self._version.embedders.image, tuple(phrases))
        return [picture_strength(each, float(row @ picture.vector)) for each, row in zip(phrases, rows, strict=True)]

    async def shows(self, picture: SampledPicture, phrase: str, *, is_urgent: bool = True) -> float | None:
        """The vision model's log-odds that the picture shows this, or None where it cannot be asked now."""
        key, policy = (picture.keyframe_id, phrase), self._services.policy
        if key not in self._odds:
            if not (await policy.describe("retrieval")).sees_images:
                return None
            if not self._allowance.take(picture.time, is_urgent):
                return None
            frames = await self._services.frames.keyframes(self._version.video_id, (picture.keyframe_id,))
            try:
                odds = await odds_of_yes(policy, frames, f"Does the picture show {phrase}?")
            except (BadReply, ContextOverflow):
                return None
            self._odds[key] = max(-STRONGEST_VISION, min(odds, STRONGEST_VISION))
        return self._odds[key]
