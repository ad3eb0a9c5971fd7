"""The port of the rollouts service: scored groups of episodes for a trainer."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Literal, Protocol

from videoevolve.core.construction.options import AugmentOptions
from videoevolve.core.generation import Tokens
from videoevolve.core.retrieval.answers import Question
from videoevolve.core.retrieval.options import RetrievalOptions


@dataclass(frozen=True, slots=True)
class Task:
    """A multiple-choice question. Only the scorer sees `answers`, the letters that count as right."""

    id: str
    question: Question
    answers: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Rollout:
    """One job over one memory version, with a trajectory for each seed.

    `construction`: each seed builds a candidate from the version's Base, and the retrieval policy scores it
    memory-only on every task against the version itself. `retrieval`: each seed answers each task as it is asked.
    `probe`: each seed answers each task twice, memory-only and with revisiting.

    Where a weight version is given, a reply from any other fails the job with Conflict.
    """

    id: str
    kind: Literal["construction", "retrieval", "probe"]
    version_id: str
    tasks: tuple[Task, ...]
    seeds: tuple[int, ...]
    temperature: float = 0.7
    want_tokens: bool = True
    retrieval: RetrievalOptions = field(default_factory=lambda: RetrievalOptions(policy="agent"))
    augment: AugmentOptions = field(default_factory=lambda: AugmentOptions(strategy="learned"))
    scorer_temperature: float = 0.7
    scorer_seed: int = 17
    regression_penalty: float = 1.0
    invalid_penalty: float = 0.2
    controller_version: str | None = None
    retrieval_version: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """One decision. `images` are the places in `Trajectory.images` of its prompt's pictures, in order."""

    text: str
    tokens: Tokens
    weight_version: str
    images: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Trajectory:
    """`accuracy` is over the tasks that scored it; `reward` is Eq. 5 or 7, and `cost` Eq. 16 or 17.

    `eligible` admits it to the efficiency tie-break (A.4). `frames` counts the raw frames that it took.
    `version_id` is the memory that it read. A construction job without tasks only builds, and gives here the new
    memory, which expires unless published.
    """

    seed: int
    version_id: str
    valid: bool
    accuracy: float
    reward: float
    cost: float
    eligible: bool
    frames: int
    task_id: str = ""
    memory_only: bool = False
    turns: tuple[Turn, ...] = ()
    images: tuple[bytes, ...] = ()


class Rollouts(Protocol):
    async def submit(self, rollout: Rollout) -> None:
        """Start a job. The same job again is a no-op unless it failed; another under its id is a Conflict."""

    def results(self, rollout_id: str, after: int) -> AsyncIterator[Trajectory]:
        """Trajectories as they finish, leaving out the first `after`. An error voids the whole group."""

    async def cancel(self, rollout_id: str) -> None:
        """Stop a job and forget it. Idempotent."""
