"""The phases of a run that train nothing: rebuilding memories, the paired probe, and measuring accuracy."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from videoevolve.core.memory.delta import Strategy
from videoevolve.core.ports.rollouts import Trajectory
from videoevolve.evaluation.scoring import wilson
from videoevolve.trainer.bases import current, publish
from videoevolve.trainer.feedback.bottleneck import Pair, demand, next_share
from videoevolve.trainer.feedback.capability import projected, smoothed, target_weights
from videoevolve.trainer.pools import Subject
from videoevolve.trainer.run import ROLES, TrainingRun
from videoevolve.trainer.state import Cycle, MeasuredAccuracy


async def rebuild(run: TrainingRun, pool: str) -> None:
    """Publish a fresh memory of each video from its Base, by the Controller that is served."""

    async def renew(video: Subject) -> None:
        await publish(run.services.store, run.state.namespace, video.video_id, await _build(run, video, "learned"))

    await run.tracker.map(f"{pool} memories", renew, run.pools[pool], run.config.concurrency)


async def probe(run: TrainingRun) -> None:
    """Run the paired probe (A.5.1) and set the next cycle's share and capability weights from it."""
    feedback, state = run.config.feedback, run.state
    await rebuild(run, "probe")

    async def paired(video: Subject) -> list[Pair]:
        rollout = run.rollout("probe", await _current(run, video), video.tasks, feedback.seeds)
        group = await run.dispatcher.play(replace(rollout, want_tokens=False))
        outcome = {(one.task_id, one.seed, one.memory_only): one for one in group}
        return [
            Pair(task.id, video.video_id, capability, bool(alone.accuracy), bool(revisit.accuracy), revisit.frames)
            for task, capability in zip(video.tasks, video.capabilities, strict=True)
            for alone, revisit in ((outcome[task.id, z, True], outcome[task.id, z, False]) for z in feedback.seeds)
        ]

    panels = await run.tracker.map("probe", paired, run.pools["probe"], run.config.concurrency)
    pairs = [pair for panel in panels for pair in panel]
    for role, own in state.roles.items():
        own.demand = demand(pairs, role)
        own.estimates = smoothed(own.estimates, pairs, role, feedback.alpha, feedback.support)
        if feedback.cef:
            target = target_weights(own.estimates, list(own.weights), feedback.rho)
            own.weights = projected(target, own.weights, feedback.rho, feedback.weight_fall, feedback.weight_rise)
    if feedback.bef:
        demands = state.roles["controller"].demand, state.roles["retrieval"].demand
        state.share = next_share(state.share, *demands, feedback.min_share, feedback.max_share, feedback.share_step)


def held_out(run: TrainingRun) -> str:
    return "test" if "test" in run.pools else "probe"


async def measure(run: TrainingRun) -> None:
    """Measure held-out accuracy for this cycle, as a row of the paper's Table 4. Decoding is greedy."""
    pool, state = held_out(run), run.state
    if pool != "probe" or f"probe {len(state.cycles)}" not in state.done:
        await rebuild(run, pool)

    async def answers(video: Subject) -> list[Trajectory]:
        rollout = run.rollout("probe", await _current(run, video), video.tasks, (0,))
        return await run.dispatcher.play(replace(rollout, temperature=0.0, want_tokens=False))

    groups = await run.tracker.map(f"{pool} questions", answers, run.pools[pool], run.config.concurrency)
    alone = _score([[one for one in group if one.memory_only] for group in groups])
    revisit = _score([[one for one in group if not one.memory_only] for group in groups])
    roles = deepcopy(state.roles)
    by_capability: dict[str, list[float]] = {}
    for video, group in zip(run.pools[pool], groups, strict=True):
        right = {one.task_id: one.accuracy for one in group if not one.memory_only}
        for task, capability in zip(video.tasks, video.capabilities, strict=True):
            by_capability.setdefault(capability, []).append(right[task.id])
    state.cycles.append(
        Cycle(
            cycle=len(state.cycles),
            memory_only=alone.accuracy,
            revisit=revisit.accuracy,
            memory_share=state.share,
            capability_weights={role: roles[role].weights for role in ROLES},
            intervals={"memory_only": alone, "revisit": revisit},
            demands={role: roles[role].demand for role in ROLES},
            capability_demands={role: roles[role].estimates for role in ROLES},
            checkpoints={role: roles[role].checkpoint for role in ROLES},
            by_capability={name: fmean(by_capability[name]) for name in sorted(by_capability)},
        )
    )


async def compare_pairs(run: TrainingRun) -> None:
    """Accuracy with revisiting of the four pairs of an initial or a final Controller and retrieval policy.

    Two pairs are the first and the last cycle's. Where one policy was never updated, so are the other two.
    """
    pool, state, served = held_out(run), run.state, dict(run.serving)
    initial, final = state.cycles[0].intervals["revisit"], state.cycles[-1].intervals["revisit"]
    if not state.roles["retrieval"].steps:
        controller_only, retrieval_only = final, initial
    elif not state.roles["controller"].steps:
        controller_only, retrieval_only = initial, final
    else:
        checkpoint = Path(state.cycles[0].checkpoints["retrieval"], "adapter" if run.config.learner.lora_rank else "")
        await run.serve("retrieval", f"retrieval-0-{state.namespace}", checkpoint)
        controller_only = await _try_strategy(run, pool, "the initial retrieval policy", "learned", memory_only=False)
        await run.serve("retrieval", served["retrieval"])
        await run.serve("controller", state.initial_controller)
        retrieval_only = await _try_strategy(run, pool, "the initial Controller", "learned", memory_only=False)
        await run.serve("controller", served["controller"])
    state.pairs = {
        "initial": initial,
        "controller_only": controller_only,
        "retrieval_only": retrieval_only,
        "final": final,
    }


async def compare(run: TrainingRun, pool: str) -> None:
    """Measure the final retrieval policy, memory-only, on each strategy's memories at one budget (Table 6a)."""
    final = run.serving["controller"]
    scores = {}
    for name in run.config.compare:
        await run.serve("controller", run.state.initial_controller if name == "initial" else final)
        scores[name] = await _try_strategy(run, pool, name, "learned" if name == "initial" else name)
    await run.serve("controller", final)
    run.state.comparisons[pool] = {str(name): score for name, score in scores.items()}


async def _try_strategy(
    run: TrainingRun, pool: str, name: str, strategy: Strategy, memory_only: bool = True
) -> MeasuredAccuracy:
    """The accuracy on a pool whose memories are built anew by this strategy."""

    async def answers(video: Subject) -> list[Trajectory]:
        tasks = tuple(replace(task, question=replace(task.question, memory_only=memory_only)) for task in video.tasks)
        rollout = run.rollout("retrieval", await _build(run, video, strategy), tasks, (0,))
        return await run.dispatcher.play(replace(rollout, temperature=0.0, want_tokens=False))

    groups = await run.tracker.map(f"{pool} with {name}", answers, run.pools[pool], run.config.concurrency)
    return _score(groups)


async def _build(run: TrainingRun, video: Subject, strategy: Strategy) -> str:
    rollout = run.rollout("construction", await _current(run, video), (), (run.config.seed,))
    augment = replace(rollout.augment, strategy=strategy)
    [built] = await run.dispatcher.play(replace(rollout, augment=augment, temperature=0.0, want_tokens=False))
    return built.version_id


async def _current(run: TrainingRun, video: Subject) -> str:
    return await current(run.services.store, run.state.namespace, video.video_id)


def _score(videos: Sequence[Sequence[Trajectory]]) -> MeasuredAccuracy:
    """Accuracy with its interval. A video's questions are correlated, so they count as fewer independent ones."""
    count = sum(map(len, videos))
    accuracy = sum(one.accuracy for video in videos for one in video) / count
    variance = sum(sum(one.accuracy - accuracy for one in video) ** 2 for video in videos) / count**2
    independent = min(count, accuracy * (1 - accuracy) / variance) if variance else count
    return MeasuredAccuracy(accuracy, *wilson(accuracy, independent), count)
