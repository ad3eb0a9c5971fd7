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
class Row:
    """One forward pass. `weight` is that of each of its output tokens in the step's loss."""

    ids: tuple[int, ...]
    images: tuple[bytes, ...]
    targets: tuple[Target, ...]
    weight: float = 1.0
    advantage: float = 0.0


def trajectory_rows(trajectory: Trajectory, advantage: float, trajectories: int, merge: bool = True) -> list[Row]:
    """Rows for one of a step's `trajectories`. A turn joins the last row if its prompt extends that row exactly:

    (P → a), (P a O → b), (Q → c)   gives the rows   P a O b   and   Q c
    """
    outputs = sum(len(turn.tokens.output_ids) for turn in trajectory.turns)
    rows: list[Row] = []
    for turn in trajectory.turns:
        ids = turn.tokens.input_ids + turn.tokens.output_ids
        images = tuple(trajectory.images[index] for index in turn.images)
        row = Row(ids, images, (Target.of(turn.tokens),), 1 / (max(outputs, 1) * trajectories), advantage)
        if merge and rows and _extends(turn.tokens.input_ids, images, rows[-1]):
            row = replace(row, targets=rows.pop().targets + row.targets)
        rows.append(row)
    return rows


def _extends(prompt: tuple[int, ...], images: tuple[bytes, ...], row: Row) -> bool:
    # Placeholder ids are alike for all pictures of one size, so equal ids do not prove equal pictures.
    return prompt[: len(row.ids)] == row.ids and images[: len(row.images)] == row.images


def micro_batches(rows: Sequence[Row], tokens: int, workers: int = 1) -> list[list[list[Row]]]:
    """Each worker's micro-batches of at most `tokens` padded tokens. A longer row, or one with pictures, is alone.

    Sharded workers must all make the same number of passes, so weightless rows fill the last round.
    """
    batches: list[list[Row]] = []
    for row in sorted(rows, key=lambda row: (bool(row.images), -len(row.ids))):
        if batches and not row.images and (len(batches[-1]) + 1) * len(batches[-1][0].ids) <= tokens:
            batches[-1].append(row)
        else:
            batches.append([row])
    filler = replace(min(rows, key=lambda row: len(row.ids)), weight=0.0)
    batches += [[filler]] * (-len(batches) % workers)
    return [batches[rank::workers] for rank in range(workers)]
