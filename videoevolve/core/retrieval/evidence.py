"""Tool calls, and the evidence that they return (Table 5)."""

from dataclasses import dataclass
from typing import Literal

from videoevolve.core.media import Cue, Frame, Gap
from videoevolve.core.memory.kinds import NodeType as NodeType
from videoevolve.core.memory.records import Root, Source, Super
from videoevolve.core.memory.versions import Version

Tool = Literal[
    "get_macro_events",
    "get_subgraph",
    "search_nodes",
    "search_by_time",
    "get_keyframes",
    "read_document",
    "view_video",
    "find_text",
    "detect_objects",
    "read_transcript",
    "list_shots",
    "get_contact_sheet",
]
"""The first seven are the paper's."""
Preset = Literal["balanced", "lexical", "semantic", "visual"]
"""A named weighting of the three search channels."""

MAX_QUERY_CHARS = 4000
DEFAULT_SEARCH_HITS, MAX_SEARCH_HITS = 8, 50
MAX_MACRO_IDS = 60
"""The most Macros that one `get_macro_events` may name, and the most that it lists."""
MAX_RECORDS = 60
"""The most records that one `get_subgraph` or `search_by_time` lists."""
MAX_DOC_IDS = 8
DEFAULT_IMAGES, MAX_IMAGES = 4, 16
DEFAULT_READ_CHARS, MAX_READ_CHARS = 2000, 4000
"""`read_document` counts its `offset` and `limit` in characters of each document."""
DEFAULT_VIEW_FRAMES, MAX_VIEW_FRAMES = 8, 16
VIEW_LONG_EDGE = 896
MAX_OCCURRENCES = 200
"""The most that one `find_text` lists. It counts them all."""
MAX_DETECTED_IMAGES = 96
MAX_TRANSCRIPT_CHARS = 12_000
"""About the most that one `read_transcript` returns."""
MAX_SHOTS = 120
DEFAULT_TILES, MAX_TILES = 16, 36
HIT_CHARS = 900
"""A listed document's text is cut to this; `read_document` has the rest."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool's name and its arguments. This one class serves all tools, so most fields stay unset."""

    tool: Tool
    super_id: str | None = None
    macro_ids: tuple[str, ...] = ()
    macro_id: str | None = None
    query: str | None = None
    node_types: tuple[NodeType, ...] = ()
    top_k: int | None = None
    weight_preset: Preset | None = None
    start_sec: float | None = None
    end_sec: float | None = None
    doc_ids: tuple[str, ...] = ()
    max_images: int | None = None
    offset: int | None = None
    limit: int | None = None
    frames: int | None = None


@dataclass(frozen=True, slots=True)
class Box:
    """A detected object. Its edges are shares of the picture's width and height."""

    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float
    track: int = 0
    """The same number for one object from picture to picture, or 0 where it was not followed."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A document or a picture, as a tool or a search returns it.

    `score` is the fused rank score. The three after it are each channel's own, where it ranked this hit.
    `keyframe_id` names a stored picture of the moment.
    """

    id: str
    video_id: str
    type: NodeType
    source: Source
    start: float
    end: float
    text: str
    macro_id: str = ""
    layer: Literal["base", "delta"] = "base"
    keyframe_id: str | None = None
    score: float = 0.0
    lexical: float | None = None
    semantic: float | None = None
    visual: float | None = None
    speaker: str = ""
    """Who says all of it, where that is one known person."""
    sentences: tuple[Cue, ...] = ()
    """A passage's sentences, each with its own times and speaker."""
    boxes: tuple[Box, ...] = ()
    wall_start: str | None = None
    wall_end: str | None = None
    """For a live source: the same times on the wall clock, in ISO 8601. The library fills them in."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    """Each of `frames` goes with the hit of the same id. `note` says what was left out and how to get it."""

    hits: tuple[Hit, ...] = ()
    frames: tuple[Frame, ...] = ()
    raw_frames: int = 0
    note: str = ""
    total: int = 0
    """Of `find_text` and `detect_objects`: how many occurrences or pictures there are, listed or not."""
    absent_words: tuple[str, ...] = ()
    """Of `search_nodes`: the words of the query that no text of the memory has, in any inflection."""
    sheet: Frame | None = None
    """Of `get_contact_sheet`: the pictures of all the hits, tiled into one."""


@dataclass(frozen=True, slots=True)
class VideoMentions:
    """How often one video has a phrase, and the first places where it does."""

    video_id: str
    total: int
    hits: tuple[Hit, ...]


@dataclass(frozen=True, slots=True)
class Overview:
    """What an episode starts from: the Root and every Super, with the Delta's digests in their descriptions."""

    version: Version
    root: Root
    supers: tuple[Super, ...]
    node_types: tuple[NodeType, ...]
    gaps: tuple[Gap, ...] = ()
    can_revisit: bool = True
