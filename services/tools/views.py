"""One version's documents, arranged for look-up. Versions that share a Base share its layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from videoevolve.core.errors import InputError
from videoevolve.core.memory.delta import Delta
from videoevolve.core.memory.digests import digested_supers
from videoevolve.core.memory.documents import (
    Document,
    base_documents,
    delta_documents,
    keyframe_document,
    keyframe_documents,
    preview,
)
from videoevolve.core.memory.kinds import LOCAL_KINDS, STORED_KINDS
from videoevolve.core.memory.passages import sole_speaker
from videoevolve.core.memory.records import Base, Keyframe, Super
from videoevolve.core.memory.versions import Memory, Version
from videoevolve.core.retrieval.evidence import HIT_CHARS, Hit, NodeType
from videoevolve.core.retrieval.ranking import INSTANT
from videoevolve.core.terms import terms

TYPES = STORED_KINDS
"""An index holds each document's type as its place here."""


class Layer:
    """The documents of a Base or of a Delta, in order of time. A document's place here is its row."""

    def __init__(self, documents: Sequence[Document], supers: tuple[Super, ...]) -> None:
        self.documents = sorted(documents, key=lambda document: document.start)
        self.supers = supers
        self.rows = {document.id: row for row, document in enumerate(self.documents)}
        self.starts = np.array([document.start for document in self.documents])
        self.ends = np.maximum([document.end for document in self.documents], self.starts + INSTANT)
        self._reach = np.maximum.accumulate(self.ends)
        """For each row, the latest end of any document up to it. It never falls, so it can be bisected."""
        self.types = np.array([TYPES.index(document.type) for document in self.documents], np.int8)
        self.searchable = {document.type for document in self.documents if document.text}

    def __len__(self) -> int:
        return len(self.documents)

    def during(self, start: float, end: float, types: Sequence[NodeType]) -> list[Document]:
        """The documents of these types that overlap a range."""
        near = slice(self._reach.searchsorted(start, "right"), self.starts.searchsorted(max(end, start + INSTANT)))
        ending = zip(self.documents[near], self.ends[near].tolist(), strict=True)
        return [document for document, until in ending if until > start and document.type in types]


class BaseLayer(Layer):
    """A Base's layer, with its keyframes arranged by time and by id."""

    def __init__(self, base: Base) -> None:
        super().__init__([*base_documents(base), *keyframe_documents(base)], base.supers)
        self.base = base
        self.macro_ids = [macro.id for macro in base.macros]
        self.keyframes = sorted((each for macro in base.macros for each in macro.keyframes), key=lambda each: each.time)
        self.keyframe_times = np.array([keyframe.time for keyframe in self.keyframes])
        self.keyframe_owners = {each.id: (each, macro.id) for macro in base.macros for each in macro.keyframes}


def delta_layer(base: Base, delta: Delta) -> Layer:
    memory = Memory(base, delta)
    return Layer(delta_documents(memory), digested_supers(memory))


class DuplicateFilter:
    """Filters a list of results as it is made, dropping Entities that only repeat an Event already listed.

    Nothing is dropped if the caller asked for Entities by name.
    """

    def __init__(self, asked_for: Sequence[NodeType]) -> None:
        self._wanted = "entity" in asked_for
        self._said: dict[str, list[set[int]]] = {}

    def keeps(self, document: Document) -> bool:
        if self._wanted or document.type not in ("event", "entity"):
            return True
        said, words = self._said.setdefault(document.macro_id, []), set(terms(document.text))
        if document.type == "event":
            said.append(words)
            return True
        return not any(words <= earlier for earlier in said)


@dataclass(frozen=True, slots=True)
class View:
    """A version as the tools see it. `layers` are the Base's, also called `under`, and then any Delta's.

    A Delta's document hides the Base's with the same id.
    """

    version: Version
    under: BaseLayer
    layers: tuple[Layer, ...]

    @property
    def base(self) -> Base:
        return self.under.base

    @property
    def supers(self) -> tuple[Super, ...]:
        return self.layers[-1].supers

    @property
    def node_types(self) -> tuple[NodeType, ...]:
        """The kinds of record that a search of this version can return."""
        present = {kind for layer in self.layers for kind in layer.searchable}
        if self.version.embedders.image and self.under.keyframes:
            present.add("keyframe")
        return tuple(kind for kind in TYPES if kind in present)

    def document(self, name: str) -> Document:
        for layer in reversed(self.layers):
            if name in layer.rows:
                return layer.documents[layer.rows[name]]
        if name in self.under.keyframe_owners:
            keyframe, macro_id = self.under.keyframe_owners[name]
            return keyframe_document(keyframe, macro_id, keyframe.time)
        raise InputError(f"this memory has no document {name[:80]!r}; use an id that a tool has shown")

    def during(self, start: float, end: float, types: Sequence[NodeType]) -> list[Document]:
        """The documents of these types that overlap a range, in order of time. The range's end is excluded."""
        found = {document.id: document for layer in self.layers for document in layer.during(start, end, types)}
        return sorted(found.values(), key=lambda document: document.start)

    def keyframes(self, start: float, end: float) -> list[Keyframe]:
        """The stored samples from `start` to `end`, both included."""
        times = self.under.keyframe_times
        return self.under.keyframes[times.searchsorted(start - INSTANT / 2) : times.searchsorted(end + INSTANT / 2)]

    def shown_during(self, start: float, end: float) -> list[Document]:
        """The different pictures that are on screen at some time in a range."""
        near = self.during(start - self.base.recipe.sampling.interval, end + INSTANT, ("keyframe",))
        return [picture for picture in near if self.shown_until(picture) > start]

    def shown_until(self, picture: Document) -> float:
        """The time of the next sample that differs from a keyframe, or the end of the video."""
        times = self.under.keyframe_times
        following = int(times.searchsorted(picture.end + INSTANT))
        latest = min(picture.end + 2 * self.base.recipe.sampling.interval, self.base.root.duration)
        return min(float(times[following]), latest) if following < len(times) else latest

    def picture(self, document: Document) -> str | None:
        """The stored keyframe nearest the middle of a document, if there is one in or just beside it."""
        if document.type == "keyframe":
            return document.id
        reach, middle = self.base.recipe.sampling.interval, (document.start + document.end) / 2
        near = self.keyframes(middle - reach, middle + reach) or self.keyframes(document.start, document.end)
        return min(near, key=lambda keyframe: abs(keyframe.time - middle)).id if near else None

    def caption(self, time: float) -> Document | None:
        """The shortest record of what is seen at this time. Overviews are not used, since they cover other scenes."""
        found = [each for each in self.during(time, time, ("event", "ocr")) if each.text]
        return min(found, key=lambda each: (each.type == "ocr", each.end - each.start), default=None)

    def hit(self, document: Document, text: str | None = None) -> Hit:
        """A document as a hit, with `text` in place of its own if that is given.

        A keyframe has no text, so it borrows its caption's. A Macro without notes borrows its records'.
        """
        worded = document
        if text is None:
            if document.type == "keyframe":
                worded = self.caption(document.start) or document
            elif document.type == "macro" and not document.text:
                inside = self.during(document.start, document.end, LOCAL_KINDS)
                if members := [each for each in inside if each.macro_id == document.id] or inside:
                    worded = replace(members[0], text=preview(members))
            text = worded.text if len(worded.text) <= HIT_CHARS else worded.text[: HIT_CHARS - 1] + "…"
        return Hit(
            document.id,
            self.version.video_id,
            document.type,
            worded.source,
            document.start,
            document.end,
            text,
            document.macro_id,
            document.layer,
            self.picture(document),
            speaker=sole_speaker(document.sentences),
            sentences=document.sentences,
        )
