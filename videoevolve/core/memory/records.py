"""The Base memory (A.1.1): Root, Supers and Macros, and the records inside a Macro."""

from dataclasses import dataclass
from typing import Literal

from videoevolve.core.media import Gap, Sampling, Segment, Transcript
from videoevolve.core.memory.kinds import Source as Source

MACRO_SECONDS = 30.0
CAPTION_UNIT_SECONDS = 6.0

Track = Literal["notes", "speech", "screen_text"]
"""A kind of perception. `tracks.py` says which settings shape each."""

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
    track: Literal["notes", "screen_text"] = "notes"
    """Whether it came with the Writer's notes or from the OCR engine."""


@dataclass(frozen=True, slots=True)
class ScreenText:
    """One Macro's part of the screen-text track. `left_out` is writing that was seen and that no retry would read."""

    texts: tuple[OCRText, ...] = ()
    left_out: tuple[Gap, ...] = ()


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
    left_out: tuple[Gap, ...] = ()
    """What a track passed over, and why. Unlike a gap, it is no failure and is not tried again."""


@dataclass(frozen=True, slots=True)
class Super:
    """A chapter. It may start inside a Macro, and holds the Macros whose middles it covers."""

    id: str
    start: float
    end: float
    label: str
    description: str
    entities: tuple[str, ...]
    macro_ids: tuple[str, ...]
    file_title: bool = False
    """Whether the label is that of one of the file's own chapters."""


@dataclass(frozen=True, slots=True)
class Root:
    duration: float
    super_count: int
    macro_count: int
    description: str
    entities: tuple[str, ...]
    start: float = 0.0
    """Where the memory of a live source begins, once older footage has been dropped. It ends at `duration`."""
    origin: float | None = None
    """The Unix time at which a live source's clock reads zero. None for a file."""


@dataclass(frozen=True, slots=True)
class Link:
    """`SUBEVENT_OF`, `BEFORE`, or a relation between Supers that the Writer inferred."""

    source: str
    type: str
    target: str
    inferred: bool = False


@dataclass(frozen=True, slots=True)
class Recipe:
    """The settings that shape a Base's tracks.

    `writer`, `speech` and `screen_text` name models and prompts. An empty `speech` or `screen_text` turns it off.
    """

    sampling: Sampling
    writer: str
    speech: str = ""
    language: str = ""
    searchable_transcript: bool = True
    screen_text: str = ""
    terms: tuple[str, ...] = ()
    """Names and jargon that guide speech recognition."""


@dataclass(frozen=True, slots=True)
class Base:
    """Immutable: `id` comes from its content.

    `key` names its vectors. A draft, the finished Base and every later one with the same notes track share it.
    The transcript is kept for the Delta's Writer; it reaches retrieval only where the recipe makes it searchable.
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
    subtitles: Transcript | None = None
    """What the user supplied, if anything. The transcript may hold recognised speech besides."""
    segments: tuple[Segment, ...] = ()
    """The pieces of the source that it covers, in order. Those of a live source are listed by the frames service."""
    block_seconds: float = 0.0
    """The length of a live source's blocks. No transcript passage runs from one block into the next."""
