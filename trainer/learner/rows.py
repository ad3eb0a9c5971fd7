"""Trajectories as training rows, and rows as micro-batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from videoevolve.core.generation import Tokens
from videoevolve.core.ports.rollouts import Trajectory


@dataclass(frozen=True, slots=True)
class Target:
    """One decision's output tokens, which stand in its row from `start`. With no `grammar`, nothing is masked."""

    start: int
    ids: tuple[int, ...]
    grammar: str | None = None
    temperature: float = 1.0
    logprobs: tuple[float, ...] = ()

    @staticmethod
    def of(tokens: Tokens) -> "Target":
        # A greedy reply's log-probabilities are reported at temperature 1.
        temperature = tokens.temperature or 1.0
        return Target(len(tokens.input_ids), tokens.output_ids, tokens.grammar, temperature, tokens.logprobs)


@dataclass(frozen=True, slots=True)
class TrainingRow:
    """One forward pass. `weight` is that of each of its output tokens in the step's loss.

    Its first `prefix_length` tokens are text that predicts no output. `shared` says that this prefix runs once
    for several rows.
    """

    ids: tuple[int, ...]
    images: tuple[bytes, ...]
    targets: tuple[Target, ...]
    weight: float = 1.0
    advantage: float = 0.0
    prefix_length: int = 0
    shared: bool = False

    @property
    def prefix_ids(self) -> tuple[int, ...]:
        return self.ids[: self.prefix_length]


def trajectory_rows(
    trajectory: Trajectory, advantage: float, trajectories: int, merge: bool = True
) -> list[TrainingRow]:
    """Rows for one of a step's `trajectories`. A turn joins the last row if its prompt extends that row exactly:

    (P → a), (P a O → b), (Q → c)   gives the rows   P a O b   and   Q c
    """
    weight = 1 / (max(sum(len(turn.tokens.output_ids) for turn in trajectory.turns), 1) * trajectories)
    rows: list[TrainingRow] = []
    for turn in trajectory.turns:
        ids = turn.tokens.input_ids + turn.tokens.output_ids
        images = tuple(trajectory.images[index] for index in turn.images)
        target = Target.of(turn.tokens)
        if merge and rows and _extends(turn.tokens.input_ids, images, rows[-1]):
            rows[-1] = replace(rows[-1], ids=ids, images=images, targets=(*rows[-1].targets, target))
        else:
            rows.append(TrainingRow(ids, images, (target,), weight, advantage, 0 if images else target.start - 1))
    return rows


def _extends(prompt: tuple[int, ...], images: tuple[bytes, ...], row: TrainingRow) -> bool:
    # Placeholder ids are alike for all pictures of one size, so equal ids do not prove equal pictures.
    return prompt[: len(row.ids)] == row.ids and images[: len(row.images)] == row.images


def prefix_row(ids: tuple[int, ...]) -> TrainingRow:
    """A prefix as a pass of its own, with one output that counts for nothing."""
    return TrainingRow(ids, (), (Target(len(ids), (0,)),), weight=0.0)


def after_prefix(row: TrainingRow) -> TrainingRow:
    targets = tuple(replace(target, start=target.start - row.prefix_length) for target in row.targets)
    return TrainingRow(row.ids[row.prefix_length :], row.images, targets, row.weight, row.advantage)


def micro_batches(rows: Sequence[TrainingRow], tokens: int, workers: int = 1) -> list[list[list[TrainingRow]]]:
    """Each worker's micro-batches of at most `tokens` padded tokens. A longer row, or one with pictures, is alone.

    Sharded workers must all make the same number of passes, so weightless rows fill the last round. They also wait
    for a round's longest row, so their rows go by length, and only a lone worker's go by prefix.
    """
    if workers == 1:
        return [_by_prefix(rows, tokens)]
    batches = _by_length(rows, tokens)
    filler = replace(min(rows, key=lambda row: len(row.ids)), weight=0.0)
    batches += [[filler]] * (-len(batches) % workers)
    return [batches[rank::workers] for rank in range(workers)]


def _by_prefix(rows: Sequence[TrainingRow], tokens: int) -> list[list[TrainingRow]]:
    """Batches rows by their prefix. Sharing one runs it twice and makes smaller batches, so it must save enough."""
    groups: dict[tuple[int, ...], list[TrainingRow]] = {}
    for row in rows:
        groups.setdefault(row.prefix_ids, []).append(row)
    batches, others = [], []
    for prefix, group in groups.items():
        if (len(group) - 2) * len(prefix) >= tokens / 4:
            batches += _by_length([replace(row, shared=True) for row in group], tokens)
        else:
            others += group
    return batches + _by_length(others, tokens)


def _by_length(rows: Sequence[TrainingRow], tokens: int) -> list[list[TrainingRow]]:
    batches: list[list[TrainingRow]] = []
    for row in sorted(rows, key=lambda row: (bool(row.images), -len(row.ids))):
        if batches and not row.images and (len(batches[-1]) + 1) * len(batches[-1][0].ids) <= tokens:
            batches[-1].append(row)
        else:
            batches.append([row])
    return batches
