"""A chapter's title and description, chosen from its own words by how close they are to its meaning."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import numpy as np

from videoevolve.core.chapters.keyphrases import IS_UNSPACED, Keyphrase, keyphrases
from videoevolve.core.chapters.statements import Statement
from videoevolve.core.media import Vectors
from videoevolve.core.text import shortened

Embed = Callable[[tuple[str, ...]], Awaitable[Vectors]]

CANDIDATES = 10
"""How many key phrases of a chapter compete to be its title."""
TITLE_CHARS = 70
DESCRIPTION_STATEMENTS = 2
DESCRIPTION_CHARS = 200
HEADING_COSINE = 0.25
"""The least cosine between a chapter and a heading on screen that names it. A sign in the background has less."""
CLAUSE_END = re.compile(r"[,;:]| (?:with|while|and|that|which) ")
"""Where a caption may be cut short. Captions are in English."""


@dataclass(frozen=True, slots=True)
class ChapterContent:
    """One chapter's statements with their vectors, and the headings that are on screen during it."""

    statements: Sequence[Statement]
    vectors: Vectors
    headings: Sequence[Statement] = ()

    @property
    def is_narrated(self) -> bool:
        """Whether speech gives at least a third of what it holds."""
        return 3 * sum(each.weight for each in self.statements if each.spoken) >= float(self._weights.sum()) > 0

    @property
    def meaning(self) -> Vectors:
        total = self._weights @ self.vectors
        return np.asarray(total / max(float(np.linalg.norm(total)), 1e-6))

    def during(self, start: float, end: float) -> "ChapterContent":
        inside = [place for place, each in enumerate(self.statements) if start <= each.start < end]
        return ChapterContent([self.statements[place] for place in inside], self.vectors[inside])

    def typical(self, count: int) -> list[Statement]:
        """The statements nearest to its meaning, in order of time. Where it is narrated, only spoken ones."""
        scores = self.vectors @ self.meaning * np.sqrt(self._weights) if self.statements else np.zeros(0)
        chosen: dict[str, Statement] = {}
        for place in np.argsort(-scores, kind="stable"):
            if len(chosen) < count and self.statements[place].spoken == self.is_narrated:
                chosen.setdefault(self.statements[place].text, self.statements[place])
        return sorted(chosen.values(), key=lambda each: each.start)

    @property
    def _weights(self) -> Vectors:
        return np.array([each.weight for each in self.statements], np.float32)


async def titles(chapters: Sequence[ChapterContent], embed: Embed) -> list[str]:
    """A title for each chapter: a heading on screen, else key phrases of its speech, else its scene."""
    spoken = [[each.text for each in chapter.statements if each.spoken] for chapter in chapters]
    phrases = keyphrases(spoken, CANDIDATES)
    headings = {heading.text for chapter in chapters for heading in chapter.headings}
    texts = tuple(sorted(headings | {phrase.text for each in phrases for phrase in each}))
    vectors = dict(zip(texts, await embed(texts), strict=True)) if texts else {}
    found: list[str] = []
    for chapter, candidates in zip(chapters, phrases, strict=True):
        title = _heading(chapter, vectors, found)
        if not title and chapter.is_narrated:
            title = _key_phrases(chapter, candidates, vectors, found)
        if not title and chapter.statements:
            title = _first_clause(chapter.typical(1)[0].text)
        found.append(shortened(title, TITLE_CHARS))
    return found


def description(chapter: ChapterContent) -> str:
    """A chapter's description, from its most typical statements. Quoted words are kept apart from a model's."""
    texts = [shortened(each.text, DESCRIPTION_CHARS) for each in chapter.typical(DESCRIPTION_STATEMENTS)]
    return " ".join(f"Said: “{text}”" if chapter.is_narrated else text for text in texts)


def _heading(chapter: ChapterContent, vectors: dict[str, Vectors], taken: Sequence[str]) -> str:
    """The longest shown of the headings that fit the chapter. One that named an earlier chapter names no other."""
    fitting = [
        heading
        for heading in chapter.headings
        if heading.text not in taken
        and (not chapter.statements or vectors[heading.text] @ chapter.meaning >= HEADING_COSINE)
    ]
    return max(fitting, key=lambda heading: heading.end - heading.start).text if fitting else ""


def _key_phrases(
    chapter: ChapterContent, candidates: Sequence[Keyphrase], vectors: dict[str, Vectors], taken: Sequence[str]
) -> str:
    """The best phrase. Where that is one word, or the title of an earlier chapter, the next best is added."""
    meaning = chapter.meaning
    ranked = sorted(candidates, key=lambda each: -each.score * max(0.0, float(vectors[each.text] @ meaning)) ** 1.5)
    if not ranked:
        return ""
    best = ranked[0].text[0].upper() + ranked[0].text[1:]
    if (" " in best or IS_UNSPACED.match(best)) and best not in taken:
        return best
    stems = {word[:5] for word in best.casefold().split()}
    others = (each.text for each in ranked[1:] if stems.isdisjoint(word[:5] for word in each.text.casefold().split()))
    return ", ".join([best, *list(others)[:1]])


def _first_clause(text: str) -> str:
    """The whole of a short caption or first line, and of a long one as much as fits before a clause ends."""
    text = text.partition("\n")[0].rstrip(".")
    ends = [match.start() for match in CLAUSE_END.finditer(text) if 15 <= match.start() <= TITLE_CHARS]
    return text[: ends[-1]] if len(text) > TITLE_CHARS and ends else text
