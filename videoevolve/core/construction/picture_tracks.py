"""The tracks, besides the notes, that are made from each Macro's frames.

A build makes, saves, resumes and reuses every track in `PICTURE_TRACKS` in the same way. docs/extending.md shows how
to add one.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from videoevolve.core.media import Window
from videoevolve.core.memory.records import Macro, ScreenText, Track
from videoevolve.core.memory.tracks import split_screen_text, with_screen_text
from videoevolve.core.ports import Writer

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class PictureTrack(Generic[T]):
    part: type[T]
    """The class of what the track holds for one Macro. Called with no arguments, it gives an empty part."""
    perceive: Callable[[Writer, str, Window], Awaitable[T]]
    """Asks the Writer for one Macro's part, given the video's id and the Macro's frames."""
    join: Callable[[Macro, T], Macro]
    """Puts a part into its Macro."""
    split: Callable[[Macro], tuple[Macro, T]]
    """Undoes `join`: gives the Macro without the part, and the part."""


PICTURE_TRACKS: dict[Track, PictureTrack[Any]] = {
    "screen_text": PictureTrack(
        part=ScreenText,
        perceive=lambda writer, video_id, window: writer.read_screen(video_id, window),
        join=with_screen_text,
        split=split_screen_text,
    ),
}
"""Each track's name is also that of the `Recipe` field that names its model. While that is empty, the track is off."""


def notes_only(macro: Macro) -> Macro:
    """The Macro without its part of any picture track."""
    for track in PICTURE_TRACKS.values():
        macro, _ = track.split(macro)
    return macro
