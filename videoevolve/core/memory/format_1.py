"""Reading memories that were stored in format 1. Their records decode as today's, and lack only what is added here."""

import hashlib
from dataclasses import replace

import msgspec

from videoevolve.core.media import Segment
from videoevolve.core.memory.records import Base, Macro, Recipe

SCREEN_TEXT = "format-1"
"""The recipe's name for screen text that format 1 read as a part of the notes."""
STYLES_WITH_OCR_TEXT_ONLY = ("captions:", "text#")
"""The prefixes of the names of Writers whose screen text can only have come from OCR."""


def format_1_id(value: object) -> str:
    """The id that format 1 gave a value. It counted every field, in order, so records come as dicts."""
    return hashlib.sha256(msgspec.msgpack.encode([value])).hexdigest()[:32]


def upgraded_base(base: Base, has_subtitles: bool) -> Base:
    """The Base with its tracks told apart. It keeps its id and its key, under which its vectors are stored.

    `has_subtitles` says whether the user supplied the transcript, which format 1 recorded outside the Base.
    """
    macros = tuple(upgraded_macro(macro, base.recipe) for macro in base.macros)
    has_screen_text = any(text.track == "screen_text" for macro in macros for text in macro.notes.texts)
    return replace(
        base,
        recipe=replace(base.recipe, screen_text=SCREEN_TEXT if has_screen_text else ""),
        macros=macros,
        subtitles=base.transcript if has_subtitles else None,
        segments=(Segment(base.video_id, 0.0, base.root.duration),),
    )


def upgraded_macro(macro: Macro, recipe: Recipe) -> Macro:
    """Text that only OCR can have read moves to the screen-text track. Any other stays with the notes."""
    if not recipe.writer.startswith(STYLES_WITH_OCR_TEXT_ONLY):
        return macro
    texts = tuple(replace(text, track="screen_text") for text in macro.notes.texts)
    return replace(macro, notes=replace(macro.notes, texts=texts))
