"""The one table of the kinds of record that a memory shows to retrieval, and of where their words come from."""

from dataclasses import dataclass
from typing import Literal

NodeType = Literal["macro", "event", "entity", "ocr", "transcript", "caption", "keyframe", "frame"]
"""`caption` is a CaptionUnit, `keyframe` a stored picture, and `frame` one that `view_video` took."""

Source = Literal["description", "screen_text", "subtitle", "speech"]
"""Where words came from: a model's description, text on screen, a subtitle or recognised speech."""

SOURCE_LABELS: dict[Source, str] = {
    "description": "model's description",
    "screen_text": "on-screen text",
    "subtitle": "subtitle",
    "speech": "recognised speech",
}


@dataclass(frozen=True, slots=True)
class RecordKind:
    """How the tools treat one kind of record."""

    stored: bool = True
    """Whether a memory holds records of this kind."""
    local: bool = False
    """Whether they are listed as the contents of a Macro."""
    heard: bool = False
    """Whether they come from the sound, so that the keyframes of their moment tell nothing about them."""


KINDS: dict[NodeType, RecordKind] = {
    "macro": RecordKind(),
    "event": RecordKind(local=True),
    "entity": RecordKind(local=True),
    "ocr": RecordKind(local=True),
    "transcript": RecordKind(local=True, heard=True),
    "caption": RecordKind(),
    "keyframe": RecordKind(),
    "frame": RecordKind(stored=False),
}

STORED_KINDS = tuple(name for name, kind in KINDS.items() if kind.stored)
LOCAL_KINDS = tuple(name for name, kind in KINDS.items() if kind.local)
HEARD_KINDS = tuple(name for name, kind in KINDS.items() if kind.heard)
