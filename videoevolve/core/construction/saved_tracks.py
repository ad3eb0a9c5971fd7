"""The work that a build need not do again: the saved parts of each track, and the tracks of the Base it replaces."""

from dataclasses import dataclass
from typing import Any, Self

from videoevolve.core.codec import content_id, dumps, loads_if_whole
from videoevolve.core.construction.picture_tracks import PICTURE_TRACKS, notes_only
from videoevolve.core.construction.quotes import (
    is_other_text,
    relies_on_lost_numbers,
    relies_on_lost_words,
    with_quotes_corrected,
    wording,
)
from videoevolve.core.media import Cue, Transcript
from videoevolve.core.memory.hierarchy import cues_by_macro
from videoevolve.core.memory.records import Base, Macro, Recipe, Track
from videoevolve.core.memory.tracks import TRACKS, track_key, track_recipe
from videoevolve.core.ports import Store


def notes_part(index: int, cues: tuple[Cue, ...]) -> str:
    """The name under which a Macro's notes are saved. It includes a hash of the cues that they were written from."""
    return f"macro-{index}-{content_id(wording(cues))}"


def _picture_part(index: int) -> str:
    return f"macro-{index}"


@dataclass(frozen=True, slots=True)
class SavedTracks:
    """One build's saved work.

    `parts` has each track's stored pieces by name, and `earlier` is the Base being replaced.
    """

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
        """The Macros whose notes need not be written again for these cues, by index."""
        found = {}
        if earlier := self._earlier_with("notes"):
            earlier_cues = cues_by_macro(earlier.transcript.cues, len(earlier.macros))
            heard_again = _only_speech_model_differs(earlier, self.recipe, subtitles)
            for index, macro in enumerate(earlier.macros):
                before, after = earlier_cues[index], cues[index]
                if kept := carried_over(notes_only(macro), before, after, self.recipe, writer_reads_cues, heard_again):
                    found[index] = kept
        for index, its_cues in enumerate(cues):
            if saved := loads_if_whole(self.parts["notes"].get(notes_part(index, its_cues)), Macro):
                found[index] = saved
        return found

    def picture_parts(self, name: Track, count: int) -> dict[int, Any]:
        """The parts of a picture track that exist already, by the index of their Macro among `count`."""
        track = PICTURE_TRACKS[name]
        if not getattr(self.recipe, name):
            return dict.fromkeys(range(count), track.part())
        found = {}
        if earlier := self._earlier_with(name):
            found = {index: track.split(macro)[1] for index, macro in enumerate(earlier.macros) if not macro.gaps}
        for index in range(count):
            saved = loads_if_whole(self.parts[name].get(_picture_part(index)), track.part)
            if saved is not None:
                found[index] = saved
        return found

    async def save_notes(self, index: int, cues: tuple[Cue, ...], macro: Macro) -> None:
        await self.store.put_part(self.video_id, self.key("notes"), notes_part(index, cues), dumps(macro))

    async def save_picture_part(self, name: Track, index: int, part: object) -> None:
        await self.store.put_part(self.video_id, self.key(name), _picture_part(index), dumps(part))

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
    """An earlier Macro, adapted from the cues `before` to the cues `after`. None if it has to be written again.

    `heard_again` says that only the speech model changed. Two recognisers differ on some word in most Macros, and notes
    may have been paid for, so they then stay unless they state a number that is no longer heard.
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
    if not before or is_other_text(before, after) or relies_on_lost_words(corrected.notes, before, after):
        return None
    return corrected
