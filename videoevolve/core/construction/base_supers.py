"""Asking the Writer for Supers, in runs of Macros that fit its context however long the video is."""

import math
from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.codec import dumps
from videoevolve.core.concurrency import map_bounded
from videoevolve.core.errors import BadReply, ContextOverflow
from videoevolve.core.memory.hierarchy import entity_names
from videoevolve.core.memory.records import Macro
from videoevolve.core.ports.writer import Grouping, MacroBrief, Writer, WriterCard

RUN_MACROS = 40
"""The reply lists every member, so the output limit bounds a run even where the context does not."""


async def propose_groups(writer: Writer, card: WriterCard, video_id: str, macros: Sequence[Macro]) -> list[Grouping]:
    """A run that the Writer fails on proposes nothing, which leaves it to the fallback."""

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
