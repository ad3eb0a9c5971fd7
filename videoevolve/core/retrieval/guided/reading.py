"""Answering from what is said or written. The reader may shorten the evidence, and never add to it."""

import re
from collections.abc import Sequence

from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.quoting import distinct, excerpt, quote
from videoevolve.core.retrieval.guided.shapes import shape_asked
from videoevolve.core.retrieval.vocabulary import STOP, overlap, stem, stems, subject_words, words

CANDIDATES = 8
SYNONYM = 0.6
"""The cosine from which one word stands for another."""
PARAPHRASE = 0.62
"""The cosine from which a passage is about the question, whatever its words."""
COVERED = 0.55
"""The share of the question's subject that a passage must name."""


async def answer_from_words(case: Case, hits: Sequence[Hit]) -> Verdict | None:
    """From the best of these hits that bear on the question; None if none does."""
    question = case.question.text
    bearing = await bearing_on(case, distinct(hits)[:CANDIDATES])
    if shape := shape_asked(question):
        bearing = [hit for hit in bearing if re.search(shape, hit.text, re.IGNORECASE)]
    if not bearing:
        return None
    if re.search(r"\babout\b", question) and case.wording.channel == "said":
        return Verdict(" ".join(map(quote, bearing[:2])), bearing[:2])
    text, read = excerpt(bearing[:3])
    said = await case.judges.say(text, f"Question: {question}\nGive a very brief answer.")
    news = stems(said) - stems(question)
    source = max(bearing[: len(read)], key=lambda hit: overlap(news, hit.text), default=bearing[0])
    if overlap(news, source.text) < 0.8 or not re.search(shape, said, re.IGNORECASE):
        return Verdict(quote(bearing[0]), bearing[:1])
    if overlap(stems(source.text), said) > 0.7:
        return Verdict(quote(source), [source])
    return Verdict(f"{said.rstrip('.')}: {quote(source)}", [source])


async def bearing_on(case: Case, hits: Sequence[Hit]) -> list[Hit]:
    """Those that name most of the question's subject, in its words or like ones, best first."""
    asked = list(dict.fromkeys(subject_words(case.wording.topic)))
    if not (asked and hits):
        return []
    held = [sorted(set(words(hit.text)) - STOP) for hit in hits]
    every = sorted({word for each in held for word in each})
    cosines = await case.judges.meanings(asked, every) if every else None
    scored = []
    for hit, own in zip(hits, held, strict=True):
        roots, columns = set(map(stem, own)), [every.index(word) for word in own]
        named = [
            stem(word) in roots or (cosines is not None and cosines[row, columns].max(initial=0) >= SYNONYM)
            for row, word in enumerate(asked)
        ]
        share, meaning = sum(named) / len(asked), hit.semantic or 0.0
        if share >= COVERED or meaning >= PARAPHRASE:
            scored.append((share + meaning, hit))
    return [hit for _, hit in sorted(scored, key=lambda pair: -pair[0])]
