"""Multiple choice whose options put the same events in different orders."""

import re
from collections.abc import Sequence
from itertools import combinations

from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import middle
from videoevolve.core.retrieval.guided.places import showings

THEN = re.compile(r"\s*(?:-+>|[→>;]|,(?: and)?(?: then)?|\b(?:and )?then\b)\s*", re.IGNORECASE)
LABEL = re.compile(r"(?<!\w)\(?(\d|[a-h])[).]|([①-⑨])")


def orders(question: Question) -> list[list[str]]:
    """Each option's events in its order, by their descriptions; empty unless all options hold the same ones."""
    _, *pieces = LABEL.split(question.text)
    listed = {first or second: text.strip(" ,;.\n") for first, second, text in zip(*[iter(pieces)] * 3, strict=True)}
    labels = [re.findall(r"\w", option) for option in question.options]
    if len(listed) > 1 and all(sorted(each) == sorted(listed) for each in labels):
        return [[listed[label] for label in each] for each in labels] if all(listed.values()) else []
    spelled = [[*filter(None, THEN.split(option.casefold().rstrip(".")))] for option in question.options]
    return spelled if len(spelled[0]) > 1 and all(sorted(each) == sorted(spelled[0]) for each in spelled) else []


async def choose_order(case: Case, options: Sequence[Sequence[str]]) -> Verdict:
    """The option with the most pairs of events in the order of their first showings."""
    slots = case.inquiry.slots_left // len(options[0])
    hits = {}
    for event in options[0]:
        if matches := await case.search(event, case.wording.channel, slots):
            hits[event] = next((moment.hit for moment in showings(matches)), matches[0].hit)
    if len(hits) < 2:
        return Verdict("These events were not found.", [*hits.values()], abstained=True)

    def agreement(place: int) -> int:
        times = [middle(hits[event]) for event in options[place] if event in hits]
        return sum(earlier < later for earlier, later in combinations(times, 2))

    return Verdict("", sorted(hits.values(), key=middle), max(range(len(options)), key=agreement))
