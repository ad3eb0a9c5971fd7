"""When something happens, how often, and whether at all."""

from dataclasses import replace

from videoevolve.core.clock import time_range
from videoevolve.core.media import Span
from videoevolve.core.retrieval import idioms
from videoevolve.core.retrieval.guided.bearing import bearing_on
from videoevolve.core.retrieval.guided.case import Case, Verdict
from videoevolve.core.retrieval.guided.matching import Match, is_said, is_seen, moments, picture_strength
from videoevolve.core.retrieval.guided.places import FOUND, inside, locate, nearest, searched, showings
from videoevolve.core.retrieval.guided.quoting import quote
from videoevolve.core.retrieval.guided.revisit import unrecorded_text
from videoevolve.core.retrieval.vocabulary import overlap, stems

SURE = 0.5
"""The strength from which a picture gets a plain yes."""


async def answer_when(case: Case, span: Span | None) -> Verdict:
    wording = case.wording
    matches = await _matches(case, span)
    if not (found := showings(matches)):
        return _not_found(case, matches)
    best = max(found, key=lambda moment: moment.strength)
    chosen = {"first": found[0], "last": found[-1], None: best}[wording.extreme]
    others = [] if wording.extreme else [moment for moment in found if moment is not chosen][:4]
    text = f"At {time_range(chosen.start, chosen.end)}" + ("." if is_seen(chosen.hit) else f": {quote(chosen.hit)}")
    if others:
        text += f" Also at {', '.join(time_range(moment.start, moment.end) for moment in others)}."
    return Verdict(text, [chosen.hit, *(moment.hit for moment in others)])


async def answer_times(case: Case, span: Span | None) -> Verdict:
    matches = await _matches(case, span)
    if not (found := showings(matches)):
        return _not_found(case, matches)
    times = ", ".join(time_range(moment.start, moment.end) for moment in found)
    text = f"{len(found)} separate moment{'s' * (len(found) > 1)} found: {times}."
    return Verdict(text, [moment.hit for moment in found], examined=searched(case, span))


async def answer_whether(case: Case, span: Span | None) -> Verdict:
    """A small model says yes to anything, so only the match decides; and words are quoted, since they may deny it."""
    presence = idioms.PRESENCE.search(case.question.text)
    matches = await _matches(case, span)
    if not matches or matches[0].strength < FOUND:
        text = f"{'No sign of it: n' if presence else 'N'}othing was found that fits “{case.wording.topic}”."
        return Verdict(text, nearest(matches), abstained=not presence, examined=searched(case, span))
    wanted = stems(case.wording.topic)
    stated = [match for match in matches if is_said(match.hit) and overlap(wanted, match.hit.text) == 1]
    best = moments(matches if presence else stated or matches)[0]
    when = time_range(best.start, best.end)
    if not is_seen(best.hit):
        affirmed = presence and case.wording.channel != "any"
        return Verdict(f"{'Yes, at' if affirmed else 'At'} {when}: {quote(best.hit)}", [best.hit])
    if presence:
        # A caption can lift a doubtful picture, and the same doubt may have misled the caption.
        alone = best.strength if best.hit.visual is None else picture_strength(case.wording.topic, best.hit.visual)
        return Verdict(f"{'Yes' if min(best.strength, alone) >= SURE else 'Possibly'}, at {when}.", [best.hit])
    return Verdict(f"The closest match is at {when}: {quote(best.hit)}.", [best.hit])


async def _matches(case: Case, span: Span | None) -> list[Match]:
    wording = case.wording
    matches = inside(await locate(case, wording.topic or case.question.text, wording.channel), span)
    if idioms.TITLE.fullmatch(wording.topic):
        return matches
    bearing = await bearing_on(case, [match.hit for match in matches if not is_seen(match.hit)])
    # Words that are only about the same things do not show that it happens; words that name it do.
    matches = [
        replace(match, strength=max(match.strength, FOUND) if match.hit in bearing else min(match.strength, FOUND - 1))
        if not (is_seen(match.hit) or overlap(stems(wording.topic), match.hit.text) == 1)
        else match
        for match in matches
    ]
    matches.sort(key=lambda match: -match.strength)
    if wording.channel == "written" and not (matches and matches[0].strength >= FOUND):
        fresh = await unrecorded_text(case, span or case.everything)
        return [Match(hit, 2.0) for hit in fresh if overlap(stems(wording.topic), hit.text) >= 0.5] + matches
    return matches


def _not_found(case: Case, matches: list[Match]) -> Verdict:
    return Verdict(f"No moment was found that fits “{case.wording.topic}”.", nearest(matches), abstained=True)
