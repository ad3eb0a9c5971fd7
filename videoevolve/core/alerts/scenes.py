"""Alerts on described scenes. The stored vectors pick the pictures, and the vision model is asked about those.

A fixed camera shows one place, in which the thing looked for is small and has few look-alikes, so a picture is checked
as the answer to "Is there one?" is. Edited footage shows a new scene every few seconds, and the vision model agrees
with most look-alikes among them. There a picture must also stand out from what the source has shown before.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean

from videoevolve.core.alerts.footage import SampledPicture
from videoevolve.core.alerts.likeness import SceneLikeness, SceneVectors
from videoevolve.core.alerts.reading import AlertReading
from videoevolve.core.alerts.types import Finding
from videoevolve.core.alerts.vision import LEAST_STRENGTH, STRONGEST_VISION, PictureModels
from videoevolve.core.answering.candidates import log_odds, sigmoid
from videoevolve.core.answering.matching import MOMENT_DROP, PICTURE_STEP, SAME_MOMENT
from videoevolve.core.answering.objects import presence_scores
from videoevolve.core.retrieval.answers import Check

RARITY = 1.5
"""Taken from an answer's log-odds. Those hold for a question asked once, and an alert asks of picture after picture."""
RETRY_SECONDS, RECHECK_SECONDS = 10.0, 20.0
"""How soon the vision model is asked again after a no, and after a yes. A better match does not wait."""
BETTER_MATCH = 0.5
CUTAWAY_SECONDS = 12.0
"""In edited footage, a scene that returns within this time is the same event."""

# These were set on the reel's tuning captions, with the default models.
EVEN_LEAD = 0.06
"""The lead at which a picture in edited footage is as likely to show the scene as not."""
USUAL_PEAK, PEAK_WEIGHT = 0.026, 0.6
"""Where earlier footage has had leads above the first, that lead rises by this share of the excess."""
VISION_WEIGHT = 0.15
LARGEST_RISE = 0.025
"""Keeps a scene that recurs from hiding itself."""
PEAK_SECONDS, PEAKS_KEPT, PEAKS_USED = 10.0, 180, 3
"""The best lead of each 10 seconds is kept for half an hour, and the mean of the best three is used."""


@dataclass(slots=True)
class SceneState:
    shown: SceneLikeness | None = None
    """How well the picture matched that began the present event. It is None between events."""
    confidence: float = 0.0
    missing_since: float | None = None
    asked_id: str = ""
    """The last picture that was checked in full, with its time and strength."""
    asked_time: float = -RECHECK_SECONDS
    asked_strength: float = 0.0
    is_denied: bool = False
    """Whether that check failed."""
    peaks: list[float] = field(default_factory=list)
    peak_started: float = 0.0


class SceneCheck:
    def __init__(
        self,
        reading: AlertReading,
        state: SceneState,
        vectors: SceneVectors | None,
        models: PictureModels,
        confidence: Callable[[Check], float],
        min_confidence: float,
    ) -> None:
        self._reading = reading
        self._state = state
        self._vectors = vectors
        self._models = models
        self._confidence = confidence
        self._min_confidence = min_confidence

    async def see(self, picture: SampledPicture, is_fixed_view: bool) -> Finding | None:
        state, likeness = self._state, SceneLikeness(0.0, 0.0)
        if self._vectors and picture.vector is not None:
            likeness = self._vectors.likeness(picture.vector)
        is_fixed = is_fixed_view and not self._reading.scene_if_silent
        self._keep_peak(picture.time, likeness.lead)
        if state.shown is None:
            check = self._check_fixed if is_fixed else self._check_edited
            confidence = await check(picture, likeness)
            if confidence is None or confidence < self._min_confidence:
                return None
            state.shown, state.confidence, state.missing_since = likeness, confidence, None
            return None if self._reading.scene_ends else self._finding(picture.time, picture)
        if await self._goes_on(picture, likeness, state.shown, is_fixed):
            state.missing_since = None
            return None
        since = state.missing_since = picture.time if state.missing_since is None else state.missing_since
        if picture.time - since < (SAME_MOMENT / 2 if is_fixed else CUTAWAY_SECONDS):
            return None
        state.shown, state.asked_time = None, -RECHECK_SECONDS
        return self._finding(since, picture) if self._reading.scene_ends else None

    async def _goes_on(
        self, picture: SampledPicture, likeness: SceneLikeness, first: SceneLikeness, is_fixed: bool
    ) -> bool:
        if not is_fixed:
            return likeness.lead >= min(first.lead, EVEN_LEAD) - MOMENT_DROP * PICTURE_STEP
        if likeness.strength < min(first.strength - MOMENT_DROP, 0.0):
            return False
        await self._check_fixed(picture, likeness)
        return not self._state.is_denied

    async def _check_fixed(self, picture: SampledPicture, likeness: SceneLikeness) -> float | None:
        """The confidence, or None where the picture is not worth a question now."""
        state, waited = self._state, picture.time - self._state.asked_time
        if likeness.strength < LEAST_STRENGTH or picture.keyframe_id == state.asked_id:
            return None
        is_better = state.is_denied and likeness.strength >= state.asked_strength + BETTER_MATCH
        if waited < (RECHECK_SECONDS if state.shown else RETRY_SECONDS) and not is_better:
            return None
        is_urgent = state.shown is None and (is_better or waited > 2 * RETRY_SECONDS)
        vision = await self._models.shows(picture, self._reading.scene, is_urgent=is_urgent)
        if vision is None:
            return await self._check_edited(picture, likeness) if state.shown is None else None
        scores = presence_scores({"vision": vision, "likeness": min(likeness.strength, 4.0)}, is_there=True)
        confidence = sigmoid(log_odds(self._confidence(Check("seen_ever", scores))) - RARITY)
        state.asked_id, state.asked_time, state.asked_strength = picture.keyframe_id, picture.time, likeness.strength
        # An event ends only on a clear no, so that a doubtful scene does not fire again and again.
        state.is_denied = confidence < self._min_confidence / (2 if state.shown else 1)
        return confidence

    async def _check_edited(self, picture: SampledPicture, likeness: SceneLikeness) -> float | None:
        state = self._state
        earlier = sorted([*state.peaks[:-2], *[USUAL_PEAK] * PEAKS_USED])[-PEAKS_USED:]
        rise = min(PEAK_WEIGHT * (fmean(earlier) - USUAL_PEAK), LARGEST_RISE)
        odds = (likeness.lead - EVEN_LEAD - rise) / PICTURE_STEP
        could_pass = sigmoid(odds + VISION_WEIGHT * STRONGEST_VISION) >= self._min_confidence
        if not could_pass or picture.keyframe_id == state.asked_id:
            return None
        vision = await self._models.shows(picture, self._reading.scene)
        state.asked_id, state.is_denied = picture.keyframe_id, False
        return sigmoid(odds + VISION_WEIGHT * (vision or 0.0))

    def _keep_peak(self, time: float, lead: float) -> None:
        state = self._state
        if not state.peaks or time - state.peak_started >= PEAK_SECONDS:
            state.peaks, state.peak_started = [*state.peaks[1 - PEAKS_KEPT :], -1.0], time
        state.peaks[-1] = max(state.peaks[-1], round(lead, 4))

    def _finding(self, start: float, picture: SampledPicture) -> Finding:
        return Finding(start, picture.time, self._state.confidence, "seen", keyframe_id=picture.keyframe_id)
