"""Checks a video's alerts on one stretch of footage after another. A live source and a trial both run this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from videoevolve.core.alerts.footage import Footage
from videoevolve.core.alerts.likeness import CameraView, SceneVectors, embed_wordings, ordinary_scenes
from videoevolve.core.alerts.reading import AlertReading, read_alert
from videoevolve.core.alerts.scenes import SceneCheck, SceneState
from videoevolve.core.alerts.things import ThingsCheck, ThingsState
from videoevolve.core.alerts.types import Alert, AlertEvent, AlertMedium, Finding
from videoevolve.core.alerts.vision import PictureModels, VisionAllowance
from videoevolve.core.alerts.words import WordedMoment, WordJudge, WordsCheck, WordsState, spoken_moments
from videoevolve.core.answering.calibration import Calibration, model_names, shipped_fits
from videoevolve.core.answering.exact_words import APART_SECONDS
from videoevolve.core.answering.options import Fit
from videoevolve.core.media import Cue, Vectors
from videoevolve.core.memory.versions import Embedders
from videoevolve.core.ports import Services

REMEMBERED_SCENES = 256


@dataclass(slots=True)
class AlertState:
    reading: AlertReading
    things: ThingsState = field(default_factory=ThingsState)
    scene: SceneState = field(default_factory=SceneState)
    words: WordsState = field(default_factory=WordsState)
    fired: float = 0.0
    """The start of its last event."""
    fired_by: AlertMedium | None = None


@dataclass(slots=True)
class CheckingState:
    """All that one stretch of footage passes on to the next. It is bounded, and a live source stores it."""

    checked_until: float = 0.0
    heard_until: float = 0.0
    last_sentence: Cue | None = None
    keyframe_id: str | None = None
    """The latest picture."""
    view: CameraView = field(default_factory=CameraView)
    allowance: VisionAllowance = field(default_factory=VisionAllowance)
    alerts: dict[str, AlertState] = field(default_factory=dict)


class AlertChecker:
    """Holds only what can be worked out again, so one checker serves any number of videos."""

    def __init__(self, services: Services, min_confidence: float, fits: Sequence[Fit] = ()) -> None:
        self._services = services
        self._min_confidence = min_confidence
        self._fits = fits
        self._rivals: dict[str, Vectors] = {}
        self._scenes: LRUCache[tuple[str, str], SceneVectors] = LRUCache(REMEMBERED_SCENES)
        self._judges: dict[str, WordJudge] = {}
        self._calibrations: dict[Embedders, Calibration] = {}

    async def prepare(self, alerts: Sequence[Alert], state: CheckingState, embedders: Embedders) -> None:
        """Read the alerts that are new to the state, and forget those that are no longer among them."""
        known, state.alerts = state.alerts, {}
        for alert in alerts:
            own = state.alerts[alert.id] = known.get(alert.id) or AlertState(
                await read_alert(self._services.embedding, embedders.text, alert.text)
            )
            await self._scene_vectors(embedders.image, own.reading.scene_in(has_sound=True))

    async def check(
        self, alerts: Sequence[Alert], state: CheckingState, footage: Footage, *, keeps_detections: bool = False
    ) -> list[AlertEvent]:
        """The events that begin in this footage, in order of time. `state` is brought up to the footage's end."""
        models = PictureModels(self._services, footage.version, state.allowance, keeps_detections)
        found = [*await self._see(alerts, state, footage, models), *await self._read(alerts, state, footage)]
        events = []
        for alert, finding in sorted(found, key=lambda pair: pair[1].start):
            own = state.alerts[alert.id]
            # What is shown and spoken of at the same time is one event.
            if own.fired_by in (None, finding.medium) or abs(finding.start - own.fired) > APART_SECONDS:
                own.fired, own.fired_by = finding.start, finding.medium
                events.append(_event(alert, finding, footage, state.keyframe_id))
        state.checked_until = footage.span.end
        state.keyframe_id = footage.pictures[-1].keyframe_id if footage.pictures else state.keyframe_id
        return events

    async def _see(
        self, alerts: Sequence[Alert], state: CheckingState, footage: Footage, models: PictureModels
    ) -> list[tuple[Alert, Finding]]:
        embedders = footage.version.embedders
        shared = (models, (await self._calibration(embedders)).confidence, self._min_confidence)
        checks: list[tuple[Alert, ThingsCheck | SceneCheck]] = []
        for alert in alerts:
            own = state.alerts[alert.id]
            if own.reading.things:
                checks.append((alert, ThingsCheck(own.reading.things, own.things, *shared)))
            elif own.reading.scene_in(footage.has_sound):
                vectors = await self._scene_vectors(embedders.image, own.reading.scene)
                checks.append((alert, SceneCheck(own.reading, own.scene, vectors, *shared)))
        found = []
        for picture in footage.pictures if checks else ():
            state.view.add(picture)
            is_fixed = state.view.is_fixed
            for alert, check in checks:
                seeing = check.see(picture, is_fixed) if isinstance(check, SceneCheck) else check.see(picture)
                if finding := await seeing:
                    found.append((alert, finding))
        return found

    async def _read(
        self, alerts: Sequence[Alert], state: CheckingState, footage: Footage
    ) -> list[tuple[Alert, Finding]]:
        embedders, span = footage.version.embedders, footage.span
        moments, state.last_sentence = spoken_moments(state.last_sentence, footage.cues)
        state.heard_until = max([state.heard_until, *(cue.end for cue in footage.cues)])
        moments += [
            WordedMoment(max(text.start, span.start), min(text.end, span.end), text.text, "written")
            for text in footage.texts
        ]
        judge = self._judges.setdefault(embedders.text, WordJudge(self._services.embedding, embedders.text))
        confidence = (await self._calibration(embedders)).confidence
        found = []
        for alert in alerts:
            own = state.alerts[alert.id]
            check = WordsCheck(own.reading, own.words, judge, confidence, self._min_confidence)
            for moment in sorted(moments, key=lambda moment: moment.start):
                if finding := await check.read(moment):
                    found.append((alert, finding))
        return found

    async def _scene_vectors(self, embedder: str, phrase: str) -> SceneVectors | None:
        if not (embedder and phrase):
            return None
        models = self._services.embedding
        if embedder not in self._rivals:
            self._rivals[embedder] = await models.embed_captions(embedder, ordinary_scenes())
        if (embedder, phrase) not in self._scenes:
            wordings = await embed_wordings(models, embedder, phrase)
            self._scenes[embedder, phrase] = SceneVectors(phrase, wordings, self._rivals[embedder])
        return self._scenes[embedder, phrase]

    async def _calibration(self, embedders: Embedders) -> Calibration:
        if embedders not in self._calibrations:
            models = await model_names(self._services, embedders.text, embedders.image)
            self._calibrations[embedders] = Calibration.for_models(models, (*shipped_fits(), *self._fits))
        return self._calibrations[embedders]


def _event(alert: Alert, finding: Finding, footage: Footage, earlier_keyframe_id: str | None) -> AlertEvent:
    """Words get the picture that is nearest to them in time."""
    nearest = min(footage.pictures, key=lambda picture: abs(picture.time - finding.start), default=None)
    keyframe_id = finding.keyframe_id or (nearest.keyframe_id if nearest else earlier_keyframe_id)
    video_id = footage.version.video_id
    start, end, confidence = (round(each, 3) for each in (finding.start, finding.end, finding.confidence))
    event = AlertEvent(alert.text, alert.id, video_id, start, end, confidence, finding.medium, finding.text)
    if keyframe_id is None:
        return event
    return replace(event, keyframe_id=keyframe_id, picture=f"/v1/videos/{video_id}/keyframes/{keyframe_id}")
