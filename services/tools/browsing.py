"""The tools that list and read a memory's text."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

from videoevolve.core.errors import InputError
from videoevolve.core.media import Cue
from videoevolve.core.memory.documents import Document
from videoevolve.core.memory.kinds import LOCAL_KINDS
from videoevolve.core.memory.passages import dialogue
from videoevolve.core.memory.records import Notes
from videoevolve.core.retrieval.evidence import (
    DEFAULT_READ_CHARS,
    HIT_CHARS,
    MAX_DOC_IDS,
    MAX_MACRO_IDS,
    MAX_READ_CHARS,
    MAX_RECORDS,
    MAX_TRANSCRIPT_CHARS,
    Hit,
    ToolCall,
    ToolResult,
)
from videoevolve.services.tools import arguments
from videoevolve.services.tools.views import DuplicateFilter, View

ANCHORED_SECONDS = 12.0
"""A range of up to this many seconds is listed with its CaptionUnits, by which its pictures can be asked for."""


def get_macro_events(view: View, call: ToolCall) -> ToolResult:
    """Lists Macros with their summaries: all of them, those of one Super, or those with given ids."""
    names: Sequence[str]
    if call.super_id is not None and call.macro_ids:
        raise InputError("give super_id or macro_ids, not both")
    if call.macro_ids:
        names = arguments.ids("macro_ids", call.macro_ids, MAX_MACRO_IDS)
    elif call.super_id is None:
        names = view.under.macro_ids
    elif group := next((each for each in view.supers if each.id == call.super_id), None):
        names = group.macro_ids
    else:
        raise InputError(f"there is no Super {call.super_id[:80]!r}; {_choices([each.id for each in view.supers])}")
    note = ""
    if rest := names[MAX_MACRO_IDS:]:
        note = f"{len(rest)} more Macros, {rest[0]} to {rest[-1]}, are left out: ask for them by super_id or macro_ids."
    return _listing(view, [_macro(view, name) for name in names[:MAX_MACRO_IDS]], note)


def get_subgraph(view: View, call: ToolCall) -> ToolResult:
    """Lists the records of one Macro."""
    macro = _macro(view, call.macro_id or "")
    found = _members(view, macro)
    note = "" if found else "This Macro has no records."
    if len(found) > MAX_RECORDS:
        note = f"{len(found) - MAX_RECORDS} more records are left out: read_document of {macro.id} has them all."
    return _listing(view, found[:MAX_RECORDS], note)


def search_by_time(view: View, call: ToolCall) -> ToolResult:
    """Lists what the memory holds in a range, in order of time."""
    span = arguments.span(call, view.base.root.duration, may_be_instant=False)
    types = arguments.types(call.node_types, ("macro", *LOCAL_KINDS, "caption"))
    anchored = bool(call.node_types) or span.end - span.start <= ANCHORED_SECONDS
    # A long range is read in growing steps, so that the time taken follows what is listed.
    found: dict[str, Document] = {}
    reached, step, duplicates = span.start, 120.0, DuplicateFilter(call.node_types)
    while len(found) <= MAX_RECORDS and reached < span.end:
        start, reached, step = reached, min(reached + step, span.end), step * 2
        listed = filter(duplicates.keeps, view.during(start, reached, types))
        found |= {each.id: each for each in listed if each.text or (each.type == "caption" and anchored)}
    documents = list(found.values())
    note = "" if found else "The memory has nothing in this range."
    if len(documents) > MAX_RECORDS:
        following = documents[MAX_RECORDS]
        note = (
            f"The list stops at {following.start:g} s: search again from there for the rest of the range."
            if following.start > span.start
            else f"More records cover this time: read_document of {following.macro_id} has them all."
        )
    return _listing(view, documents[:MAX_RECORDS], note)


def read_document(view: View, call: ToolCall) -> ToolResult:
    """Gives the full content of documents, a page at a time."""
    names = arguments.ids("doc_ids", call.doc_ids, MAX_DOC_IDS)
    limit, offset = arguments.number("limit", call.limit, DEFAULT_READ_CHARS, MAX_READ_CHARS), call.offset or 0
    if offset < 0:
        raise InputError("offset must be 0 or more")
    hits, notes = [], []
    for document in map(view.document, names):
        content = _content(view, document)
        hits.append(view.hit(document, content[offset : offset + limit]))
        if len(content) > offset + limit:
            notes.append(f"{document.id} has {len(content)} characters: read on from offset {offset + limit}.")
        elif offset and len(content) <= offset:
            notes.append(f"{document.id} has only {len(content)} characters.")
    return ToolResult(tuple(hits), note=" ".join(notes))


def read_transcript(view: View, call: ToolCall) -> ToolResult:
    """Each sentence that reaches into the range, once, under the id of the first passage that has it."""
    span = arguments.span(call, view.base.root.duration, may_be_instant=False)
    hits: list[Hit] = []
    listed: set[Cue] = set()
    chars = 0
    for passage in view.during(span.start, span.end, ("transcript",)):
        inside = (each for each in passage.sentences if each.end > span.start and each.start < span.end)
        if not (new := tuple(sentence for sentence in inside if sentence not in listed)):
            continue
        if chars >= MAX_TRANSCRIPT_CHARS:
            return ToolResult(tuple(hits), note=f"The text stops at {new[0].start:g} s: read on from there.")
        listed.update(new)
        text = dialogue(new)
        chars += len(text)
        hits.append(view.hit(replace(passage, start=new[0].start, end=new[-1].end, payload=new), text))
    return ToolResult(tuple(hits), note="" if hits else "The transcript has nothing in this range.")


def _listing(view: View, documents: Sequence[Document], note: str) -> ToolResult:
    if any(len(document.text) > HIT_CHARS for document in documents):
        note = f"{note} read_document has the whole of a text that ends in an ellipsis.".strip()
    return ToolResult(tuple(_each_sentence_once(view, documents)), note=note)


def _each_sentence_once(view: View, documents: Sequence[Document]) -> Iterator[Hit]:
    """Passages overlap, so in a list each leaves out the sentences that an earlier one has."""
    listed: set[Cue] = set()
    for document in documents:
        new = tuple(sentence for sentence in document.sentences if sentence not in listed)
        listed.update(new)
        if new == document.sentences:
            yield view.hit(document)
        elif new:
            yield view.hit(replace(document, start=new[0].start, text=dialogue(new), payload=new))


def _macro(view: View, name: str) -> Document:
    if name not in view.under.rows or (document := view.document(name)).type != "macro":
        raise InputError(f"there is no Macro {name[:80]!r}; {_choices(view.under.macro_ids)}")
    return document


def _choices(names: Sequence[str]) -> str:
    return f"the ids run from {names[0]} to {names[-1]}" if names else "this memory has none yet"


def _members(view: View, macro: Document) -> list[Document]:
    # A record at the very end of its Macro is outside the half-open interval.
    return [
        each for each in view.during(macro.start, macro.end + 1, LOCAL_KINDS) if each.macro_id == macro.id and each.text
    ]


def _content(view: View, document: Document) -> str:
    """A document in full: its search text, then each other field of its record on a line."""
    payload = document.payload
    if isinstance(payload, tuple):
        return "\n".join(f"[{cue.start:.1f}-{cue.end:.1f} s] {dialogue([cue])}" for cue in payload)
    if isinstance(payload, Notes):
        records = (f"[{each.id} {each.start:.1f}-{each.end:.1f} s] {each.text}" for each in _members(view, document))
        narrative = "" if payload.narrative in document.text else payload.narrative
        return "\n".join(filter(None, (document.text, narrative, *records)))
    lines = [document.text]
    for field in fields(payload):
        value = getattr(payload, field.name)
        if value and field.name not in ("id", "start", "end", "time", "text", "description"):
            lines.append(f"{field.name}: {', '.join(value) if isinstance(value, tuple) else value}")
    return "\n".join(filter(None, lines))
