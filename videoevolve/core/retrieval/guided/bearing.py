"""Whether a passage bears on a question. This is what stands between an answer and an abstention."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case
from videoevolve.core.retrieval.guided.matching import is_said
from videoevolve.core.retrieval.guided.quoting import distinct
from videoevolve.core.retrieval.guided.shapes import kind_asked
from videoevolve.core.retrieval.times import VIDEO
from videoevolve.core.retrieval.vocabulary import LIGHT, STOP, is_english, overlap, stem, stems, subject_words, words

CANDIDATES = 8
SYNONYM = 0.78
"""The cosine from which one word stands for another."""
SPEECH_LEAD = 0.3
"""A short text on screen is nearer in meaning to a short question than the sentence that answers it."""
PARAPHRASE = 0.5
"""The cosine from which a passage bears on a question that is not in English."""
INSTANCE = 0.7
"""The cosine from which a name is one of a kind: "Harvard" of "university"."""
PLACES = ("city", "town", "country", "location")
"""Kinds whose names the embedder does not place, but a preposition does."""
NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+(?: [A-Z]\w+)*")


async def bearing_on(case: Case, hits: Sequence[Hit], literal: bool = False) -> list[Hit]:
    """Those that name the question's subject, in its words or (unless `literal`) like ones, best first.

    A word that the video never has is most often the very thing asked for, so it is rarely forgiven.
    """
    question, best = case.question.text, distinct(hits)[:CANDIDATES]
    if not is_english(question):
        return [hit for hit in best if (hit.semantic or 0) >= PARAPHRASE or overlap(stems(question), hit.text) > 0.5]
    asked = _asked(case)
    if not (asked and best):
        return []
    anywhere = Counter(root for hit in hits for root in stems(hit.text))
    rarity = {word: 1 / math.sqrt(anywhere[stem(word)] or 1) for word in asked}
    forgiven = 0 if literal or idioms.IDENTITY.match(question) or case.wording.form == "count" else 1
    scored = []
    for hit, named in zip(best, await _named(case, asked, best, literal), strict=True):
        missing = [word for word in asked if word not in named and stem(word) not in LIGHT]
        never = sum(stem(word) not in anywhere for word in missing)
        weighty = sum(stem(word) not in LIGHT for word in named) or (len(named) == len(asked))
        enough = weighty and (len(named) > len(missing) or (len(named) == len(missing) and not never))
        if enough and never <= forgiven and stems(hit.text) - stems(question):
            roots = stems(hit.text)
            share = sum(rarity[word] * (1 + (stem(word) in roots)) for word in named) / sum(rarity.values())
            scored.append((share + (hit.semantic or 0) + SPEECH_LEAD * is_said(hit), hit))
    if not (scored or literal):
        return await _of_the_kind(case, distinct(hits))
    return [hit for _, hit in sorted(scored, key=lambda pair: -pair[0])]


def _asked(case: Case) -> list[str]:
    """The words that a passage should have. In "how heavy", that is not "heavy"."""
    question, topic = case.question.text, case.wording.topic
    measures = re.findall(r"(?<=\bhow )\w+|(?<=\bthe )(?:mass|weight)(?= of)", question.casefold())
    attributes = [words(found)[0] for found in idioms.ATTRIBUTE.findall(question)]
    return [
        word for word in dict.fromkeys([*(subject_words(topic) or words(topic)), *attributes]) if word not in measures
    ]


async def _named(case: Case, asked: Sequence[str], hits: Sequence[Hit], literal: bool) -> list[set[str]]:
    """For each hit, the asked words that it has. Scraps of OCR are a little like anything, so get no synonyms."""
    spoken = [set(words(hit.text)) - STOP if is_said(hit) and not literal else set() for hit in hits]
    synonyms: dict[str, set[str]] = {word: set() for word in asked}
    if every := sorted(set().union(*spoken)):
        for word, cosines in zip(asked, await case.judges.meanings(asked, every), strict=True):
            if len(word) > 3:  # an abbreviation that the embedder does not know is near every vague word
                synonyms[word] = {other for other, cosine in zip(every, cosines, strict=True) if cosine >= SYNONYM}
    return [
        {word for word in asked if stem(word) in map(stem, words(hit.text)) or synonyms[word] & own}
        for hit, own in zip(hits, spoken, strict=True)
    ]


async def _of_the_kind(case: Case, hits: Sequence[Hit]) -> list[Hit]:
    """Asked which thing of a kind, a passage names the thing and not its kind.

    So it counts if it has the question's verb, or else a name of that kind beside the question's subject.
    """
    question, kind = case.question.text, kind_asked(case.question.text)
    anywhere = stems(" ".join(hit.text for hit in hits))
    if not kind or stems(" ".join(kind)) <= anywhere:  # a video that has the word would use it here
        return []
    known = stems(" ".join(kind)) | LIGHT
    rest = stems(re.sub(rf"\b{VIDEO}\b", " ", question)) - known
    # "What brand is the keyboard?" has no verb to find, and any passage about the keyboard has the rest.
    verbless = re.search(rf"{kind[-1]} (?:is|are|was|were)\b(?!.*\wed\b)", question, re.IGNORECASE)
    if rest and not verbless and rest <= anywhere:
        last = next(stem(word) for word in reversed(words(question)) if stem(word) in rest)
        told = [hit for hit in hits if last in stems(hit.text) and overlap(rest, hit.text) >= 0.5]
        if told := [hit for hit in told if stems(hit.text) - stems(question)]:
            return sorted(told, key=lambda hit: -overlap(rest, hit.text))
    subject = stems(" ".join(subject_words(case.wording.topic))) - known
    spoken = [hit for hit in hits if is_said(hit) and subject <= stems(hit.text)]
    if kind[-1] in PLACES:
        return [hit for hit in spoken if re.search(r"\b(?:in|from) [A-Z]", hit.text)]
    if not (names := {name: hit for hit in reversed(spoken) for name in NAME.findall(hit.text)}):
        return []
    (cosines,) = await case.judges.meanings([" ".join(kind)], [*names])
    return [[*names.values()][int(cosines.argmax())]] if cosines.max() >= INSTANCE else []
