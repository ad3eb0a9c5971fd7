"""Decides which of the Writer's claims enter a Delta: the paper's source-linked acceptance (A.1.2).

It checks a claim's form and where it comes from, not whether it is true.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

from videoevolve.core.construction.trajectory import AugmentState
from videoevolve.core.memory.delta import Claim, DeltaRecord
from videoevolve.core.ports.writer import Observation

ROUNDING = 0.06
"""The seconds by which a time may be off, since the Writer reads and writes rounded times."""


def grounded(claim: Claim, observation: Observation, duration: float) -> Claim | None:
    """The claim with its interval corrected for rounding, or None if it is not grounded in this observation.

    A grounded claim has words, cites frames or cues that the Writer was shown, and has an interval that lies in the
    observed range and covers what it cites.
    """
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
    # The interval is widened to reach its frames, and then kept inside the range.
    edges = min([claim.start, *times]), max([claim.end, *times])
    start, end = (min(max(edge, first), last) for edge in edges)
    return replace(claim, description=" ".join(claim.description.split()), start=start, end=end)


def accept(state: AugmentState, observation: Observation, claims: Sequence[Claim], tokens: Sequence[int]) -> int:
    """Adds the claims that are new and fit the step's token allowance, in order. Returns how many became records.

    `tokens` has each claim's length. A claim that conflicts with the memory is kept apart and spends none of the token
    budget b_T; conflicts have a second allowance of the same size.
    """
    said = {_key(record.claim.description) for record in (*state.records, *state.conflicts)}
    said.update(map(_key, observation.known))
    room = {False: observation.max_tokens, True: observation.max_tokens}  # by whether a claim is a conflict
    before = len(state.records)
    for claim, length in zip(claims, tokens, strict=True):
        if _key(claim.description) in said or not 0 < length <= room[claim.conflict]:
            continue
        said.add(_key(claim.description))
        room[claim.conflict] -= length
        kept, name = (state.conflicts, "conflict") if claim.conflict else (state.records, "delta")
        owner = state.macro_at((claim.start + claim.end) / 2)
        kept.append(DeltaRecord(f"{name}{len(kept) + 1}", owner.id, claim, length))
    return len(state.records) - before


def _key(description: str) -> str:
    """The form in which two descriptions are compared."""
    return " ".join(description.lower().split())
