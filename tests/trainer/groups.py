from contextlib import contextmanager

from videoevolve.core.ports.rollouts import Trajectory
from videoevolve.trainer.progress import Tracker


def scored(reward=0.0, cost=0.0, eligible=False, accuracy=0.0, valid=True):
    return Trajectory(0, "version", valid, accuracy, reward, cost, eligible, frames=0)


class Killed(Exception):
    pass


class Killer(Tracker):
    """Stops the work as a kill would, when the bar with this title advances for the `after`-th time."""

    def __init__(self, title, after):
        super().__init__()
        self.title, self.after = title, after

    @contextmanager
    def bar(self, title, total):
        def advance(_):
            self.after -= title == self.title
            if not self.after:
                raise Killed

        yield advance
