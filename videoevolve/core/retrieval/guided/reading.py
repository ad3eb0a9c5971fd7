"""Answering from what is said or written. The reader may shorten the evidence, and never add to it."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import is_said, is_written
from videoevolve.core.retrieval.guided.places import distance
from videoevolve.core.retrieval.guided.quoting import distinct, excerpt, listing, quote
from videoevolve.core.retrieval.guided.shapes import shape_asked
from videoevolve.core.retrieval.vocabulary import LIGHT, STOP, is_english, overlap, stem, stems, subject_words, words

CANDIDATES = 8
SYNONYM = 0.78
"""The cosine from which one word stands for another."""
SPEECH_LEAD = 0.3
"""A short text on screen is nearer in meaning to a short question than the sentence that answers it."""
PARAPHRASE = 0.5
"""The cosine from which a passage bears on a question that is not in English."""


async def answer_from_words(case: Case, hits: Sequence[Hit], literal: bool = False) -> Verdict | None:
    """From the best of these hits that bear on the question; None if none does."""
    question, wanted = case.question.text, stems(case.wording.topic)
    bearing = await bearing_on(case, hits, literal)
    if shape := shape_asked(question):
        bearing = [hit for hit in bearing if re.search(shape, hit.text, re.IGNORECASE)]
    if not bearing:
        return None
    if not is_english(question) or (re.search(r"\babout\b", question) and case.wording.channel == "said"):
        told = sorted(bearing[:2], key=lambda hit: hit.start)
        return Verdict(listing(told), told)
    best = bearing[0]
    if is_written(best):  # the reader confuses one line of a screen with another
        return Verdict(quote(best, wanted), [best])
    # The answer often runs into a passage beside the best one. Others only distract the reader.
    beside = [hit for hit in hits if is_said(hit) and distance(hit, Span(best.start, best.end)) <= 1]
    bearing = [best, *(hit for hit in beside if hit is not best and (hit in bearing or overlap(wanted, hit.text)))]
    text, read = excerpt(bearing[:3])
    said = await case.judges.say(text, f"Question: {question}\nGive a very brief answer.")
    news = stems(said) - stems(question)
    source = max(bearing[: len(read)], key=lambda hit: overlap(news, hit.text), default=bearing[0])
    if overlap(news, source.text) < 0.8 or not re.search(shape, said, re.IGNORECASE):
        return Verdict(quote(bearing[0]), bearing[:1])
    quoted = quote(source, news | wanted)
    return Verdict(quoted if overlap(stems(quoted), said) > 0.6 else f"{said.rstrip('.')} — {quoted}", [source])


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
    return [hit for _, hit in sorted(scored, key=lambda pair: -pair[0])]


def _asked(case: Case) -> list[str]:
    """The words that a passage should have. In "how heavy", that is not "heavy"."""
    question, topic = case.question.text, case.wording.topic
    measures = re.findall(r"\bhow (\w+)", question.casefold())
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
