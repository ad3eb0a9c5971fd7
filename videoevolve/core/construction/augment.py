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
    """The result of one augmentation: the Delta, and the Controller's decisions and costs for training.

    `delta` is None only under the strategy `none`. `valid` is false if an invalid decision ended the run; the Delta
    then keeps what was accepted before. `frames` and `tokens` are F and L of Eq. 16.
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
    """Makes a Delta for the Base by the strategy in `options`. It stores and publishes nothing.

    With `corrections`, a Controller that gives an illegal reply gets a second try.
    """
    if options.strategy == "none":
        return Construction(None)
    state = AugmentState(base, options)
    chooser: Controller | Placement
    if options.strategy == "learned":
        card = await services.policy.describe("controller")
        chooser = Controller(services.policy, card, state, decoding, corrections)
    else:
        chooser = Placement(state, Random(f"{base.id} {decoding.seed}") if options.strategy == "random" else None)

    while action := await chooser.choose():
        state.visits.append(await _observe(services, state, action))
        if on_progress:
            await on_progress(state.frames / state.frame_budget)

    decisions = tuple(chooser.decisions) if isinstance(chooser, Controller) else ()
    valid = not decisions or decisions[-1].valid
    if corrections and not valid:
        log.warning("augmentation ended after %d looks: the Controller gave no legal reply", len(state.visits))
    delta = state.delta((await services.writer.describe()).tokenizer)
    return Construction(delta, decisions, valid, state.frames, state.tokens, state.frame_budget)


async def _observe(services: Services, state: AugmentState, action: Action) -> Visit:
    """Carries out one action: fetches its frames, has the Writer look, and adds the accepted claims to the state."""
    base, duration = state.base, state.base.root.duration
    span = region_span(state.macros[action.macro_id], action.region, duration)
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
            known=tuple(dict.fromkeys(words for _, words in state.known(span))),
            max_tokens=min(state.options.step_tokens, state.tokens_left),
            may_repair=2 * len(frames) <= state.frames_left,
        )
        observed = await services.writer.observe(base.video_id, observation)
        # Whatever the Writer reports, the frames were sent at least once, and twice only if a repair was allowed.
        delivered = min(max(observed.frames, len(frames)), len(frames) * (1 + observation.may_repair))
        claims = [kept for claim in observed.claims if (kept := grounded(claim, observation, duration))]
        tokens = await services.writer.count_tokens(tuple(claim.description for claim in claims)) if claims else ()
        accepted = accept(state, observation, claims, tokens)
    return Visit(action.macro_id, action.region, action.level, action.focus, span.start, span.end, delivered, accepted)
