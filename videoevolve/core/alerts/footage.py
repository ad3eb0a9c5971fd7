"""A stretch of a video's memory in the form in which alerts are checked on it."""

from dataclasses import dataclass

from videoevolve.core.construction.indexing import image_partition, point_key
from videoevolve.core.media import Cue, Span, Vectors
from videoevolve.core.memory.documents import keyframe_document
from videoevolve.core.memory.records import Base, Keyframe, OCRText
from videoevolve.core.memory.versions import Version
from videoevolve.core.ports import Store


@dataclass(frozen=True, slots=True, eq=False)
class SampledPicture:
    """What the video showed at one sample. A repeat has the id and the vector of the picture that it repeats."""

    time: float
    keyframe_id: str
    vector: Vectors | None
    """None where the memory has no image embedder."""


@dataclass(frozen=True, slots=True)
class Footage:
    version: Version
    span: Span
    pictures: tuple[SampledPicture, ...]
    cues: tuple[Cue, ...]
    texts: tuple[OCRText, ...]
    has_sound: bool


async def footage_in(
    store: Store, version: Version, base: Base, span: Span, heard_until: float, has_sound: bool
) -> Footage:
    """The samples and the screen text of a span, and the cues that end after `heard_until` and before the span does.

    Live speech is recognised some seconds after its pictures are stored, so cues have a position of their own.
    """
    macros = [macro for macro in base.macros if macro.end >= span.start and macro.start < span.end]
    shown: list[tuple[float, Keyframe]] = []
    for macro in macros:
        distinct = None
        for keyframe in macro.keyframes:
            distinct = distinct if distinct and keyframe.repeat else keyframe
            if span.start <= keyframe.time < span.end:
                shown.append((keyframe.time, distinct))
    vectors = await _vectors(store, version, list(dict.fromkeys(keyframe for _, keyframe in shown)))
    is_last = span.end >= base.root.duration
    cues = [cue for cue in base.transcript.cues if heard_until < cue.end and (cue.end <= span.end or is_last)]
    texts = [text for macro in macros for text in macro.notes.texts if text.start < span.end and text.end >= span.start]
    return Footage(
        version,
        span,
        tuple(SampledPicture(time, keyframe.id, vectors.get(keyframe)) for time, keyframe in shown),
        tuple(sorted(cues, key=lambda cue: cue.start)),
        tuple(sorted(texts, key=lambda text: text.start)),
        has_sound,
    )


async def _vectors(store: Store, version: Version, keyframes: list[Keyframe]) -> dict[Keyframe, Vectors]:
    if not (version.embedders.image and keyframes):
        return {}
    keys = tuple(point_key(version.video_id, keyframe_document(each, "", each.time)) for each in keyframes)
    return dict(zip(keyframes, await store.get_points(image_partition(version), keys), strict=True))
