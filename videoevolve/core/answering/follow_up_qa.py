"""Answering a follow-up from the words around the last answer."""

from videoevolve.core.answering.candidates import Candidate
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.excerpts import excerpt_around
from videoevolve.core.answering.ranking import NEAR_SECONDS, Passage, Ranking, seconds_apart
from videoevolve.core.answering.text_qa import ranked, read_ranking, text_scores
from videoevolve.core.media import Cue, Span
from videoevolve.core.memory.passages import dialogue
from videoevolve.core.terms import exact_words, key_terms, share_held

READ_CHARS = 1500
"""How much of the speech around the last answer the reader is shown."""
BRIEF_WORDS = 10
"""A longer reply of the reader only repeats the sentence that is quoted."""
MOST_SOURCES = 8
DISTANCE_WEIGHT = 6.0
"""What a sentence at the edge of the stretch loses in the reranker's score, against one at the last answer."""
RELEVANT = 0.0
"""The reranker's score from which a passage is shown too, however far away it is."""


async def answer_follow_up(context: Context, scope: Scope) -> list[Candidate]:
    """The reranker can tell little from a question such as "Why?", so the reader is shown one unbroken stretch."""
    assert scope.near
    ranking = await ranked(context, scope)
    holders = _shown(ranking, scope.near)
    text = dialogue(sorted(holders, key=lambda sentence: sentence.start))
    if not holders or not (short := await context.models.extract(context.for_reader(scope), text)):
        return await read_ranking(context, scope, ranking)
    wanted = key_terms(short.text)
    shares = {sentence: share_held(wanted, dialogue([sentence])) for sentence in holders}
    # Where several sentences have the reader's words, the reranker and the distance from the last answer decide.
    most = max(shares.values())
    sources = [sentence for sentence, share in shares.items() if share == most][:MOST_SOURCES]
    relevance = await context.models.rerank(scope.text, tuple(dialogue([sentence]) for sentence in sources))
    distances = [min(seconds_apart(sentence, scope.near) / NEAR_SECONDS, 1.0) for sentence in sources]
    key, fit, distance = max(
        zip(sources, relevance, distances, strict=True), key=lambda it: it[1] - DISTANCE_WEIGHT * it[2]
    )
    excerpt = excerpt_around(holders[key], key, ranking.passages)
    is_brief = len(exact_words(short.text)) <= min(BRIEF_WORDS, len(exact_words(key.text)) - 1)
    words = short.text if shares[key] == 1 and is_brief else ""
    scores = text_scores(context, scope, ranking, excerpt, fit) | {
        "answerable": short.answerable,
        "reader": max(short.logprob, -5.0),
        "held": shares[key],
        "linked": 1 - context.intent.link.none,
        "distance": distance,
    }
    answer = f"{words} — {excerpt.quotation}" if words else excerpt.quotation
    return [Candidate("follow_up", answer, excerpt.hits, scores, short=words)]


def _shown(ranking: Ranking, near: Span) -> dict[Cue, Passage]:
    """The sentences for the reader, each with its passage: the best passage if it is relevant, then the nearest."""
    holders = {sentence: passage for passage in reversed(ranking.passages) for sentence in passage.sentences}
    best = max(ranking.passages, key=lambda passage: passage.relevance, default=None)
    first = best.sentences if best and best.relevance >= RELEVANT else ()
    nearest = sorted(holders, key=lambda sentence: seconds_apart(sentence, near))
    shown, room = {}, READ_CHARS
    for sentence in dict.fromkeys([*first, *nearest]):
        if room < 0 or (sentence not in first and seconds_apart(sentence, near) > NEAR_SECONDS):
            break
        shown[sentence] = holders[sentence]
        room -= len(sentence.text) + 1
    return shown
