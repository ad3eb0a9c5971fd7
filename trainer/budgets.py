"""Budgets that are fixed in advance, for the ablations that do without BEF or CEF (A.9)."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from videoevolve.core.errors import InputError
from videoevolve.trainer.config import TrainConfig
from videoevolve.trainer.state import RunState, read_json


def even_passes(instances: Sequence[str], count: int, random: Random) -> list[str]:
    """`count` instances in shuffled passes, so that none comes again before all the others have come."""
    drawn: list[str] = []
    while instances and len(drawn) < count:
        drawn += random.sample(instances, len(instances))
    return drawn[:count]


def fixed_shares(config: TrainConfig) -> list[float]:
    """The Controller's share in each round, as `feedback.shares` sets it. The list is empty where that is not set."""
    given = config.feedback.shares
    if given == ():
        return []
    later = _shares_of_run(given) if isinstance(given, Path) else list(given)
    if len(later) < config.cycles - 1:
        source = f"the run in {given} has reached" if isinstance(given, Path) else "it lists"
        raise InputError(f"feedback.shares: {config.cycles} cycles need {config.cycles - 1}, and {source} {len(later)}")
    return [0.5, *later][: config.cycles]


def _shares_of_run(folder: Path) -> list[float]:
    path = folder / "state.json"
    if not path.is_file():
        raise InputError(
            f"feedback.shares: there is no run in {folder} whose budgets could be matched; "
            "train that one first, or list the shares, such as [0.35, 0.45, 0.6]"
        )
    state = read_json(path, RunState)
    if state.fixed.get("schedule") != "alternating":
        raise InputError(f"feedback.shares: the run in {folder} must have the alternating schedule")
    return [row.memory_share for row in state.cycles[1:]]
