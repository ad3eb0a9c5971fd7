"""A run's results: `report.json`, the paper's Table 4 in `report.md`, and plots in `report.png`."""

from dataclasses import dataclass, field
from pathlib import Path

from videoevolve.core.generation import Role
from videoevolve.trainer.state import Cycle, MeasuredAccuracy, RunState, write_json


@dataclass(frozen=True, slots=True)
class Report:
    """`augmentation` is memory-only accuracy by strategy on `split`; `comparisons` adds intervals and the controls.

    `pairs` is accuracy with revisiting by which of the two policies are the trained ones.
    """

    split: str
    cycles: list[Cycle]
    augmentation: dict[str, float]
    comparisons: dict[str, dict[str, MeasuredAccuracy]]
    updates: dict[Role, dict[str, int]]
    pairs: dict[str, float] = field(default_factory=dict)
    pair_intervals: dict[str, MeasuredAccuracy] = field(default_factory=dict)


def write_report(folder: Path, state: RunState, split: str) -> Report:
    augmentation = {name: score.accuracy for name, score in state.comparisons.get(split, {}).items()}
    updates = {
        role: {name: getattr(own, name) for name in ("steps", "groups", "skipped_groups", "voided_groups")}
        for role, own in state.roles.items()
    }
    pairs = {name: score.accuracy for name, score in state.pairs.items()}
    report = Report(split, state.cycles, augmentation, state.comparisons, updates, pairs, state.pairs)
    write_json(folder / "report.json", report)
    (folder / "report.md").write_text(f"{tables(report)}\n\n![Accuracy, shares and weights](report.png)\n", "utf-8")
    _plot(report, folder / "report.png")
    return report


def tables(report: Report) -> str:
    count = report.cycles[0].intervals["revisit"].questions
    lines = [
        f"Accuracy (%) on {count} {report.split} questions, with 95% intervals.",
        "",
        "| Cycle | Memory-only | Revisit | Gap | Next share: memory | retrieval |",
        "|---|---|---|---|---|---|",
    ]
    for row in report.cycles:
        cells = [percent(row.intervals["memory_only"]), percent(row.intervals["revisit"])]
        shares = f"{100 * row.memory_share:.0f} | {100 - 100 * row.memory_share:.0f}"
        lines.append(f"| {row.cycle} | {' | '.join(cells)} | {100 * (row.revisit - row.memory_only):.1f} | {shares} |")
    if pairs := report.pair_intervals:
        lines += ["", "Accuracy (%) with revisiting, by which of the two policies are the trained ones.", ""]
        lines += [f"| {' | '.join(pairs)} |", "|---" * len(pairs) + "|"]
        lines.append(f"| {' | '.join(map(percent, pairs.values()))} |")
    if strategies := list(report.augmentation):
        lines += ["", "Memory-only accuracy (%) of the final retrieval policy, by augmentation.", ""]
        lines += [f"| Set | {' | '.join(strategies)} |", "|---" * (len(strategies) + 1) + "|"]
        for name, scores in report.comparisons.items():
            lines.append(f"| {name} | {' | '.join(map(percent, scores.values()))} |")
    return "\n".join(lines)


def percent(score: MeasuredAccuracy) -> str:
    return f"{100 * score.accuracy:.1f} ({100 * score.low:.1f} to {100 * score.high:.1f})"


def _plot(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 7), layout="constrained")
    (accuracy, shares), weights = figure.subplots(2, 2)
    cycles = [row.cycle for row in report.cycles]
    for name, label in (("memory_only", "memory-only"), ("revisit", "with revisiting")):
        scores = [row.intervals[name] for row in report.cycles]
        accuracy.plot(cycles, [score.accuracy for score in scores], marker="o", label=label)
        accuracy.fill_between(cycles, [score.low for score in scores], [score.high for score in scores], alpha=0.2)
    accuracy.set_title(f"Accuracy on the {report.split} split")
    shares.plot(cycles, [row.memory_share for row in report.cycles], marker="o", color="black", label="memory share")
    shares.set(title="BEF: the next cycle's share, and the demands", ylim=(0, 1))
    roles: tuple[Role, ...] = ("controller", "retrieval")
    for role, axes in zip(roles, weights, strict=True):
        shares.plot(cycles[1:], [row.demands[role] for row in report.cycles[1:]], "o--", label=f"{role} demand")
        for capability in report.cycles[0].capability_weights[role]:
            values = [row.capability_weights[role][capability] for row in report.cycles]
            axes.plot(cycles, values, marker="o", label=capability.replace("$", r"\$"))
        axes.set(title=f"CEF: capability weights, {role}", ylim=(0, None))
    for axes in figure.axes:
        axes.set(xlabel="cycle", xticks=cycles)
        axes.legend(fontsize="small")
    figure.savefig(path, dpi=90)
