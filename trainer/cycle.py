"""A run from start to end (Eq. 4), as named phases. The state is saved after each, and a rerun skips those done."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from torch.utils.tensorboard import SummaryWriter

from videoevolve.core.generation import Role
from videoevolve.trainer.bases import build_bases, publish
from videoevolve.trainer.budgets import fixed_shares
from videoevolve.trainer.coldstart.stages import check_start
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.diagnosis import compare, compare_pairs, held_out, measure, probe, rebuild
from videoevolve.trainer.pools import Pools, check_apart, split
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.report import Report, write_report
from videoevolve.trainer.run import TrainingRun, open_run
from videoevolve.trainer.state import read_json, write_json
from videoevolve.trainer.update import Update, start

log = logging.getLogger(__name__)

Phase = tuple[str, Callable[[], Awaitable[None]]]


async def prepare(config: TrainConfig, tracker: Tracker) -> Pools:
    """Prepares a run: loads the pools, builds their Bases, and has the untrained Controller make M0."""
    async with open_run(config, tracker) as run:
        await _prepare(run)
        return run.pools


async def train(config: TrainConfig, tracker: Tracker) -> Report:
    check_start(config)
    shares = fixed_shares(config)
    async with open_run(config, tracker) as run:
        await _prepare(run)
        with SummaryWriter(config.out / "tensorboard") as board:
            for phase in _phases(run, board, shares):
                await _once(run, *phase)
        return write_report(config.out, run.state, held_out(run))


def rounds(config: TrainConfig) -> list[tuple[Role, ...]]:
    """The policies that each cycle updates, in order."""
    memory: list[tuple[Role, ...]] = [("controller",)] * config.cycles
    retrieval: list[tuple[Role, ...]] = [("retrieval",)] * config.cycles
    return {
        "alternating": [first + second for first, second in zip(memory, retrieval, strict=True)],
        "sequential": memory + retrieval,
        "memory_only": memory,
        "retrieval_only": retrieval,
    }[config.schedule]


def _phases(run: TrainingRun, board: SummaryWriter, shares: list[float]) -> Iterator[Phase]:
    """The phases after preparation, in order. A phase's name is how a resumed run knows that it is done."""

    async def record() -> None:
        if shares:  # the sequential schedule goes through the rounds twice, once for each policy
            run.state.share = shares[len(run.state.cycles) % len(shares)]
        await measure(run)
        row = run.state.cycles[-1]
        for name in ("memory_only", "revisit", "memory_share"):
            board.add_scalar(f"cycle/{name}", getattr(row, name), row.cycle)
        log.info("cycle %d: memory-only %.3f, revisit %.3f", row.cycle, row.memory_only, row.revisit)
        write_report(run.config.out, run.state, held_out(run))

    yield "start retrieval", partial(start, run, "retrieval")
    yield "measure 0", record
    for cycle, roles in enumerate(rounds(run.config), 1):
        for role in roles:
            yield f"update {role} {cycle}", Update(run, role, board).train
            if role == "controller":
                yield f"rebuild {cycle}", partial(rebuild, run, "train")
        if run.config.feedback.bef or run.config.feedback.cef:
            yield f"probe {cycle}", partial(probe, run)
        yield f"measure {cycle}", record
    yield f"pairs after {len(run.state.cycles) - 1}", partial(compare_pairs, run)
    for pool in (held_out(run), *run.config.data.controls):
        yield f"compare on {pool} after {len(run.state.cycles) - 1}", partial(compare, run, pool)


async def _prepare(run: TrainingRun) -> None:
    await _once(run, "Bases", partial(_build_pools, run))
    run.pools = read_json(run.config.out / "pools.json", Pools)
    for role, own in run.state.roles.items():
        if own.snapshot:
            await run.serve(role, own.snapshot)
    await _once(run, "start controller", partial(start, run, "controller"))
    await _once(run, "rebuild 0", partial(rebuild, run, "train"))


async def _build_pools(run: TrainingRun) -> None:
    pools = {
        name: await build_bases(run.wiring, videos, run.config.data.subtitles, run.tracker)
        for name, videos in split(run.config.data, run.config.seed).items()
    }
    check_apart(pools)
    for video in (video for pool in pools.values() for video in pool):
        await publish(run.services.store, run.state.namespace, video.video_id, video.base_version)
    write_json(run.config.out / "pools.json", pools)


async def _once(run: TrainingRun, name: str, work: Callable[[], Awaitable[None]]) -> None:
    """Runs a phase unless the saved state has it as done, and then saves the state."""
    if name not in run.state.done:
        await work()
        run.state.done.append(name)
        run.save()
        await run.services.store.collect()
