"""Documents: a memory's records in the form that is searched and cited (the paper's A.1.1). They are never stored."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from math import inf
from typing import Literal

from videoevolve.core.media import Cue
from videoevolve.core.memory.delta import Claim
from videoevolve.core.memory.digests import document_id, macro_digests
from videoevolve.core.memory.passages import SENTENCE_ENDS, dialogue, passages
from videoevolve.core.memory.records import (
    Base,
    CaptionUnit,
    Entity,
    Event,
    Keyframe,
    Macro,
    Notes,
    OCRText,
    Source,
    StateChange,
)
from videoevolve.core.memory.versions import Memory
from videoevolve.core.retrieval.evidence import NodeType
from videoevolve.core.text import shortened

PREVIEW_CHARS = 200
WORD = re.compile(r"\w+")

Payload = Notes | Event | Entity | OCRText | StateChange | CaptionUnit | Claim | Keyframe | tuple[Cue, ...]


@dataclass(frozen=True, slots=True)
class Document:
    """`text` is what is searched and listed; `payload` is the record as it is stored."""

    id: str
    type: NodeType
    source: Source
    start: float
    end: float
    text: str
    payload: Payload
    macro_id: str = ""
    super_id: str = ""
    layer: Literal["base", "delta"] = "base"

    @property
    def sentences(self) -> tuple[Cue, ...]:
        """The sentences of a transcript passage. Other documents have none."""
        return self.payload if isinstance(self.payload, tuple) else ()


def documents(memory: Memory) -> tuple[Document, ...]:
    """A memory's documents that have words, in order of time. Speech is included only if it is searchable."""
    by_id = {document.id: document for document in (*base_documents(memory.base), *delta_documents(memory))}
    return tuple(sorted((each for each in by_id.values() if each.text), key=lambda document: document.start))


def preview(members: Iterable[Document]) -> str:
    """What to show for a Macro that has no notes of its own: the start of the records in it. It is never searched."""
    return shortened(" ".join(each.text for each in members), PREVIEW_CHARS)


def base_documents(base: Base) -> list[Document]:
    """A Base's documents, including Macros and CaptionUnits without words, by which the tools find their way."""
    owners = _owners(base)
    found = [document for macro in base.macros for document in _macro_documents(macro, owners.get(macro.id, ""))]
    if base.recipe.searchable_transcript:
        found += _transcript_documents(base, owners)
    return found


def delta_documents(memory: Memory) -> list[Document]:
    """The Delta's records as Events, and the overviews that its digests change. Those keep their ids."""
    digests = macro_digests(memory)
    if not memory.delta or not digests:
        return []
    owners = _owners(memory.base)
    changed = [macro for macro in memory.base.macros if macro.id in digests]
    return [_overview(macro, owners.get(macro.id, ""), digests[macro.id]) for macro in changed] + [
        Document(
            document_id(record),
            "event",
            "screen_text" if record.claim.screen_text else "description",
            record.claim.start,
            record.claim.end,
            record.claim.description,
            record.claim,
            record.macro_id,
            owners.get(record.macro_id, ""),
            "delta",
        )
        for record in memory.delta.records
    ]


def keyframe_documents(base: Base) -> list[Document]:
    """Each distinct keyframe, with no text. It lasts until the last sample that repeats it."""
    found = []
    for macro in base.macros:
        runs: list[list[Keyframe]] = []
        for keyframe in macro.keyframes:
            if not (keyframe.repeat and runs):
                runs.append([])
            runs[-1].append(keyframe)
        found += [keyframe_document(run[0], macro.id, run[-1].time) for run in runs]
    return found


def keyframe_document(keyframe: Keyframe, macro_id: str, end: float) -> Document:
    return Document(keyframe.id, "keyframe", "description", keyframe.time, end, "", keyframe, macro_id)


def _owners(base: Base) -> dict[str, str]:
    """The id of each Macro's Super."""
    return {macro_id: group.id for group in base.supers for macro_id in group.macro_ids}


def _overview(macro: Macro, super_id: str, digest: str = "") -> Document:
    notes = macro.notes
    text = _joined(notes.label, notes.summary or notes.narrative, digest)
    return Document(macro.id, "macro", "description", macro.start, macro.end, text, notes, macro.id, super_id)


def _macro_documents(macro: Macro, super_id: str) -> Iterator[Document]:
    taken: set[str] = set()

    def local(name: str, kind: NodeType, start: float, end: float, text: str, payload: Payload) -> Document:
        while name in taken:  # a Writer may give two records one id
            name += "'"
        taken.add(name)
        source: Source = "screen_text" if kind == "ocr" else "description"
        return Document(f"{macro.id}::{name}", kind, source, start, end, text, payload, macro.id, super_id)

    yield _overview(macro, super_id)
    notes = macro.notes
    for event in notes.events:
        text = _joined(event.description, event.subject, event.action, event.object)
        yield local(event.id, "event", event.start, event.end, text, event)
    for number, change in enumerate(notes.state_changes):
        text = f"{change.entity} changes from {change.before} to {change.after}"
        yield local(f"change{number}", "event", change.time, change.time, text, change)
    for entity in notes.entities:
        start, end = (macro.start, macro.end) if entity.time is None else (entity.time, entity.time)
        yield local(
            entity.id, "entity", start, end, _joined(entity.name, entity.description, *entity.attributes), entity
        )
    for read in notes.texts:
        # A description with the same words does not stand for the text: `C++` is not "the letter C".
        shown, text = read.text.strip(), _joined(read.text, read.description)
        yield local(read.id, "ocr", read.start, read.end, text if shown in text else f"{shown}; {text}", read)
    for unit in macro.caption_units if macro.keyframes else ():
        yield Document(
            f"caption::{unit.id}", "caption", "description", unit.start, unit.end, "", unit, macro.id, super_id
        )


def _transcript_documents(base: Base, owners: dict[str, str]) -> Iterator[Document]:
    starts = [macro.start for macro in base.macros]
    blocks = groupby(base.transcript.cues, lambda cue: cue.start // (base.block_seconds or inf))
    for number, cues in enumerate(passage for _, block in blocks for passage in passages(tuple(block))):
        start, end = cues[0].start, max(cue.end for cue in cues)
        place = bisect_right(starts, (start + end) / 2) - 1
        macro_id = base.macros[place].id if place >= 0 and start <= base.macros[place].end else ""
        source: Source = "speech" if (cues[0].source or base.transcript.source) == "speech" else "subtitle"
        name, super_id = f"transcript::{number}", owners.get(macro_id, "")
        yield Document(name, "transcript", source, start, end, dialogue(cues), tuple(cues), macro_id, super_id)


def _joined(*parts: str) -> str:
    """The parts as one text, without any part whose words another already holds."""
    given = [part for part in map(str.strip, parts) if part]
    if len(given) == 1:
        return given[0]
    kept: dict[str, str] = {}
    for part in given:
        words = f" {' '.join(WORD.findall(part.casefold()))} "
        if not any(words in earlier for earlier in kept):
            kept = {earlier: text for earlier, text in kept.items() if earlier not in words} | {words: part}
    return " ".join(part if part.endswith(SENTENCE_ENDS) else f"{part};" for part in kept.values()).removesuffix(";")
