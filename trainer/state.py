"""What a run must remember to go on after it is killed."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from videoevolve.core.codec import FORMAT_VERSION, dumps, loads
from videoevolve.core.errors import InputError
from videoevolve.core.generation import Role
from videoevolve.trainer.feedback.curriculum import History

T = TypeVar("T")


@dataclass(slots=True)
class MeasuredAccuracy:
    """Accuracy, with its 95% interval."""

    accuracy: float
    low: float
    high: float
    questions: int


@dataclass(slots=True)
class Cycle:
    """A row of Table 4. The share and the weights are those that the next cycle trains with."""

    cycle: int
    memory_only: float
    revisit: float
    memory_share: float
    capability_weights: dict[Role, dict[str, float]]
    intervals: dict[str, MeasuredAccuracy]
    demands: dict[Role, float]
    capability_demands: dict[Role, dict[str, float]]
    checkpoints: dict[Role, str]
    by_capability: dict[str, float] = field(default_factory=dict)
    """Each capability's accuracy with revisiting."""


@dataclass(slots=True)
class RoleState:
    """`snapshot` names the saved weights and optimiser; `plan` is the instances that this cycle has yet to train on."""

    snapshot: str = ""
    checkpoint: str = ""
    steps: int = 0
    cycles: int = 0
    plan: list[str] | None = None
    history: History = field(default_factory=History)
    demand: float = 0.0
    estimates: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    skipped_groups: int = 0
    voided_groups: int = 0
    groups: int = 0
    """All the groups that were played, the skipped and the voided among them."""
    next_sampled_by: str = ""
    """With overlap, the weights that sampled the plan's first batch. A resumed run samples it with them again."""


@dataclass(slots=True)
class RunState:
    """`fixed` holds the settings that cannot change on resuming, and `done` the phases that are finished."""

    namespace: str
    fixed: dict[str, str]
    share: float
    roles: dict[Role, RoleState]
    done: list[str] = field(default_factory=list)
    initial_controller: str = ""
    cycles: list[Cycle] = field(default_factory=list)
    comparisons: dict[str, dict[str, MeasuredAccuracy]] = field(default_factory=dict)
    pairs: dict[str, MeasuredAccuracy] = field(default_factory=dict)
    format: int = FORMAT_VERSION


def write_json(path: Path, value: object) -> None:
    """Writes the file atomically, so that an interrupted run never leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(dumps(value))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return loads(path.read_bytes(), kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from None
