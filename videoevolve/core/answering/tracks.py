"""When a thing is there and when it is not, and how many come and go, from the detector's pass over every picture."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from videoevolve.core.answering.candidates import Candidate, trust
from videoevolve.core.answering.context import Context, Scope
from videoevolve.core.answering.objects import known_thing, odds_of
from videoevolve.core.answering.phrasing import listed_ranges, listed_times
from videoevolve.core.clock import timestamp
from videoevolve.core.retrieval.evidence import MAX_DETECTED_IMAGES, Box, Hit, ToolCall

CITED = 16
EMPTY_PLACE, SAME_QUESTION = "When is the place empty, with nobody there?", 0.5
"""A question with at least this cosine to that one is taken to ask the same, in any language."""


async def answer_from_tracks(context: Context, scope: Scope) -> list[Candidate]:
    form, order, asks_absence = context.intent.form, context.intent.order, context.intent.absence > 0.5
    thing = await known_thing(context, context.subject or scope.text)
    if scope.is_instant or not (thing.is_plain if thing else asks_absence and await _asks_if_empty(context, scope)):
        return []
    start, end = (scope.span.start, scope.span.end) if scope.span else (0.0, context.duration)
    everything = ToolCall("detect_objects", start_sec=start, end_sec=end)
    if (await context.call(replace(everything, max_images=1))).total > MAX_DETECTED_IMAGES:
        return []
    pictures = (await context.call(everything)).hits
    # "When is the place empty?" names nothing, so it is taken to ask about whatever moves through the place.
    if not (label := thing.label if thing else _most_moving(pictures)):
        return []
    odds = [odds_of(label, hit.boxes) for hit in pictures]
    if not any(each > 0 for each in odds):
        return []
    unsure = sum(-2 < each < 1 for each in odds) / sum(each > -2 for each in odds)
    examined = context.state.remembered
    candidates = []

    if runs := _runs(pictures, [(each > -1) != asks_absence for each in odds]):
        if max(order.first, order.last) > 0.5:
            runs = [runs[0 if order.first > order.last else -1]]
        ranges = listed_ranges([(run.start, run.end) for run in runs])
        text = f"{'No' if asks_absence else 'A'} {label} is seen at {ranges}."
        when = Candidate("presence_times", text, runs[:CITED], {"unsure": unsure}, timestamp(runs[0].start))
        often = replace(when, text=f"{len(runs)} separate times. {text}", short=str(len(runs)))
        candidates += [replace(when, trust=trust(form.when)), replace(often, trust=trust(form.times))]

    if (tracks := _tracks(label, pictures)) and not asks_absence:
        arrivals = [replace(seen[0], end=seen[-1].end, text=f"{label} {n}") for n, seen in enumerate(tracks, 1)]
        scores = {"unsure": unsure, "fleeting": sum(len(seen) == 1 for seen in tracks) / len(tracks)}
        text = f"{len(tracks)}, first seen at {listed_times([hit.start for hit in arrivals])}."
        candidates.append(
            Candidate("track_count", text, arrivals[:CITED], scores, str(len(tracks)), trust=trust(form.things))
        )
    return [replace(candidate, examined=examined) for candidate in candidates]


async def _asks_if_empty(context: Context, scope: Scope) -> bool:
    return bool((await context.similarities([scope.text], [EMPTY_PLACE]))[0, 0] >= SAME_QUESTION)


def _runs(pictures: Sequence[Hit], wanted: Sequence[bool]) -> list[Hit]:
    """Each run of consecutive wanted pictures, as its first picture stretched to the run's end."""
    groups = groupby(zip(pictures, wanted, strict=True), lambda pair: pair[1])
    runs = [[hit for hit, _ in pairs] for is_wanted, pairs in groups if is_wanted]
    return [replace(run[0], end=run[-1].end) for run in runs]


def _tracks(label: str, pictures: Sequence[Hit]) -> list[list[Hit]]:
    """The pictures that show each tracked object of one kind, in order of arrival."""
    tracks: defaultdict[int, list[Hit]] = defaultdict(list)
    for hit in pictures:
        for box in hit.boxes:
            if box.track and box.label == label:
                tracks[box.track].append(hit)
    lasting = [seen for seen in tracks.values() if len(seen) > 1]
    # Where things stay in view for a while, one that is in a single picture is another's box that was not linked.
    return lasting if len(lasting) > 0.7 * len(tracks) else list(tracks.values())


def _most_moving(pictures: Sequence[Hit]) -> str:
    """The label whose tracked boxes sweep the most area, or nothing where the camera is not fixed."""
    last: dict[int, Box] = {}
    swept: defaultdict[str, float] = defaultdict(float)
    for box in (box for hit in pictures for box in hit.boxes if box.track):
        before = last.get(box.track, box)
        step = abs(box.left - before.left) + abs(box.top - before.top)
        swept[box.label] += step * (box.right - box.left) * (box.bottom - box.top)
        last[box.track] = box
    return max(swept, key=swept.__getitem__, default="")
