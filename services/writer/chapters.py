"""Summaries and Supers with no model: neighbours that share words go together, described by their own sentences."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from videoevolve.core.ports.writer import Group, Grouping, MacroBrief
from videoevolve.services.writer.phrases import sentences, shortened, topic_words, typical

CHAPTER_MACROS = 4
"""On average, where the Macros do not plainly continue one another."""
FEWEST_CHAPTERS = 4
SAME_TOPIC = 0.5


@dataclass(frozen=True, slots=True)
class Gist:
    """A summary that keeps what a model described apart from what is quoted."""

    seen: Sequence[str] = ()
    written: Sequence[str] = ()
    said: Sequence[str] = ()

    def __str__(self) -> str:
        said = [f"Said: “{text}”" for text in self.said]
        return " ".join([*said, *self.seen, *(f"On screen: “{text}”" for text in self.written)])

    @staticmethod
    def parse(summary: str) -> "Gist":
        quote = re.compile(r"(Said|On screen): “(.*?)”(?= |$)")
        found = quote.findall(summary)
        written, said = ([text for kind, text in found if kind == wanted] for wanted in ("On screen", "Said"))
        return Gist(sentences(quote.sub("", summary)), written, said)


def chapters(macros: Sequence[MacroBrief]) -> Grouping:
    words = [topic_words(" ".join([*g.seen, *g.written, *g.said])) for g in (Gist.parse(m.summary) for m in macros)]
    spread = Counter(word for each in words for word in each)
    rarity = {word: math.log(1 + len(macros) / count) for word, count in spread.items()}
    runs = [([macro], each) for macro, each in zip(macros, words, strict=True)]
    wanted = max(FEWEST_CHAPTERS, math.ceil(len(macros) / CHAPTER_MACROS))
    while len(runs) > 1:
        alike = [_cosine(first[1], second[1], rarity) for first, second in pairwise(runs)]
        if max(alike) >= SAME_TOPIC:
            at = alike.index(max(alike))
        elif len(runs) > wanted:  # short runs first, or one chapter would swallow the rest
            at = max(range(len(alike)), key=lambda i: (alike[i] + 0.05) / len(runs[i][0] + runs[i + 1][0]))
        else:
            break
        runs[at : at + 2] = [(runs[at][0] + runs[at + 1][0], runs[at][1] + runs[at + 1][1])]
    return Grouping(tuple(_group(f"g{i}", members) for i, (members, _) in enumerate(runs)))


def _group(group_id: str, members: list[MacroBrief]) -> Group:
    gists = [Gist.parse(member.summary) for member in members]
    said = typical([text for gist in gists for text in gist.said], 1 if len(members) == 1 else 2)
    seen = typical([text for gist in gists for text in gist.seen], 4 - max(1, len(said)))
    written = typical([text for gist in gists for text in gist.written], 1 if seen else 3)
    label = "".join(typical([member.label for member in members if member.label], 1))
    description = str(Gist([shortened(text, 140) for text in seen], written, said))
    return Group(group_id, label, description, (), tuple(member.id for member in members))


def _cosine(first: Counter[str], second: Counter[str], rarity: dict[str, float]) -> float:
    def dot(one: Counter[str], other: Counter[str]) -> float:
        return sum(count * other[word] * rarity[word] ** 2 for word, count in one.items())

    if not first or not second:
        return float(not first and not second)
    return dot(first, second) / math.sqrt(dot(first, first) * dot(second, second))
