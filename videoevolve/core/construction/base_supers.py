"""A Base's Supers: the file's own chapters, else those that the Writer proposes, else chapters by topic and scene."""

import asyncio
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from videoevolve.core.chapters.outline import Outline
from videoevolve.core.codec import dumps
from videoevolve.core.concurrency import map_bounded
from videoevolve.core.construction.quotes import corrected_quotes, relies_on_lost_words, wording
from videoevolve.core.errors import BadReply, ContextOverflow, NotFound
from videoevolve.core.media import Cue, FileChapter, Span
from videoevolve.core.memory.hierarchy import entity_names
from videoevolve.core.memory.records import Base, Macro, Notes
from videoevolve.core.ports import Services
from videoevolve.core.ports.writer import Group, Grouping, MacroBrief, Writer, WriterCard

RUN_MACROS = 40
"""The most Macros that the Writer groups in one call. Its reply must list them all within the output limit."""
CORRECTED_SHARE = 0.2
"""A corrected transcript keeps its chapters if at most this share of its cues, old and new together, differ."""
LEAD_IN_SECONDS = 5.0
"""The time before a file's first chapter becomes a chapter of its own if it is this long."""


async def find_supers(
    services: Services,
    card: WriterCard,
    video_id: str,
    macros: Sequence[Macro],
    cues: Sequence[Cue] | None,
    earlier: Base | None = None,
) -> list[Grouping]:
    """The groupings from which a Base's Supers are made.

    `cues` is None if the transcript is not searchable, as in the paper. The Writer's proposals then stand as they are.
    """
    if earlier and cues and (kept := await asyncio.to_thread(_after_corrections, earlier, macros, cues)):
        return [kept]
    listed = await _file_chapters(services, video_id, earlier) if cues is not None else ()
    proposed = [] if listed else await propose_groups(services.writer, card, video_id, macros)
    has_proposals = any(grouping.groups for grouping in proposed)
    is_as_in_paper = cues is None and card.reads_cues  # Macros that no proposal holds then go in fixed groups
    if is_as_in_paper or (has_proposals and not cues):
        return proposed
    embedder = (await services.embedding.describe()).text
    outline = await Outline.of(cues or (), macros, partial(services.embedding.embed_documents, embedder))
    if has_proposals:
        return await asyncio.to_thread(_off_the_grid, proposed, macros, outline)
    if not listed:
        listed = tuple(FileChapter(start, "") for start in await asyncio.to_thread(outline.chapter_starts))
    return [await _chapters(listed, macros, outline)]


def _after_corrections(earlier: Base, macros: Sequence[Macro], cues: Sequence[Cue]) -> Grouping | None:
    """The earlier Base's chapters, if only a few lines were corrected and no title or description rests on them."""
    before = earlier.transcript.cues
    changed = set(wording(before)) ^ set(wording(cues))
    if not 0 < len(changed) <= CORRECTED_SHARE * len(before) or list(earlier.macros) != list(macros):
        return None
    groups = []
    for each in earlier.supers:
        description = each.description
        if any(cue.start < each.end and cue.end > each.start for cue in changed):
            old, new = (
                [cue for cue in side if cue.start < each.end and cue.end > each.start] for side in (before, cues)
            )
            description = corrected_quotes(description, old, new)
            if relies_on_lost_words(Notes("" if each.file_title else each.label, description), old, new):
                return None
        span = Span(each.start, each.end)
        groups.append(Group(each.id, each.label, description, each.entities, each.macro_ids, span, each.file_title))
    return Grouping(tuple(groups), tuple(link for link in earlier.links if link.inferred))


async def _file_chapters(services: Services, video_id: str, earlier: Base | None) -> tuple[FileChapter, ...]:
    """The file's chapters from time 0 on. A single one divides nothing, and is passed over."""
    try:
        listed = await services.frames.chapters(video_id)
    except NotFound:  # a transcript can be corrected in a memory whose file is gone
        kept = earlier.supers if earlier and any(each.file_title for each in earlier.supers) else ()
        listed = tuple(FileChapter(each.start, each.label if each.file_title else "") for each in kept)
    if listed and listed[0].start > 0:
        is_lead_in = listed[0].start >= LEAD_IN_SECONDS
        listed = (FileChapter(0.0, ""), *listed) if is_lead_in else (replace(listed[0], start=0.0), *listed[1:])
    return listed if len(listed) > 1 else ()


async def _chapters(listed: Sequence[FileChapter], macros: Sequence[Macro], outline: Outline) -> Grouping:
    """A Group for each chapter. One that has no title is named from what it holds."""
    starts = [chapter.start for chapter in listed]
    members: list[list[str]] = [[] for _ in listed]
    for macro in macros:
        members[bisect_right(starts, (macro.start + macro.end) / 2) - 1].append(macro.id)
    spans = [Span(start, end) for start, end in pairwise([*starts, outline.duration])]
    groups = []
    for number, (title, description) in enumerate(await outline.named(starts)):
        own = listed[number].title
        groups.append(
            Group(f"g{number}", own or title, description, (), tuple(members[number]), spans[number], bool(own))
        )
    return Grouping(tuple(groups))


def _off_the_grid(proposed: list[Grouping], macros: Sequence[Macro], outline: Outline) -> list[Grouping]:
    """The Writer's groups, with each start moved from the edge of a Macro to the nearest good sentence.

    They are returned unchanged unless they cover every Macro in order.
    """
    groups = [group for grouping in proposed for group in grouping.groups if group.macro_ids]
    if [name for group in groups for name in group.macro_ids] != [macro.id for macro in macros]:
        return proposed
    grid = {macro.id: macro.start for macro in macros}
    starts = outline.refined([grid[group.macro_ids[0]] for group in groups])
    spans = {group: Span(*edges) for group, edges in zip(groups, pairwise([*starts, outline.duration]), strict=True)}
    return [
        replace(grouping, groups=tuple(replace(group, span=spans.get(group)) for group in grouping.groups))
        for grouping in proposed
    ]


async def propose_groups(writer: Writer, card: WriterCard, video_id: str, macros: Sequence[Macro]) -> list[Grouping]:
    """The Writer's proposals, for runs of Macros that fit its context. A run that it fails on proposes nothing."""

    async def propose(run: tuple[MacroBrief, ...]) -> Grouping:
        try:
            grouping = await writer.group(video_id, run)
        except (BadReply, ContextOverflow):
            return Grouping()
        shown = {brief.id for brief in run}
        groups = (replace(g, macro_ids=tuple(i for i in g.macro_ids if i in shown)) for g in grouping.groups)
        return Grouping(tuple(groups), grouping.relations)

    briefs = [_brief(macro) for macro in macros]
    runs = [run for run in _runs(briefs, card.context) if any(brief.label or brief.summary for brief in run)]
    return await map_bounded(propose, runs, card.concurrency)


def _brief(macro: Macro) -> MacroBrief:
    names = tuple(name[:40] for name in entity_names(macro)[:8])
    return MacroBrief(macro.id, macro.start, macro.end, macro.notes.label[:120], macro.notes.summary[:600], names)


def _runs(briefs: list[MacroBrief], context: int) -> list[tuple[MacroBrief, ...]]:
    """Runs of about equal length that take at most half the context, at two bytes or more to a token."""
    length = math.ceil(len(briefs) / math.ceil(len(briefs) / RUN_MACROS))
    runs: list[list[MacroBrief]] = [[]]
    size = 0
    for brief in briefs:
        cost = len(dumps(brief))
        if runs[-1] and (len(runs[-1]) == length or size + cost > context):
            runs.append([])
            size = 0
        runs[-1].append(brief)
        size += cost
    return [tuple(run) for run in runs]
