"""Multiple choice on what is said and written."""

import math

from videoevolve.core.answering.candidates import Candidate, best_place, log_odds, softmax
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.excerpts import reading_context
from videoevolve.core.answering.ranking import Ranking
from videoevolve.core.answering.text_qa import CITED, ranked
from videoevolve.core.terms import key_terms, share_held

READ_CHARS = 1800
NO_OPTION = "None of the above"
SAME_MEANING = 0.7
"""The cosine from which an option is taken to mean `NO_OPTION`, in any language that the embedder knows."""


async def option_from_text(context: Context, scope: Scope) -> list[Candidate]:
    return await choose_by_ranking(context, scope, await ranked(context, scope))


async def choose_by_ranking(context: Context, scope: Scope, ranking: Ranking) -> list[Candidate]:
    """The reader picks an option or, in a script that it cannot read, the entailment model does."""
    if not ranking.passages:
        return []
    options = context.question.options
    text, shown = reading_context(ranking.passages, READ_CHARS)
    # Words that all the options have cannot tell them apart.
    common = set.intersection(*map(key_terms, options))
    wanted = [key_terms(option) - common or key_terms(option) for option in options]
    held = [share_held(each, text) for each in wanted]
    method, chances = (
        "option",
        [math.exp(each) for each in await context.models.choose(context.for_reader(scope), text, options)],
    )
    if not chances:
        method, chances = (
            "unread_option",
            softmax([log_odds(each) for each in await _entailed(context, scope, ranking)]),
        )
    chosen = best_place(chances)
    chance, support = chances[chosen], held[chosen]

    likeness = (await context.similarities([NO_OPTION], options))[0].tolist()
    if max(likeness) >= SAME_MEANING:
        none = best_place(likeness)
        entailed = await _entailed(context, scope, ranking)
        backing = [0.0 if at == none else min(1.0, (held[at] + entailed[at]) / 1.2) for at in range(len(options))]
        short = await context.models.extract(scope.text, text)
        if short and short.answerable > 0:  # an option may be in the text as the answer to something else
            backing = [
                each if share_held(key_terms(short.text), option) else min(each, sure)
                for each, option, sure in zip(backing, options, entailed, strict=True)
            ]
        if max(backing) < 0.5:
            chosen, chance, support = none, 1 - max(backing), ranking.coverage(text)
        elif chosen == none:
            chosen = best_place(backing)
            chance, support = backing[chosen], held[chosen]

    shown.sort(key=lambda passage: -share_held(wanted[chosen], passage.hit.text))
    cited = [each.hit for each in shown if each is shown[0] or share_held(wanted[chosen], each.hit.text)]
    scores = {
        "reader": log_odds(chance),
        "relevance": ranking.passages[0].relevance,
        "held": support,
        # Neither the question's words nor the option's are there, so the reader can only have guessed.
        "baseless": float(support < 0.34 and ranking.coverage(text) < 0.34),
        "screen_only": float(not any(passage.hit.sentences for passage in shown) and support < 1),
    }
    return [Candidate(method, "", cited[:CITED], scores, option=chosen)]


async def _entailed(context: Context, scope: Scope, ranking: Ranking) -> list[float]:
    """For each option, the chance that the best passage implies it as the question's answer."""
    options = context.question.options
    claims = tuple(f"{scope.text.strip('¿?？ ')}: {option}" for option in options)
    found = await context.models.entail((ranking.passages[0].hit.text,) * len(options), claims)
    return [each.entailed for each in found]
