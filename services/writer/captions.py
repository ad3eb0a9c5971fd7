"""The `captions` style: a small model describes single frames in plain words, and code assembles the records."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import BadReply
from videoevolve.core.generation import Message, Part, Prompt, Reply
from videoevolve.core.media import Cue, Frame, Window
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.records import Entity, Event, Notes, StateChange
from videoevolve.core.ports.writer import Grouping, MacroBrief, Observation, Observed
from videoevolve.core.text import mentions, shortened
from videoevolve.services.writer import prompts
from videoevolve.services.writer.model import WriterModel
from videoevolve.services.writer.ocr import OcrReader
from videoevolve.services.writer.phrases import named_things, tidy_caption
from videoevolve.services.writer.pictures import PixelBox, decode_picture, encode_picture
from videoevolve.services.writer.scenes import Scene, find_scenes
from videoevolve.services.writer.screen_text import frame_edges, text_claims
from videoevolve.settings import WriterSettings

CAPTION_TOKENS = 40
SHORT_VIDEO_SECONDS = 90.0
SHORT_VIDEO_CAPTIONS = 24
"""A video of up to `SHORT_VIDEO_SECONDS` is described more closely: about this many frames in all."""
LONG_SCENE_SECONDS = 8.0
"""A scene that lasts this long is described even when the Macro's allowance of captions is used up."""
EXTRA_FIXED_CAMERA_CAPTIONS = 2
"""How many changes in front of a fixed camera are described beyond that allowance."""
FRAME_SECONDS = 0.04
"""About how long one frame stays on screen."""
CLOSE_UP_MARGIN = 0.75
"""The margin around a small thing that is cropped for the model, as a share of the thing's size."""


class CaptionWriter:
    """Writes a Macro's notes from one-sentence captions of a few of its frames."""

    def __init__(self, settings: WriterSettings, model: WriterModel, reader: OcrReader) -> None:
        self._settings, self._model, self._reader = settings, model, reader

    async def write_macro(self, video_id: str, window: Window, cues: tuple[Cue, ...], duration: float) -> Notes:
        """Notes on what is seen in the window. Speech and screen text have tracks of their own."""
        frames, edges = window.frames, frame_edges(window)
        readings = await self._reader.read_run(video_id, frames)
        scenes = await asyncio.to_thread(find_scenes, frames, readings)
        short_video_share = SHORT_VIDEO_CAPTIONS * (window.end - window.start) / max(duration, SHORT_VIDEO_SECONDS)
        allowance = max(self._settings.captions_per_macro, round(short_video_share))
        chosen = worth_describing(_recognisable(scenes, frames), edges, allowance)
        captions = await self._captions(video_id, frames, chosen)
        entities = _entities(captions, frames)
        events = _events(scenes, captions, entities, frames, edges)

        seen = list(dict.fromkeys(captions[scene] for scene in scenes if scene in captions and not scene.box))
        return Notes(
            label=shortened(next(iter(captions.values()), ""), 80).rstrip("."),
            summary=" ".join(seen),
            narrative=" ".join(f"{event.start:.0f} s: {event.description}" for event in events),
            events=events,
            entities=entities,
            state_changes=_state_changes(captions, edges),
        )

    async def group(self, video_id: str, macros: tuple[MacroBrief, ...]) -> Grouping:
        """Returns no groups, since the small model cannot write them. Chapters are then found in code."""
        return Grouping()

    async def observe(self, video_id: str, observation: Observation) -> Observed:
        """Takes a closer look for a Delta. The briefest scenes are described, since the Base has the lasting ones."""
        frames = observation.frames
        readings = await self._reader.read_each(frames, video_id)
        claims = text_claims(observation, readings)
        if observation.focus != ("text_alignment",):
            scenes = await asyncio.to_thread(find_scenes, frames, readings)
            by_length = sorted(_recognisable(scenes, frames), key=lambda scene: len(scene.members))
            briefest = by_length[: 1 + len(frames) // 8]
            captions: dict[Scene, str] = {}
            with suppress(BadReply):
                captions = await self._captions(video_id, frames, briefest)
            for scene, caption in captions.items():
                first, last = next(shot for shot in scene.shots() if scene.shown <= shot[1])
                if not mentions(observation.known, caption):
                    claims.append(Claim(caption, frames[first].time, frames[last].time, (frames[scene.shown].id,)))
        return Observed(tuple(claims), len(frames))

    async def _captions(self, video_id: str, frames: Sequence[Frame], scenes: Sequence[Scene]) -> dict[Scene, str]:
        """A caption for each scene that the model could describe. Raises BadReply if it failed on all.

        Each prompt has one frame, because a small model blends several frames into one false scene.
        """

        async def caption(scene: Scene) -> str | BadReply:
            await self._model.seeing_card()
            frame = frames[scene.shown]
            jpeg = await asyncio.to_thread(_close_up, frame, scene.box) if scene.box else frame.jpeg
            prompt = Prompt((Message("user", (Part(jpeg=jpeg), Part(prompts.CAPTION))),), max_tokens=CAPTION_TOKENS)
            try:
                text = await self._model.say(video_id, prompt, _caption_of)
            except BadReply as error:
                return error
            return f"{_describe_change(scene.box, frame)}, perhaps: {text}" if scene.box else text

        replies = dict(zip(scenes, await map_bounded(caption, scenes, max(1, len(scenes))), strict=True))
        failures = [reply for reply in replies.values() if isinstance(reply, BadReply)]
        if failures and len(failures) == len(replies):
            raise failures[0]
        return {scene: reply for scene, reply in replies.items() if isinstance(reply, str)}


def worth_describing(scenes: Sequence[Scene], edges: Sequence[float], allowance: int) -> list[Scene]:
    """The scenes to caption: the `allowance` longest, longest first.

    Two kinds are added beyond the allowance: any long scene, and a few changes in footage from one fixed camera.
    `edges` are those of `frame_edges`.
    """

    def seconds(scene: Scene) -> float:
        return sum(edges[i + 1] - edges[i] for i in scene.members)

    ranked = sorted(scenes, key=lambda scene: (scene.box is not None, scene.variant, -seconds(scene)))
    long = [scene for scene in ranked[allowance:] if not scene.box and seconds(scene) >= LONG_SCENE_SECONDS]
    one_camera = sum(not scene.variant and len(scene.members) > 1 for scene in scenes) <= 1
    changes = [scene for scene in ranked[allowance:] if scene.variant and one_camera and scene not in long]
    return ranked[:allowance] + long + changes[:EXTRA_FIXED_CAMERA_CAPTIONS]


def _recognisable(scenes: Sequence[Scene], frames: Sequence[Frame]) -> list[Scene]:
    """The scenes without those of small things that the picture's edge cuts off.

    Shown a sliver of a thing, the model invents the rest.
    """

    def whole(box: PixelBox, frame: Frame) -> bool:
        return box.left > 0 and box.top > 0 and box.right < frame.width and box.bottom < frame.height

    return [scene for scene in scenes if not scene.box or whole(scene.box, frames[scene.shown])]


def _caption_of(reply: Reply) -> str:
    if caption := tidy_caption(reply.text, reply.cut_off):
        return caption
    raise BadReply("The Writer's caption was empty or cut off")


def _close_up(frame: Frame, box: PixelBox) -> bytes:
    """A JPEG of the box and its surroundings."""
    picture = decode_picture(frame.jpeg)
    margin = round(CLOSE_UP_MARGIN * max(box.right - box.left, box.bottom - box.top))
    return encode_picture(box.grown(margin, picture).of(picture))


def _describe_change(box: PixelBox, frame: Frame) -> str:
    """Words that say in which ninth of the picture the box lies."""
    row = ("top", "", "bottom")[min(2, 3 * (box.top + box.bottom) // (2 * frame.height))]
    column = ("left", "", "right")[min(2, 3 * (box.left + box.right) // (2 * frame.width))]
    return f"Something changes at the {f'{row} {column}'.strip() or 'centre'} of the picture"


def _entities(captions: dict[Scene, str], frames: Sequence[Frame]) -> tuple[Entity, ...]:
    """An Entity for each distinct thing that the captions of whole pictures name."""
    found: dict[str, Entity] = {}
    for scene, caption in captions.items():
        if scene.box:
            continue
        for name, attributes in named_things(caption):
            entity = Entity("", name, "", attributes, " ".join([*attributes, name]), frames[scene.shown].time)
            found.setdefault(entity.description, entity)
    return tuple(replace(entity, id=f"n{i}") for i, entity in enumerate(found.values()))


def _events(
    scenes: Sequence[Scene],
    captions: dict[Scene, str],
    entities: Sequence[Entity],
    frames: Sequence[Frame],
    edges: Sequence[float],
) -> tuple[Event, ...]:
    """An Event for each shot of a described scene. A small passing thing gets one even without a caption.

    A cut may lie anywhere between two samples, so a shot runs only from its first sample to its last. A window with no
    cut is covered from end to end.
    """

    def span(scene: Scene, first: int, last: int) -> tuple[float, float]:
        if scene.box or len(scene.members) == len(frames):
            return edges[first], edges[last + 1]
        return frames[first].time, min(round(frames[last].time + FRAME_SECONDS, 3), edges[last + 1])

    events = []
    for scene in scenes:
        if scene.box:
            kind, phrases = "change", []
            description = captions.get(scene, f"{_describe_change(scene.box, frames[scene.shown])}.")
        elif scene in captions:
            kind, description = "scene", captions[scene]
            phrases = [" ".join([*attributes, name]) for name, attributes in named_things(description)]
        else:
            continue
        subject = phrases[0] if phrases else ""
        participants = tuple(entity.id for entity in entities if entity.description in phrases)
        for first, last in scene.shots():
            start, end = span(scene, first, last)
            events.append(Event("", description, start, end, kind, subject, participants=participants))
    return tuple(replace(event, id=f"e{i}") for i, event in enumerate(sorted(events, key=lambda event: event.start)))


def _state_changes(captions: dict[Scene, str], edges: Sequence[float]) -> tuple[StateChange, ...]:
    """A StateChange wherever one described scene of a fixed camera directly follows another.

    With a moving camera or edited footage, a new picture is a cut and says nothing about a change of state.
    """
    views = {scene: text.rstrip(".") for scene, text in captions.items() if scene.fixed and not scene.box}
    states = {index: text[0].lower() + text[1:] for scene, text in views.items() for index in scene.members}
    return tuple(
        StateChange("the view", states[before], states[after], edges[after])
        for before, after in pairwise(sorted(states))
        if after == before + 1 and states[before] != states[after]
    )
