"""The paper's Tables 3a and 3b in the synthetic world."""

import logging
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.progress import Tracker
from videoevolve.trainer.report import Report, percent
from videoevolve.trainer.world.config import Method, Size, with_method, world_config
from videoevolve.trainer.world.evolve import evolve

log = logging.getLogger(__name__)

ON_EVERY_SEED: tuple[Method, ...] = ("full", "no-feedback")
ON_THE_FIRST_SEED: tuple[Method, ...] = ("memory-only", "retrieval-only", "sequential")

Reports = dict[tuple[int, Method], Report]
"""Each run's report, by its seed and its method."""


def planned_runs(
    size: Size, seeds: Sequence[int], out: Path, cache: Path, ray: bool = False
) -> dict[tuple[int, Method], TrainConfig]:
    """Each run's config, in the order in which they run. Only the first compares augmentation strategies."""
    runs = [(seed, method) for seed in seeds for method in ON_EVERY_SEED]
    runs += [(seeds[0], method) for method in ON_THE_FIRST_SEED]
    configs: dict[tuple[int, Method], TrainConfig] = {}
    for seed, method in runs:
        config = world_config(size, seed, out / f"{method}-{seed}", cache, ray)
        if configs:
            config = config.model_copy(update={"compare": (), "data": config.data.model_copy(update={"controls": {}})})
        budgets_of = configs[seed, "full"].out if method == "sequential" else None
        configs[seed, method] = with_method(config, method, budgets_of)
    return configs


async def run_all(size: Size, configs: dict[tuple[int, Method], TrainConfig], tracker: Tracker) -> Reports:
    """A run that has finished is only read, and one that was stopped goes on."""
    reports: Reports = {}
    for (seed, method), config in configs.items():
        log.info("%s on seed %d", method, seed)
        reports[seed, method] = await evolve(size, config, tracker)
    return reports


def ablation_tables(reports: Reports) -> str:
    lines = [
        "Test accuracy (%), with 95% intervals.",
        "",
        "| Seed | Method | Groups: Controller | retrieval | With revisiting, by round | Final | Final, memory-only |",
        "|---|---|---|---|---|---|---|",
    ]
    for (seed, method), report in sorted(reports.items(), key=lambda item: item[0][0]):
        groups = [report.updates["controller"]["groups"], report.updates["retrieval"]["groups"]]
        rounds = ", ".join(f"{100 * row.revisit:.0f}" for row in report.cycles)
        last = report.cycles[-1].intervals
        lines.append(_row(seed, method, *groups, rounds, percent(last["revisit"]), percent(last["memory_only"])))

    full = {seed: report for (seed, method), report in reports.items() if method == "full"}
    gains = [100 * (one.pairs["final"] - reports[seed, "no-feedback"].pairs["final"]) for seed, one in full.items()]
    each = ", ".join(f"{gain:+.1f}" for gain in gains)
    lines += ["", f"BEF and CEF change the final accuracy by {fmean(gains):+.1f} points on average ({each})."]

    names = list(next(iter(full.values())).pairs)
    lines += ["", "The full method's pairs of checkpoints, with revisiting.", "", _row("Seed", *names)]
    lines.append("|---" * (len(names) + 1) + "|")
    lines += [_row(seed, *map(percent, report.pair_intervals.values())) for seed, report in full.items()]
    return "\n".join(lines)


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
