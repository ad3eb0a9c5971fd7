"""A memory with a corrected transcript. It needs neither the video's file nor the speech model."""

import asyncio
from dataclasses import replace

from videoevolve.core.concurrency import map_bounded
from videoevolve.core.construction.base import MAX_FRAMES, at_most
from videoevolve.core.construction.base_supers import find_supers
from videoevolve.core.construction.quotes import relies_on_lost_words, with_quotes_corrected, wording
from videoevolve.core.construction.saved_tracks import carried_over
from videoevolve.core.media import Cue, Media, Transcript, Window
from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.hierarchy import assemble, cues_by_macro, macro_index
from videoevolve.core.memory.records import Base, Macro, Notes
from videoevolve.core.memory.tracks import split_screen_text, with_screen_text
from videoevolve.core.memory.versions import Memory, with_own_id
from videoevolve.core.ports import Services
from videoevolve.core.transcripts.edits import unfilled_gaps

MacroCues = list[tuple[Cue, ...]]


async def with_transcript(services: Services, media: Media, memory: Memory, transcript: Transcript) -> Memory:
    """The memory with a corrected transcript. The other tracks and the Delta stay, except what used corrected words."""
    base = memory.base
    before, after = (cues_by_macro(each.cues, len(base.macros)) for each in (base.transcript, transcript))
    if wording(base.transcript.cues) == wording(transcript.cues) and base.transcript.gaps == transcript.gaps:
        corrected = replace(base, transcript=transcript, subtitles=transcript)
    else:
        corrected = await _reworded(services, media, base, transcript, before, after)
    delta = memory.delta and _without_misheard(memory.delta, before, after)
    return await asyncio.to_thread(with_own_id, Memory(corrected, delta))


async def _reworded(
    services: Services, media: Media, base: Base, transcript: Transcript, before: MacroCues, after: MacroCues
) -> Base:
    card, recipe = await services.writer.describe(), base.recipe

    async def corrected(index: int) -> Macro:
        macro = base.macros[index]
        if kept := carried_over(macro, before[index], after[index], recipe, card.reads_cues):
            return kept
        if card.writer == recipe.writer and not macro.gaps and (macro.keyframes or after[index]):
            return await _written_again(services, media, macro, after[index])
        return with_quotes_corrected(macro, before[index], after[index])

    macros = await map_bounded(corrected, range(len(base.macros)), card.concurrency)
    searchable_cues = transcript.cues if recipe.searchable_transcript else None
    groupings = await find_supers(services, card, media.id, macros, searchable_cues, base)
    gaps = unfilled_gaps(base.gaps, transcript.cues)
    return await asyncio.to_thread(assemble, base.key, media, recipe, transcript, macros, groupings, gaps, transcript)


async def _written_again(services: Services, media: Media, macro: Macro, cues: tuple[Cue, ...]) -> Macro:
    """The Macro with new notes, written from its stored keyframes."""
    stored = await services.frames.keyframes(media.id, tuple(keyframe.id for keyframe in macro.keyframes))
    frames = [replace(frame, repeat=it.repeat) for frame, it in zip(stored, macro.keyframes, strict=True)]
    window = Window(macro.start, macro.end, at_most(frames, MAX_FRAMES))
    notes = await services.writer.write_macro(media.id, window, cues, media.duration)
    return with_screen_text(replace(macro, notes=notes), split_screen_text(macro)[1])


def _without_misheard(delta: Delta, before: MacroCues, after: MacroCues) -> Delta:
    """The Delta, less the records that cite cues and repeat a word that was corrected."""
    kept = []
    for record in delta.records:
        claim = record.claim
        near = slice(macro_index(claim.start), macro_index(claim.end) + 1)
        old, new = ([cue for cues in side[near] for cue in cues] for side in (before, after))
        if not (claim.cue_ids and relies_on_lost_words(Notes(summary=claim.description), old, new)):
            kept.append(record)
    return replace(delta, records=tuple(kept))
