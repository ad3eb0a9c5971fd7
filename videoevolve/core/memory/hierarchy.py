"""From Macros to a whole Base (A.1.1): the time grids, Supers, the Root and the links. No model is called here."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from videoevolve.core.clock import time_range
from videoevolve.core.codec import content_id
from videoevolve.core.media import Cue, Gap, Media, Span, Transcript, file_segments, join_gaps
from videoevolve.core.memory.records import (
    CAPTION_UNIT_SECONDS,
    MACRO_SECONDS,
    Base,
    CaptionUnit,
    Keyframe,
    Link,
    Macro,
    Notes,
    Recipe,
    Root,
    Super,
)
from videoevolve.core.ports.writer import Group, Grouping

ROOT_ID = "root"
ROOT_CHARS = 500
ROOT_ENTITIES = 20
SUPER_ENTITIES = 8
NOTICE_RANGES = 3
FALLBACK_MACROS = 6
"""The most Macros in a Super that the Writer did not propose."""


def macro_spans(duration: float) -> tuple[Span, ...]:
    count = max(1, math.ceil(duration / MACRO_SECONDS))
    return tuple(Span(i * MACRO_SECONDS, min((i + 1) * MACRO_SECONDS, duration)) for i in range(count))


def macro_index(time: float) -> int:
    return int(time // MACRO_SECONDS)


def cues_by_macro(cues: Iterable[Cue], count: int) -> list[tuple[Cue, ...]]:
    """For each of `count` Macros, the cues that overlap it."""
    overlapping: list[list[Cue]] = [[] for _ in range(count)]
    for cue in cues:
        first = max(0, macro_index(cue.start))
        for each in overlapping[first : max(first, macro_index(cue.end - 1e-6)) + 1]:
            each.append(cue)
    return [tuple(each) for each in overlapping]


def make_macro(span: Span, notes: Notes, keyframes: tuple[Keyframe, ...] = (), gaps: tuple[Gap, ...] = ()) -> Macro:
    """A Macro, with its keyframes sorted into CaptionUnits. The two time grids line up, so each unit lies inside it."""
    units = []
    for i in range(round(span.start / CAPTION_UNIT_SECONDS), math.ceil(span.end / CAPTION_UNIT_SECONDS)):
        start, end = i * CAPTION_UNIT_SECONDS, (i + 1) * CAPTION_UNIT_SECONDS
        inside = tuple(keyframe.id for keyframe in keyframes if start <= keyframe.time < end)
        units.append(CaptionUnit(f"c{i}", start, min(end, span.end), inside))
    return Macro(f"m{macro_index(span.start)}", span.start, span.end, notes, keyframes, tuple(units), gaps)


def assemble(
    key: str,
    media: Media,
    recipe: Recipe,
    transcript: Transcript,
    macros: Sequence[Macro],
    groupings: Sequence[Grouping] = (),
    gaps: Iterable[Gap] = (),
    subtitles: Transcript | None = None,
) -> Base:
    """A whole Base from its Macros. `groupings` are the Writer's proposals for Supers, which are checked here."""
    every_gap = join_gaps([*media.gaps, *transcript.gaps, *gaps, *(gap for macro in macros for gap in macro.gaps)])
    root = Root(media.duration, 0, 0, "", ())
    base = Base("", key, media.id, recipe, root, (), tuple(macros), (), transcript, every_gap)
    base = with_hierarchy(replace(base, subtitles=subtitles, segments=file_segments(media)), groupings)
    return replace(base, id=content_id(base))


def with_hierarchy(base: Base, groupings: Sequence[Grouping]) -> Base:
    """The Base with Supers, links and a Root for its Macros.

    `groupings` are the Writer's proposals, unchecked; group ids are local to each.
    """
    supers, relations = _supers(base.macros, groupings)
    root = replace(
        base.root,
        super_count=len(supers),
        macro_count=len(base.macros),
        description=" ".join(each.description for each in supers if each.description)[:ROOT_CHARS],
        entities=frequent_entities(base.macros, ROOT_ENTITIES),
    )
    return replace(base, root=root, supers=supers, links=(*_structure(supers), *relations))


def coverage(base: Base) -> float:
    """The share of a draft's video that the Writer has seen."""
    seen = sum(macro.end - macro.start for macro in base.macros if macro.keyframes or macro.notes != Notes())
    return min(1.0, seen / base.root.duration) if base.root.duration else 1.0


def notices(base: Base) -> tuple[str, ...]:
    """Plain sentences on what the tracks used and what they left out."""
    return (*base.transcript.notices, *omission_notices(gap for macro in base.macros for gap in macro.left_out))


def omission_notices(left_out: Iterable[Gap]) -> tuple[str, ...]:
    """One sentence for each reason, with the first few ranges that it applies to."""
    ranges: dict[str, list[str]] = {}
    for gap in join_gaps(left_out):
        ranges.setdefault(gap.reason, []).append(time_range(gap.start, gap.end))
    return tuple(f"{reason} ({_first_few(spans)})" for reason, spans in ranges.items())


def _first_few(ranges: list[str]) -> str:
    more = len(ranges) - NOTICE_RANGES
    return ", ".join(ranges[:NOTICE_RANGES]) + (f" and {more} more" if more > 0 else "")


def entity_names(macro: Macro) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entity.name for entity in macro.notes.entities))


def frequent_entities(macros: Iterable[Macro], limit: int) -> tuple[str, ...]:
    """The `limit` entities that the most Macros name. Ties go to the one named first."""
    return tuple(name for name, _ in Counter(n for macro in macros for n in entity_names(macro)).most_common(limit))


def _supers(macros: Sequence[Macro], groupings: Sequence[Grouping]) -> tuple[tuple[Super, ...], tuple[Link, ...]]:
    """The Supers, and the relations between them. Macros that no proposal holds go into fixed groups."""
    free = {macro.id: macro for macro in macros}
    found: list[tuple[list[Macro], Group | None, int]] = []
    for run, grouping in enumerate(groupings):
        for group in grouping.groups:
            members = [free.pop(macro_id) for macro_id in group.macro_ids if macro_id in free]
            if members or group.span:
                found.append((sorted(members, key=lambda macro: macro.start), group, run))
    for omitted, stretch in groupby(macros, key=lambda macro: macro.id in free):
        if omitted:
            left = list(stretch)
            found += [(left[i : i + FALLBACK_MACROS], None, 0) for i in range(0, len(left), FALLBACK_MACROS)]
    found.sort(key=lambda entry: _span(entry[0], entry[1]).start)

    supers = tuple(_super(f"s{i}", members, group) for i, (members, group, _) in enumerate(found))
    named = {(run, group.id): each.id for each, (_, group, run) in zip(supers, found, strict=True) if group}
    relations = (
        Link(named[run, link.source], link.type, named[run, link.target], inferred=True)
        for run, grouping in enumerate(groupings)
        for link in grouping.relations
        if link.type and link.source != link.target and (run, link.source) in named and (run, link.target) in named
    )
    return supers, tuple(dict.fromkeys(relations))


def _super(super_id: str, members: list[Macro], group: Group | None) -> Super:
    """One Super. Whatever the Writer left empty is filled in from its Macros."""
    group = group or Group("", "", "", (), ())
    labels = list(dict.fromkeys(macro.notes.label.rstrip(".") for macro in members if macro.notes.label))
    span = _span(members, group)
    return Super(
        super_id,
        span.start,
        span.end,
        group.label or next(iter(labels), ""),
        group.description or " ".join(f"{label}." for label in labels),
        group.entities or frequent_entities(members, SUPER_ENTITIES),
        tuple(macro.id for macro in members),
        group.file_title,
    )


def _span(members: list[Macro], group: Group | None) -> Span:
    return group.span if group and group.span else Span(members[0].start, members[-1].end)


def _structure(supers: tuple[Super, ...]) -> list[Link]:
    links = [Link(first.id, "BEFORE", second.id) for first, second in pairwise(supers)]
    for each in supers:
        links.append(Link(each.id, "SUBEVENT_OF", ROOT_ID))
        links += [Link(macro_id, "SUBEVENT_OF", each.id) for macro_id in each.macro_ids]
        links += [Link(first, "BEFORE", second) for first, second in pairwise(each.macro_ids)]
    return links
