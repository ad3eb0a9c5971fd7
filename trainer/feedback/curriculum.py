"""Which videos and questions a cycle trains on: frontier, exploration and retention (A.5.3)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from videoevolve.core.generation import Role
from videoevolve.core.ports.rollouts import Trajectory
from videoevolve.trainer.objective.advantages import EPSILON


@dataclass(slots=True)
class History:
    """What past groups showed about each instance: a video for the Controller, or a question for retrieval.

    An instance is `varied` if some attempts did better on it than others, which is where there is most to learn.
    """

    varied: set[str] = field(default_factory=set)
    solved: set[str] = field(default_factory=set)
    missed: set[str] = field(default_factory=set)

    def record(self, role: Role, instance: str, group: Sequence[Trajectory]) -> None:
        accuracies = [trajectory.accuracy for trajectory in group if trajectory.valid]
        if role == "retrieval":
            for accuracy in accuracies:
                (self.solved if accuracy else self.missed).add(instance)
            if instance in self.solved and instance in self.missed:
                self.varied.add(instance)
        elif len(accuracies) == len(group):
            # Candidates are compared only within a group, where one scorer judged them all.
            if max(accuracies) - min(accuracies) > EPSILON:
                self.varied.add(instance)
            elif min(accuracies) == 1:
                self.solved.add(instance)

    def branches(self, bucket: Sequence[str]) -> tuple[Sequence[str], ...]:
        """A capability's instances in three lists: varied (frontier), all (exploration), and solved (retention).

        An empty list is replaced by all of them.
        """
        frontier = [instance for instance in bucket if instance in self.varied]
        retention = [instance for instance in bucket if instance in self.solved and instance not in self.varied]
        return frontier or bucket, bucket, retention or bucket


def draw(
    buckets: Mapping[str, Sequence[str]],
    weights: Mapping[str, float],
    history: History,
    count: int,
    random: Random,
    mixture: Sequence[float] = (0.6, 0.2, 0.2),
    cap: int | None = None,
) -> list[str]:
    """Draws `count` instances: each time a capability, then a branch of its bucket, then an instance in that.

    No instance is drawn more than `cap` times, so fewer may be returned.
    """
    eligible = {capability: list(bucket) for capability, bucket in buckets.items() if bucket}
    drawn: list[str] = []
    uses: Counter[str] = Counter()
    while eligible and len(drawn) < count:
        [bucket] = random.choices(list(eligible.values()), [weights[capability] for capability in eligible])
        [branch] = random.choices(history.branches(bucket), mixture)
        instance = random.choice(branch)
        drawn.append(instance)
        uses[instance] += 1
        if uses[instance] == cap:
            left = {name: [other for other in members if other != instance] for name, members in eligible.items()}
            eligible = {name: members for name, members in left.items() if members}
    return drawn
