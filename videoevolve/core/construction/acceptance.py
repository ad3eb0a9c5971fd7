"""Source-linked acceptance (A.1.2). It checks provenance and form, not truth."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

from videoevolve.core.construction.trajectory import AugmentState
from videoevolve.core.memory.delta import Claim, DeltaRecord
from videoevolve.core.ports.writer import Observation

ROUNDING = 0.06
"""Seconds by which a time may be off, since a Writer reads and writes rounded ones."""


def grounded(claim: Claim, observation: Observation, duration: float) -> Claim | None:
    """The claim, its interval free of rounding, if its words, times and sources all belong to this observation."""
    frames = {frame.id: frame.time for frame in observation.frames}
    cues = {named.id: named.cue for named in observation.cues}
    if not claim.description.strip() or not (claim.frame_ids or claim.cue_ids):
        return None
    if not (frames.keys() >= set(claim.frame_ids) and cues.keys() >= set(claim.cue_ids)):
        return None
    if not (isfinite(claim.start) and isfinite(claim.end) and claim.start <= claim.end):
        return None
    times, spoken = [frames[name] for name in claim.frame_ids], [cues[name] for name in claim.cue_ids]
    # A cited cue may run over the edge of the observed range, and the claim with it.
    first = max(min([observation.start, *(cue.start for cue in spoken)]), 0.0)
    last = min(max([observation.end, *(cue.end for cue in spoken)]), duration)
    low, high = claim.start - ROUNDING, claim.end + ROUNDING
    inside = claim.start >= first - ROUNDING and claim.end <= last + ROUNDING
    covers = all(low <= time <= high for time in times) and all(cue.start <= high and cue.end >= low for cue in spoken)
    if not (inside and covers):
        return None
    start, end = (min(max(edge, first), last) for edge in (min([claim.start, *times]), max([claim.end, *times])))
    return replace(claim, description=" ".join(claim.description.split()), start=start, end=end)


def accept(trajectory: AugmentState, observation: Observation, claims: Sequence[Claim], tokens: Sequence[int]) -> int:
    """Add the grounded claims that are new and fit the step's allowance, in order; return how many became records.

    Conflicts are not part of the memory, so they spend none of b_T. An allowance of the same size bounds them.
    """
    said = {_key(record.claim.description) for record in (*trajectory.records, *trajectory.conflicts)}
    said.update(map(_key, observation.known))
    room = {False: observation.max_tokens, True: observation.max_tokens}
    before = len(trajectory.records)
    for claim, length in zip(claims, tokens, strict=True):
        if _key(claim.description) in said or not 0 < length <= room[claim.conflict]:
            continue
        said.add(_key(claim.description))
        room[claim.conflict] -= length
        kept, name = (trajectory.conflicts, "conflict") if claim.conflict else (trajectory.records, "delta")
        owner = trajectory.macro_at((claim.start + claim.end) / 2)
        kept.append(DeltaRecord(f"{name}{len(kept) + 1}", owner.id, claim, length))
    return len(trajectory.records) - before


def _key(description: str) -> str:
    return " ".join(description.lower().split())
