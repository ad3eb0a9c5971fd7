"""A memory's tracks: one for each kind of perception, each shaped by its own part of the recipe."""

from dataclasses import replace

from videoevolve.core.codec import content_id
from videoevolve.core.media import Sampling
from videoevolve.core.memory.records import Base, Macro, Recipe, ScreenText, Track
from videoevolve.core.text import mentions

TRACKS: dict[Track, tuple[str, ...]] = {
    "notes": ("sampling", "writer", "searchable_transcript"),
    "speech": ("speech", "language", "terms"),
    "screen_text": ("sampling", "screen_text"),
}
"""The fields of a `Recipe` that shape each track. A change to any other field leaves the track as it is."""

BLANK_RECIPE = Recipe(Sampling(), "")


def track_recipe(recipe: Recipe, track: Track) -> Recipe:
    """The recipe of one track: every field that does not shape it is blank."""
    return replace(BLANK_RECIPE, **{name: getattr(recipe, name) for name in TRACKS[track]})


def track_key(segment_id: str, recipe: Recipe, track: Track) -> str:
    """The name under which the finished parts of one segment's track are saved."""
    return content_id(segment_id, track, track_recipe(recipe, track))


def track_keys(base: Base) -> tuple[str, ...]:
    return tuple(track_key(segment.id, base.recipe, track) for segment in base.segments for track in TRACKS)


def with_screen_text(macro: Macro, screen: ScreenText) -> Macro:
    """A Macro of the notes track, joined by its screen text. Text that the Writer read too is kept once."""
    read = [replace(text, track="screen_text") for text in screen.texts]
    known = [text.text for text in read]
    only_in_notes = [text for text in macro.notes.texts if not (known and mentions(known, text.text))]
    texts = tuple(replace(text, id=f"t{number}") for number, text in enumerate([*read, *only_in_notes]))
    return replace(macro, notes=replace(macro.notes, texts=texts), left_out=screen.left_out)


def split_screen_text(macro: Macro) -> tuple[Macro, ScreenText]:
    """The notes track's Macro and the screen text that `with_screen_text` joined."""
    own = tuple(text for text in macro.notes.texts if text.track == "notes")
    read = tuple(text for text in macro.notes.texts if text.track == "screen_text")
    return replace(macro, notes=replace(macro.notes, texts=own), left_out=()), ScreenText(read, macro.left_out)
