"""Alerts on things that the detector knows. An event is a change in how many of them are in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from videoevolve.core.alerts.footage import SampledPicture
from videoevolve.core.alerts.reading import ThingsWanted
from videoevolve.core.alerts.types import Finding
from videoevolve.core.alerts.vision import LEAST_STRENGTH, PictureModels
from videoevolve.core.answering.objects import odds_of, presence_scores
from videoevolve.core.retrieval.answers import Check
from videoevolve.core.retrieval.evidence import Box

SURE_ODDS, POSSIBLE_ODDS = 2.0, -1.0
"""A further thing is counted from the first of these log-odds, and stays counted down to the second."""
RENAMED_SCORE = 0.8
"""The score of a box that is given another name. It is just above even odds."""
SAME_OBJECT = 0.8
"""A box with this share of its area inside a surer box is taken for a part of the same thing."""
PICTURES_TO_AGREE = 2
"""How many samples in a row must show a new count. Only the first thing to come is believed at once."""
HIDDEN_SECONDS = 8.0
"""Where other things remain in view, one may be hidden behind them for this long without having left."""
RETRY_SECONDS = 10.0
"""After the vision model has denied a box, it is not asked again for this long."""


@dataclass(slots=True)
class ThingsState:
    count: int | None = None
    """How many things are believed to be in view. It is None until the first samples have agreed."""
    confidence: float = 0.0
    """The confidence with which the first of them was seen."""
    keyframe_id: str = ""
    """The last picture that the detector looked at. The next three fields are what it found there."""
    sure: int = 0
    possible: int = 0
    odds: float = 0.0
    is_misnamed: bool = False
    """Whether the detector called the thing in that picture by another name."""
    changing: int = 0
    """How many samples in a row have shown more things (positive) or fewer (negative) than `count`."""
    changing_since: float = 0.0
    denied: float | None = None
    """When the vision model last denied a box."""


class ThingsCheck:
    def __init__(
        self,
        wanted: ThingsWanted,
        state: ThingsState,
        models: PictureModels,
        confidence: Callable[[Check], float],
        min_confidence: float,
    ) -> None:
        self._wanted = wanted
        self._phrase = " or ".join(f"a {label}" for label in wanted.labels)
        self._state = state
        self._models = models
        self._confidence = confidence
        self._min_confidence = min_confidence

    async def see(self, picture: SampledPicture) -> Finding | None:
        state, departure = self._state, None
        if picture.keyframe_id != state.keyframe_id:
            boxes = await self._models.boxes(picture)
            # Once the detector has named a thing rightly, it is also believed about when that thing has gone.
            may_rename = (state.is_misnamed or not state.count) and not self._may_show(boxes)
            renamed = await self._misnamed(picture, boxes) if may_rename else ()
            state.is_misnamed, boxes = bool(renamed), renamed or boxes
            if self._may_show(boxes):
                departure = await self._verify_gap()
            self._count(picture, boxes)
        return await self._follow_count(picture) or departure

    async def _follow_count(self, picture: SampledPicture) -> Finding | None:
        state = self._state
        before = state.count or 0
        shown = max(state.sure, int(state.odds > 0), min(before, state.possible))
        if shown == state.count:
            state.changing = 0
            return None
        direction = 1 if shown > before else -1
        if state.changing * direction <= 0:
            state.changing, state.changing_since = 0, picture.time
        state.changing += direction
        return self._change_count(picture, shown) if await self._is_believed(picture, shown) else None

    def _change_count(self, picture: SampledPicture, shown: int) -> Finding | None:
        state, before = self._state, self._state.count or 0
        was_known, state.count, state.changing = state.count is not None, shown, 0
        fires = {
            "arrives": shown > before,
            "leaves": was_known and shown < before,
            "absent": shown == 0,
            "gathers": before < self._wanted.number <= shown,
        }
        confidence = state.confidence if shown else self._confidence(_check({"detector": state.odds}, is_there=False))
        if not fires[self._wanted.movement] or confidence < self._min_confidence:
            return None
        return Finding(state.changing_since, picture.time, confidence, "seen", keyframe_id=picture.keyframe_id)

    def _may_show(self, boxes: Sequence[Box]) -> bool:
        return any(odds_of(label, boxes) > POSSIBLE_ODDS for label in self._wanted.labels)

    async def _misnamed(self, picture: SampledPicture, boxes: Sequence[Box]) -> tuple[Box, ...]:
        """The surest box under the wanted name, if the picture's vector and the vision model both prefer that name.

        The detector finds a thing that is seen from an unusual angle, but may call it something else.
        """
        label, found = self._wanted.labels[0], [box for box in boxes if odds_of(box.label, [box]) > 0]
        if not found:
            return ()
        names = dict.fromkeys((label, *(box.label for box in found)))
        wanted, *others = await self._models.strengths(picture, [f"a {name}" for name in names])
        if wanted <= max(LEAST_STRENGTH, *others):
            return ()
        if (await self._models.shows(picture, self._phrase, is_urgent=False) or 0.0) <= 0:
            return ()
        return (replace(found[0], label=label, score=RENAMED_SCORE),)

    def _count(self, picture: SampledPicture, boxes: Sequence[Box]) -> None:
        state, labels = self._state, self._wanted.labels
        distinct: list[Box] = []
        for box in sorted((box for box in boxes if box.label in labels), key=lambda box: -box.score):
            if all(_share_inside(box, surer) < SAME_OBJECT for surer in distinct):
                distinct.append(box)
        odds = [odds_of(box.label, [box]) for box in distinct]
        state.keyframe_id, state.odds = picture.keyframe_id, max(odds, default=odds_of(labels[0], ()))
        state.sure = sum(each >= SURE_ODDS for each in odds)
        state.possible = sum(each > POSSIBLE_ODDS for each in odds)

    async def _is_believed(self, picture: SampledPicture, shown: int) -> bool:
        state = self._state
        has_lasted = abs(state.changing) >= PICTURES_TO_AGREE
        if shown and state.changing < 0:
            return has_lasted and picture.time - state.changing_since >= HIDDEN_SECONDS
        if state.count or not shown:
            return has_lasted
        return await self._verify_first(picture, has_lasted)

    async def _verify_gap(self) -> Finding | None:
        """A lone empty sample is a miss by the detector, or the gap between two visits. The vision model says which."""
        state = self._state
        if not state.count or state.possible or state.changing != -1:
            return None
        gap = SampledPicture(state.changing_since, state.keyframe_id, None)
        vision = await self._models.shows(gap, self._phrase)
        return self._change_count(gap, 0) if vision is not None and vision < POSSIBLE_ODDS else None

    async def _verify_first(self, picture: SampledPicture, has_lasted: bool) -> bool:
        """Whether the vision model bears out a box in a view that had none. If it disagrees, the box must last."""
        state, odds = self._state, {"detector": self._state.odds}
        is_retry = state.denied is not None and state.denied >= state.changing_since
        if is_retry and state.denied is not None and picture.time - state.denied < RETRY_SECONDS:
            return False
        vision = await self._models.shows(picture, self._phrase, is_urgent=not is_retry)
        if vision is None and is_retry:
            return False
        if vision is not None:
            odds["vision"] = vision
        confidence = self._confidence(_check(odds, is_there=True))
        if confidence < self._min_confidence:
            state.denied = picture.time
            return False
        state.confidence = confidence
        return has_lasted or (vision is not None and vision > POSSIBLE_ODDS) or (vision is None and state.sure > 0)


def _check(odds: dict[str, float], is_there: bool) -> Check:
    """The check of the answer to "Is there one?"."""
    return Check("object_ever", presence_scores(odds, is_there))


def _share_inside(box: Box, other: Box) -> float:
    width = min(box.right, other.right) - max(box.left, other.left)
    height = min(box.bottom, other.bottom) - max(box.top, other.top)
    return max(width, 0.0) * max(height, 0.0) / max((box.right - box.left) * (box.bottom - box.top), 1e-9)
