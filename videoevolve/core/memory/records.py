"""The Base memory (A.1.1): Root, Supers and Macros, and the records inside a Macro."""

from dataclasses import dataclass
from typing import Literal

from videoevolve.core.media import Gap, Sampling, Transcript

MACRO_SECONDS = 30.0
CAPTION_UNIT_SECONDS = 6.0

Source = Literal["description", "screen_text", "subtitle", "speech"]
"""Where words came from: a model's description, text on screen, a subtitle or recognised speech."""

TimeBasis = Literal["observed", "macro"]
"""Whether a record's interval was observed, or is only its Macro's."""


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    description: str
    start: float
    end: float
    type: str = ""
    subject: str = ""
    action: str = ""
    object: str = ""
    participants: tuple[str, ...] = ()
    time_basis: TimeBasis = "observed"


@dataclass(frozen=True, slots=True)
class Entity:
    """Local to its Macro. Without a time it is indexed over the Macro's interval."""

    id: str
    name: str
    type: str = ""
    attributes: tuple[str, ...] = ()
    description: str = ""
    time: float | None = None


@dataclass(frozen=True, slots=True)
class OCRText:
    id: str
    text: str
    start: float
    end: float
    type: str = ""
    description: str = ""
    time_basis: TimeBasis = "observed"


@dataclass(frozen=True, slots=True)
class StateChange:
    entity: str
    before: str
    after: str
    time: float


@dataclass(frozen=True, slots=True)
class Keyframe:
    """A stored sample. The frames service has its picture under the same id."""

    id: str
    time: float
    repeat: bool = False


@dataclass(frozen=True, slots=True)
class CaptionUnit:
    id: str
    start: float
    end: float
    keyframe_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Notes:
    """What the Writer made of one Macro. Record ids are local to it."""

    label: str = ""
    summary: str = ""
    narrative: str = ""
    events: tuple[Event, ...] = ()
    entities: tuple[Entity, ...] = ()
    texts: tuple[OCRText, ...] = ()
    state_changes: tuple[StateChange, ...] = ()


@dataclass(frozen=True, slots=True)
class Macro:
    id: str
    start: float
    end: float
    notes: Notes
    keyframes: tuple[Keyframe, ...] = ()
    caption_units: tuple[CaptionUnit, ...] = ()
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True, slots=True)
class Super:
    id: str
    start: float
    end: float
    label: str
    description: str
    entities: tuple[str, ...]
    macro_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Root:
    duration: float
    super_count: int
    macro_count: int
    description: str
    entities: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Link:
    """`SUBEVENT_OF`, `BEFORE`, or a relation between Supers that the Writer inferred."""

    source: str
    type: str
    target: str
    inferred: bool = False


@dataclass(frozen=True, slots=True)
class Recipe:
    """The settings that shape a Base. `writer` and `speech` name models and prompts; no `speech`, no recognition."""

    sampling: Sampling
    writer: str
    speech: str = ""
    language: str = ""
    searchable_transcript: bool = True


@dataclass(frozen=True, slots=True)
class Base:
    """Immutable: `id` comes from its content.

    `key` comes from the video, its subtitles and the recipe, so a draft, a Base with gaps and the finished one
    share it, and with it their saved Macros and vectors. The transcript is kept for the Delta's Writer; it
    reaches retrieval only where the recipe makes it searchable.
    """

    id: str
    key: str
    video_id: str
    recipe: Recipe
    root: Root
    supers: tuple[Super, ...]
    macros: tuple[Macro, ...]
    links: tuple[Link, ...]
    transcript: Transcript
    gaps: tuple[Gap, ...] = ()
