"""The words of a query that a memory's text does not have."""

from collections.abc import Sequence

from videoevolve.core.terms import WORD, terms
from videoevolve.services.tools.keywords import Postings

MAX_ABSENT_WORDS = 20


def absent_words(query: str, layers: Sequence[Postings]) -> tuple[str, ...]:
    """The query's words that keyword search matches with nothing, as the query spells them, and without stop words."""

    def is_absent(word: str) -> bool:
        wanted = terms(word, keep_stop_words=False, may_be_german=True)
        return bool(wanted) and not any(len(layer.find(term)[0]) for layer in layers for term in wanted)

    return tuple(filter(is_absent, dict.fromkeys(WORD.findall(query))))[:MAX_ABSENT_WORDS]
