"""A recording's chapters: where they start, and what they are called."""

import asyncio
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from videoevolve.core.chapters.boundaries import CLOSINGS, OPENINGS, Topics
from videoevolve.core.chapters.statements import Statement, headings, statements
from videoevolve.core.chapters.titles import ChapterContent, Embed, description, titles
from videoevolve.core.media import Cue, Vectors
from videoevolve.core.memory.records import MACRO_SECONDS, Macro

EMBEDDED_TOGETHER = 256
HEADING_SHARE = 0.3
"""A heading may name a chapter if it is on screen for this share of it, or appears as it starts."""
HEADING_REACH = 10.0


@dataclass(frozen=True)
class Outline:
    """What is said and seen in a recording, with the vectors by which it is divided and named."""

    duration: float
    statements: Sequence[Statement]
    vectors: Vectors
    signposts: Vectors
    headings: Sequence[Statement]
    embed: Embed

    @classmethod
    async def of(cls, cues: Sequence[Cue], macros: Sequence[Macro], embed: Embed) -> Self:
        found = await asyncio.to_thread(statements, cues, macros)
        texts = tuple(statement.text for statement in found)
        batches = [await embed(texts[i : i + EMBEDDED_TOGETHER]) for i in range(0, len(texts), EMBEDDED_TOGETHER)]
        vectors = np.vstack(batches) if batches else np.zeros((0, 0), np.float32)
        signposts = await embed((*OPENINGS, *CLOSINGS)) if batches else vectors
        return cls(macros[-1].end, found, vectors, signposts, headings(macros), embed)

    def chapter_starts(self) -> list[float]:
        """The times at which the topic or the scene changes, after a first chapter at 0."""
        places = self._topics.chapter_starts() if self.statements else []
        return [0.0, *(start for place in places[1:] if 0 < (start := self._starts[place]) < self.duration)]

    def refined(self, starts: Sequence[float]) -> list[float]:
        """Starts that lie on the Macros' grid, each moved to the best sentence or scene within half a Macro."""
        if not self.statements:
            return list(starts)
        edges = [*starts, self.duration]
        moved = (
            self._topics.best_start_near(start, MACRO_SECONDS / 2, before, after)
            for before, start, after in zip(edges, edges[1:], edges[2:], strict=False)
        )
        return [0.0, *moved]

    def contents(self, starts: Sequence[float]) -> list[ChapterContent]:
        found = []
        for start, end in pairwise([*starts, self.duration]):
            inside = slice(bisect_left(self._starts, start), bisect_left(self._starts, end))
            shown = [heading for heading in self.headings if _may_name(heading, start, end)]
            found.append(ChapterContent(self.statements[inside], self.vectors[inside], shown))
        return found

    async def named(self, starts: Sequence[float]) -> list[tuple[str, str]]:
        """The title and the description of the chapter at each start."""
        contents = self.contents(starts)
        return list(zip(await titles(contents, self.embed), map(description, contents), strict=True))

    @cached_property
    def _starts(self) -> list[float]:
        return [statement.start for statement in self.statements]

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self.statements, self.vectors, self.signposts, [heading.start for heading in self.headings])


def _may_name(heading: Statement, start: float, end: float) -> bool:
    shown = min(heading.end, end) - max(heading.start, start)
    return shown >= HEADING_SHARE * (end - start) or (shown > 0 and abs(heading.start - start) <= HEADING_REACH)
