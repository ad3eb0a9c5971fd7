"""The construction loop: decide, observe, accept (3.2, A.1.2). It reads a Base and returns a Delta."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from random import Random

from videoevolve.core.construction.acceptance import accept, grounded
from videoevolve.core.construction.actions import Action, frame_targets, region_span
from videoevolve.core.construction.controller import Controller
from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.construction.placement import Placement
from videoevolve.core.construction.trajectory import AugmentState
from videoevolve.core.generation import Decision, Decoding
from videoevolve.core.memory.delta import Delta, Visit
from videoevolve.core.memory.records import Base
from videoevolve.core.ports import Services
from videoevolve.core.ports.writer import NamedCue, Observation

log = logging.getLogger(__name__)

GREEDY = Decoding()


@dataclass(frozen=True, slots=True)
class Construction:
    """`valid` is false where an invalid decision ended it; the Delta keeps what was accepted until then.

    `frames` and `tokens` are F and L of Eq. 16. Only the strategy `none` gives no Delta.
    """

    delta: Delta | None
    decisions: tuple[Decision, ...] = ()
    valid: bool = True
    frames: int = 0
    tokens: int = 0
    frame_budget: int = 0


async def augment(
    services: Services,
    base: Base,
    options: AugmentOptions,
    decoding: Decoding = GREEDY,
    *,
    corrections: bool = True,
    on_progress: Callable[[float], Awaitable[None]] | None = None,
) -> Construction:
    """Stores and publishes nothing. `corrections` gives the Controller a second try at each stage."""
    if options.strategy == "none":
        return Construction(None)
    trajectory = AugmentState(base, options)
    chooser: Controller | Placement
    if options.strategy == "learned":
        card = await services.policy.describe("controller")
        chooser = Controller(services.policy, card, trajectory, decoding, corrections)
    else:
        chooser = Placement(trajectory, Random(f"{base.id} {decoding.seed}") if options.strategy == "random" else None)

    while action := await chooser.choose():
        trajectory.visits.append(await _observe(services, trajectory, action))
        if on_progress:
            await on_progress(trajectory.frames / trajectory.frame_budget)

    decisions = tuple(chooser.decisions) if isinstance(chooser, Controller) else ()
    valid = not decisions or decisions[-1].valid
    if corrections and not valid:
        log.warning("augmentation ended after %d looks: the Controller gave no legal reply", len(trajectory.visits))
    delta = trajectory.delta((await services.writer.describe()).tokenizer)
    return Construction(delta, decisions, valid, trajectory.frames, trajectory.tokens, trajectory.frame_budget)


async def _observe(services: Services, trajectory: AugmentState, action: Action) -> Visit:
    base, duration = trajectory.base, trajectory.base.root.duration
    span = region_span(trajectory.macros[action.macro_id], action.region, duration)
    targets = frame_targets(span, action.level)
    frames = await services.frames.frames_at(base.video_id, targets, span, base.recipe.sampling.long_edge)
    delivered = accepted = 0
    if frames:
        observation = Observation(
            span.start,
            span.end,
            frames,
            tuple(
                NamedCue(f"cue{index}", cue)
                for index, cue in enumerate(base.transcript.cues)
                if cue.start < span.end and cue.end > span.start
            ),
            action.focus,
            known=tuple(dict.fromkeys(words for _, words in trajectory.known(span))),
            max_tokens=min(trajectory.options.step_tokens, trajectory.tokens_left),
            may_repair=2 * len(frames) <= trajectory.frames_left,
        )
        observed = await services.writer.observe(base.video_id, observation)
        # The frames went out once, or twice where a repair was allowed, whatever else a Writer reports.
        delivered = min(max(observed.frames, len(frames)), len(frames) * (1 + observation.may_repair))
        claims = [kept for claim in observed.claims if (kept := grounded(claim, observation, duration))]
        tokens = await services.writer.count_tokens(tuple(claim.description for claim in claims)) if claims else ()
        accepted = accept(trajectory, observation, claims, tokens)
    return Visit(action.macro_id, action.region, action.level, action.focus, span.start, span.end, delivered, accepted)
