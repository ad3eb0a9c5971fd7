"""The work that a build need not do again: the saved parts of each track, and the tracks of the Base it replaces."""

from dataclasses import dataclass
from typing import Self

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.construction.quotes import (
    is_other_text,
    relies_on_lost_numbers,
    relies_on_lost_words,
    with_quotes_corrected,
    wording,
)
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.memory.hierarchy import cues_by_macro
from videoevolve.core.memory.records import Base, Macro, Recipe, ScreenText, Track
from videoevolve.core.memory.tracks import TRACKS, split_tracks, track_key, track_recipe
from videoevolve.core.ports import Store


def notes_part(index: int, cues: tuple[Cue, ...]) -> str:
    """The name of a Macro's saved notes. It holds the cues, so that notes are shared only by equal transcripts."""
    return f"macro-{index}-{content_id(wording(cues))}"


def _screen_part(index: int) -> str:
    return f"macro-{index}"


@dataclass(frozen=True, slots=True)
class SavedTracks:
    store: Store
    video_id: str
    recipe: Recipe
    parts: dict[Track, dict[str, bytes]]
    earlier: Base | None

    @classmethod
    async def load(cls, store: Store, video_id: str, recipe: Recipe, earlier: Base | None) -> Self:
        parts = {track: await store.get_parts(video_id, track_key(video_id, recipe, track)) for track in TRACKS}
        return cls(store, video_id, recipe, parts, earlier)

    def key(self, track: Track) -> str:
        return track_key(self.video_id, self.recipe, track)

    def base_key(self) -> str:
        """The name of the new Base's vectors. They stay in place for as long as the notes track does."""
        earlier = self._earlier_with("notes")
        return earlier.key if earlier else self.key("notes")

    def transcript(self, subtitles: Transcript | None) -> Transcript | None:
        """The earlier Base's recognised speech, if it is whole and today's recipe and subtitles would give the same."""
        earlier = self._earlier_with("speech")
        if not earlier or earlier.subtitles != subtitles or earlier.gaps:
            return None
        return earlier.transcript if earlier.transcript.source in ("speech", "mixed") else None

    def notes(
        self, cues: list[tuple[Cue, ...]], subtitles: Transcript | None, writer_reads_cues: bool
    ) -> dict[int, Macro]:
        """By index, the Macros of the notes track that hold for these cues."""
        found = {}
        if earlier := self._earlier_with("notes"):
            earlier_cues = cues_by_macro(earlier.transcript.cues, len(earlier.macros))
            heard_again = _only_speech_model_differs(earlier, self.recipe, subtitles)
            for index, macro in enumerate(earlier.macros):
                notes_only, before, after = split_tracks(macro)[0], earlier_cues[index], cues[index]
                if kept := carried_over(notes_only, before, after, self.recipe, writer_reads_cues, heard_again):
                    found[index] = kept
        for index, its_cues in enumerate(cues):
            if saved := loads_if_whole(self.parts["notes"].get(notes_part(index, its_cues)), Macro):
                found[index] = saved
        return found

    def screen_text(self, count: int) -> dict[int, ScreenText]:
        """By index, the screen text of those among `count` Macros that have been read."""
        if not self.recipe.screen_text:
            return dict.fromkeys(range(count), ScreenText())
        found = {}
        if earlier := self._earlier_with("screen_text"):
            found = {index: split_tracks(macro)[1] for index, macro in enumerate(earlier.macros) if not macro.gaps}
        for index in range(count):
            if saved := loads_if_whole(self.parts["screen_text"].get(_screen_part(index)), ScreenText):
                found[index] = saved
        return found

    async def save_notes(self, index: int, cues: tuple[Cue, ...], macro: Macro) -> None:
        await self.store.put_part(self.video_id, self.key("notes"), notes_part(index, cues), dumps(macro))

    async def save_screen_text(self, index: int, screen: ScreenText) -> None:
        await self.store.put_part(self.video_id, self.key("screen_text"), _screen_part(index), dumps(screen))

    def _earlier_with(self, track: Track) -> Base | None:
        """The earlier Base, if it made this track by today's recipe."""
        same = self.earlier and track_recipe(self.earlier.recipe, track) == track_recipe(self.recipe, track)
        return self.earlier if same else None


def _only_speech_model_differs(earlier: Base, recipe: Recipe, subtitles: Transcript | None) -> bool:
    """Whether the same sound is heard by another recogniser, while the user has changed nothing about its words."""
    old = earlier.recipe
    same_request = (earlier.subtitles, old.language, old.terms) == (subtitles, recipe.language, recipe.terms)
    return same_request and old.speech not in ("", recipe.speech)


def carried_over(
    macro: Macro,
    before: tuple[Cue, ...],
    after: tuple[Cue, ...],
    recipe: Recipe,
    writer_reads_cues: bool,
    heard_again: bool = False,
) -> Macro | None:
    """An earlier Macro, written when its cues were `before`. None where it has to be written again.

    Two recognisers differ on some word in most Macros. So where the cues were only `heard_again`, notes that may
    have been paid for stay, unless they state a number that is no longer heard.
    """
    if macro.gaps:
        return None
    if wording(before) == wording(after):
        return macro
    if not recipe.searchable_transcript:  # the notes are then all that the memory keeps of the words
        return None
    corrected = with_quotes_corrected(macro, before, after)
    if not writer_reads_cues:
        return corrected
    if heard_again:
        return None if relies_on_lost_numbers(corrected.notes, before, after) else corrected
    return (
        None
        if not before or is_other_text(before, after) or relies_on_lost_words(corrected.notes, before, after)
        else corrected
    )
