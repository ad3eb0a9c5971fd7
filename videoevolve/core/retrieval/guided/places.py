"""Where in the video the answer lies, by the time or the other moment that the question names."""

from collections.abc import Sequence

from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.evidence import Hit
from videoevolve.core.retrieval.guided.case import Case
from videoevolve.core.retrieval.guided.matching import Match, Moment, is_speck, is_written, moments
from videoevolve.core.retrieval.wording import Channel

NEAR = 32.0
"""Seconds. A span up to this long is read whole rather than searched."""
BESIDE = 10.0
"""Seconds that "right after" and "just before" reach."""
FOUND = 0.0
"""The strength from which a phrase counts as being in the video."""
CLEAR = 2.5
HEADING_CHARS = 80


def named_span(case: Case) -> Span | None:
    span, relation = case.wording.span, case.wording.relation
    if span is None or span.start > case.duration + 1:
        return None
    span = Span(min(span.start, case.duration), min(span.end, case.duration))
    if case.wording.anchor or relation in (None, "during"):
        return span
    return _beside(case, span.start, span.end)


async def locate(case: Case, phrase: str, channel: Channel = "any") -> list[Match]:
    """Like a search, but "the title" means the video's own."""
    if idioms.TITLE.fullmatch(phrase):
        return [Match(hit, CLEAR) for hit in title_among((await case.read(case.everything, "written"))[0])]
    return await case.search(phrase, channel)


async def anchored_span(case: Case) -> tuple[Span | None, list[Match]]:
    """The span that stands in the question's relation to its anchor, if that is found, and the anchor's matches."""
    matches = await locate(case, case.wording.anchor)
    if not matches or matches[0].strength < FOUND:
        return None, matches
    moment = moments(matches)[0]
    if case.wording.relation == "during":
        return case.widen(Span(moment.start, moment.end), 1.0), matches
    return _beside(case, moment.start, moment.end), matches


def title_among(hits: Sequence[Hit]) -> list[Hit]:
    """The first short text that stays on screen for a while."""
    short = [hit for hit in hits if is_written(hit) and len(hit.text) <= HEADING_CHARS and not is_speck(hit)]
    return [hit for hit in short if hit.end - hit.start >= 3][:1]


def inside(matches: Sequence[Match], span: Span | None) -> list[Match]:
    return [match for match in matches if not span or (match.hit.end >= span.start and match.hit.start <= span.end)]


def showings(matches: Sequence[Match], floor: float = FOUND) -> list[Moment]:
    """Every moment that fits clearly, or nearly as well as the best, in time order."""
    found = moments(matches)
    kept = [moment for moment in found if moment.strength >= max(floor, min(CLEAR, found[0].strength - 1.5))]
    return sorted(kept, key=lambda moment: moment.start)


def nearest(matches: Sequence[Match]) -> list[Hit]:
    """What an abstention shows."""
    return [moment.hit for moment in moments(matches)[:3]]


def distance(hit: Hit, span: Span) -> float:
    """Seconds from a hit to a span; 0 where they meet."""
    return max(0.0, hit.start - span.end, span.start - hit.end)


def searched(case: Case, span: Span | None) -> float:
    """The share of the video that a search inside the span goes through."""
    return case.coverage * ((span.end - span.start) / case.duration if span and case.duration else 1.0)


def _beside(case: Case, start: float, end: float) -> Span:
    """A question with a topic may mean any time on that side; one without means the next thing."""
    reach = case.duration if case.wording.topic or case.wording.extreme == "last" else BESIDE
    if case.wording.relation == "after":
        return Span(min(end + 0.01, case.duration), min(case.duration, end + reach))
    return Span(max(0.0, start - reach), max(0.0, start - 0.01))
