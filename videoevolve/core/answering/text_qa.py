"""Answers from what is said and written: a short answer with its sentence, a passage, a speaker, or yes and no."""

from collections.abc import Sequence
from dataclasses import replace

from videoevolve.core.answering.candidates import Candidate, log_odds
from videoevolve.core.answering.context import BRIEF_SECONDS, Context, Scope
from videoevolve.core.answering.excerpts import Excerpt, excerpt_around, key_sentence, reading_context
from videoevolve.core.answering.ranking import Passage, Ranking, rerank, retrieve
from videoevolve.core.clock import timestamp
from videoevolve.core.media import Cue
from videoevolve.core.memory.passages import dialogue, join_text
from videoevolve.core.ports.reading import Entailment
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.terms import exact_words, key_terms, share_held

READ_CHARS = 1100
"""How much of the best passages the reader is shown."""
JUDGED_CHARS = 700
SURE_LOGPROB = -0.7
"""The log-probability from which the reader counts as sure of its answer."""
CITED = 3


async def ranked(context: Context, scope: Scope) -> Ranking:
    return await rerank(context, scope.text, await retrieve(context, scope), scope.near)


async def answer_from_text(context: Context, scope: Scope) -> list[Candidate]:
    return await read_ranking(context, scope, await ranked(context, scope))


async def read_ranking(context: Context, scope: Scope, ranking: Ranking) -> list[Candidate]:
    """The answer from ranked passages: a few words if one sentence holds them, or else the passage that explains."""
    if not ranking.passages:
        return []
    text, shown = reading_context(ranking.passages, READ_CHARS)
    short = await context.models.extract(scope.text, text)
    excerpt, relevance = await _best_excerpt(context, scope, ranking, ranking.passages[0])
    method, words = "unread_passage", ""
    if short is not None:
        method = "passage" if context.intent.form.explanation > 0.5 else "short_answer"
        if source := await _source_of(context, scope, short.text, shown):
            passage, key, key_relevance = source
            # The reader picks the sentence within the best passage. Only a sure short answer may lead to another one.
            is_sure = method == "short_answer" and short.logprob > SURE_LOGPROB
            if key not in excerpt.sentences and (key in excerpt.passage.sentences or is_sure):
                excerpt, relevance = excerpt_around(passage, key, ranking.passages), key_relevance
            is_held = key in excerpt.sentences and share_held(key_terms(short.text), dialogue([key])) == 1
            words = short.text if is_held and method == "short_answer" else ""
            # In a conversation the turns around a sentence give its sense, unless the answer is who said it.
            names_speaker = key_terms(words) <= key_terms(key.speaker) and ranking.coverage(key.text) >= 0.5
            if words and is_sure and (not key.speaker or names_speaker):
                excerpt = replace(excerpt, key=key, sentences=(key,))
    scores = text_scores(context, scope, ranking, excerpt, relevance)
    if short is not None:
        scores |= {"answerable": short.answerable, "reader": max(short.logprob, -5.0), "held": float(bool(words))}
    if not excerpt.passage.hit.sentences and excerpt.passage.hit.source == "screen_text":
        # A line of a slide is no prose, so the models' doubts say little. Where and how it is asked for says more.
        method, written = "screen_text", context.intent.medium.written
        scores |= {"written": written, "pointed_at": written * scope.lasts_at_most(BRIEF_SECONDS)}
    is_whole = exact_words(words) == exact_words(excerpt.text)
    answer = f"{words} — {excerpt.quotation}" if words and not is_whole else excerpt.quotation
    cited = citing(excerpt, ranking)
    if method == "passage" and not scores["conversation"]:
        cited[0] = excerpt.passage.hit  # an explanation takes longer than the few sentences that are quoted
    return [Candidate(method, answer, cited, scores, short=words)]


async def yes_or_no_from_text(context: Context, scope: Scope) -> list[Candidate]:
    """Answers yes or no from the best passage. Both are proposed, each with its entailment scores."""
    ranking = await ranked(context, scope)
    if not ranking.passages:
        return []
    excerpt, relevance = await _best_excerpt(context, scope, ranking, ranking.passages[0])
    judged = await context.models.judge(scope.text, reading_context(ranking.passages, JUDGED_CHARS)[0])
    entailed = await _entailed(context, scope.text, excerpt.text)
    shared = text_scores(context, scope, ranking, excerpt, relevance)
    candidates = []
    for word, says_yes in (("Yes", True), ("No", False)):
        scores = shared | {"says_yes": float(says_yes)}
        scores["entailment"] = log_odds(entailed.entailed if says_yes else entailed.contradicted)
        if judged:
            scores["reader"] = log_odds(judged.entailed if says_yes else judged.contradicted)
        method = "yes_or_no" if judged else "unread_yes_or_no"
        candidates.append(Candidate(method, f"{word} — {excerpt.quotation}", citing(excerpt, ranking), scores, word))
    return candidates


async def speaker_from_text(context: Context, scope: Scope) -> list[Candidate]:
    """Whoever says the sentence that fits best. Without speakers' names there is no answer."""
    query = context.subject or scope.text
    ranking = await rerank(context, query, [hit for hit in await retrieve(context, scope, query) if hit.sentences])
    if not ranking.passages:
        return []
    key, relevance = await key_sentence(context, query, ranking.passages[0])
    if not key.speaker:
        return []
    excerpt = Excerpt(ranking.passages[0], key, (key,))
    scores = text_scores(context, scope, ranking, excerpt, relevance)
    return [Candidate("speaker", excerpt.quotation, excerpt.hits, scores, key.speaker)]


async def time_from_text(context: Context, scope: Scope) -> list[Candidate]:
    """The time at which a topic comes up, in whatever words."""
    query = context.subject or scope.text
    ranking = await rerank(context, query, await retrieve(context, scope, query))
    if not ranking.passages:
        return []
    passage, order = ranking.passages[0], context.intent.order
    alike = [
        each for each in ranking.passages if each.relevance >= min(passage.relevance, max(passage.relevance - 3, 0))
    ]
    if max(order.first, order.last) > 0.5:
        passage = (min if order.first > order.last else max)(alike, key=lambda each: each.hit.start)
    key, relevance = await key_sentence(context, query, passage)
    excerpt = excerpt_around(passage, key, chars=len(key.text))
    scores = text_scores(context, scope, ranking, excerpt, relevance)
    when = timestamp(key.start)
    return [Candidate("topic_time", f"At {when} — {excerpt.quotation}", citing(excerpt, ranking), scores, when)]


async def passage_on_topic(context: Context, scope: Scope) -> list[Candidate]:
    """The few sentences that say most on a topic. They are checked as the place of a topic is."""
    ranking = await ranked(context, scope)
    if not ranking.passages:
        return []
    excerpt, relevance = await _best_excerpt(context, scope, ranking, ranking.passages[0])
    scores = text_scores(context, scope, ranking, excerpt, relevance)
    return [Candidate("topic_time", excerpt.quotation, excerpt.hits, scores)]


def text_scores(
    context: Context, scope: Scope, ranking: Ranking, excerpt: Excerpt, sentence: float
) -> dict[str, float]:
    """The scores of how well the quoted words, and the passage around them, fit the question."""
    coverage, other_speaker = ranking.coverage(f"{excerpt.passage.hit.text} {excerpt.text}"), 0.0
    if ranking.named and context.intent.medium.said > 0.5:
        # The question asks for one person's words, so what only the others say on its topic counts against it.
        own = [each for each in excerpt.passage.sentences if each.speaker in ranking.named]
        other_speaker = 1 - ranking.coverage(dialogue(own)) / coverage if own and coverage else 1.0
    return {
        "relevance": excerpt.passage.relevance,
        "sentence": sentence,
        "lead": ranking.lead,
        "coverage": coverage,
        "unknown": ranking.unknown,
        "other_speaker": other_speaker,
        "conversation": float(len({each.speaker for each in excerpt.passage.sentences}) > 1),
        "timed": float(scope.span is not None),
    }


def citing(excerpt: Excerpt, ranking: Ranking) -> list[Hit]:
    """The quoted sentences, then the other places that fit nearly as well."""
    cited = excerpt.hits
    for passage in ranking.passages:
        is_new = all(passage.hit.start >= each.end or passage.hit.end <= each.start for each in cited)
        if (
            is_new
            and passage.hit.id != excerpt.passage.hit.id
            and passage.relevance > max(excerpt.passage.relevance - 2, 0)
        ):
            cited.append(passage.hit)
    return cited[: max(CITED, len(excerpt.hits))]


async def _entailed(context: Context, question: str, premise: str) -> Entailment:
    """How a premise bears on a yes-or-no question, by the NLI model, which understands only statements.

    Most languages mark such a question by one word, at its start or its end. Each likely word is dropped in turn, and
    one contradiction is enough: the model calls a leftover question entailed whenever it has the premise's words.
    """
    words = exact_words(question)
    statements = tuple(f"{join_text(words[:at] + words[at + 1 :])}." for at in sorted({0, 1, len(words) - 1}))
    found = await context.models.entail((premise,) * len(statements), statements)
    contradicted = max(each.contradicted for each in found)
    return Entailment(min(max(each.entailed for each in found), 1 - contradicted), contradicted)


async def _best_excerpt(context: Context, scope: Scope, ranking: Ranking, passage: Passage) -> tuple[Excerpt, float]:
    speakers = ranking.named if context.intent.medium.said > 0.5 else frozenset()
    key, relevance = await key_sentence(context, scope.text, passage, speakers)
    return excerpt_around(passage, key, ranking.passages), relevance


async def _source_of(
    context: Context, scope: Scope, answer: str, passages: Sequence[Passage]
) -> tuple[Passage, Cue, float] | None:
    """The sentence that the reader's answer came from, with its passage and its relevance.

    It has most of the answer's words. Among several that have as many, the reranker decides.
    """
    wanted = key_terms(answer)
    holders = {sentence: passage for passage in reversed(passages) for sentence in passage.sentences}
    shares = {sentence: share_held(wanted, dialogue([sentence])) for sentence in holders}
    if (most := max(shares.values())) < 0.5:
        return None
    found = [sentence for sentence, share in shares.items() if share == most]
    scores = await context.models.rerank(scope.text, tuple(dialogue([sentence]) for sentence in found))
    key, relevance = max(zip(found, scores, strict=True), key=lambda pair: holders[pair[0]].rank + pair[1])
    return holders[key], key, relevance
